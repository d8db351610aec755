"""Masks secrets, and nothing else."""

import polars as pl

from holdover.privacy.rules import SECRETS

# Long runs of random letters: a key of no known shape, or a line from the middle of a private one.
_LONG_RUN = r"[A-Za-z0-9+/_-]{32,}={0,2}"


def mask_secrets(text: pl.Expr) -> pl.Expr:
    for pattern, replacement in SECRETS:
        text = text.str.replace_all(pattern, replacement)
    return text.map_batches(_mask_random_runs, return_dtype=pl.String)


def masked_head(text: pl.Expr, chars: int) -> pl.Expr:
    """The start of each text, with no secret in it, nor the half of one that the cut would leave."""
    return mask_secrets(text).str.head(chars)


def _mask_random_runs(texts: pl.Series) -> pl.Series:
    # Identifiers and paths are long too, but they change between cases and digits far less often.
    run = pl.element()
    changes = run.str.count_matches(r"[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z]")
    mixed = run.str.contains("[A-Z]") & run.str.contains("[a-z]") & run.str.contains("[0-9]")
    is_random = (
        mixed & (5 * changes >= run.str.len_bytes()) & ~run.str.contains(r"[0-9a-f]{8}-[0-9a-f]{4}-|/\w+/\w+/\w+/\w+/")
    )
    runs = texts.str.extract_all(_LONG_RUN).list.filter(is_random).explode().drop_nulls().unique()
    return texts.str.replace_many(runs.to_list(), ["[key]"], leftmost=True) if len(runs) else texts
