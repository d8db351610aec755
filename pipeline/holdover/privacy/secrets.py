"""Masks secrets, and nothing else. Each step works only on the few texts in which it has something to look at."""

import re
from collections.abc import Callable

import polars as pl

from holdover.privacy import cues
from holdover.privacy.context import NEAR_CHARS, cue_starts, mask_near_cues
from holdover.privacy.guesses import is_card, is_iban
from holdover.privacy.rules import BY_PLACE, BY_SHAPE, PLACE_CUE, SHAPE_CUE
from holdover.privacy.words import mask_known, secrets_gone

_CUE = cues.for_polars(cues.ANY)
# Long runs of random letters: a key of no known shape, or a line from the middle of a private one.
_LONG_RUN = r"[A-Za-z0-9+/_-]{32,}={0,2}"
_SIGNED_WORD = r"[A-Za-z0-9_@./=-]{0,40}[!#$^](?:[A-Za-z0-9_@./=!#$^-]{0,40}[A-Za-z0-9!#$^])?"
_CARD = r"(?:[3-6][0-9]|2[2-7])[0-9]{2}(?:(?:[ -]?[0-9]{4}){3}|[ -]?[0-9]{6}[ -]?[0-9]{5})"
_IBAN = r"[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[0-9]{1,3})?"
_ACCOUNT = re.compile(rf"(?<![\w.-])(?:({_CARD})|{_IBAN})(?![\w-])", re.ASCII)


def mask_secrets(text: pl.Expr) -> pl.Expr:
    return text.map_batches(_mask, return_dtype=pl.String)


def masked_head(text: pl.Expr, chars: int) -> pl.Expr:
    """The start of each text, with no secret in it, nor the half of one that the cut would leave."""

    def head(texts: pl.Series) -> pl.Series:
        starts = texts.str.head(chars + 2 * NEAR_CHARS)
        masked = _mask(starts)
        # Masking shortens a text, which could bring the place of this first cut into view.
        unsure = (masked != starts) & (starts != texts)
        rows = unsure.arg_true()
        return (masked.clone().scatter(rows, _mask(texts.gather(rows))) if len(rows) else masked).str.head(chars)

    return text.map_batches(head, return_dtype=pl.String)


def _mask(texts: pl.Series) -> pl.Series:
    distinct = texts.cast(pl.String).drop_nulls().unique()
    masked = _mask_each(distinct)
    changed = masked != distinct
    if not changed.any():
        return texts.cast(pl.String)
    # What is a secret once is one wherever the text repeats it.
    pairs = zip(distinct.filter(changed), masked.filter(changed), strict=True)
    return texts.replace({text: mask_known(left, secrets_gone(text, left)) for text, left in pairs})


def _mask_each(texts: pl.Series) -> pl.Series:
    texts = _where(texts, SHAPE_CUE, lambda cued: _by_rules(cued, BY_SHAPE))
    texts = _where(texts, "[0-9][A-Za-z!#$^]|[A-Za-z!#$^][0-9]", _mask_odd_runs)
    texts = _where(texts, f"{_CARD}|{_IBAN}", _mask_accounts)
    texts = _where(texts, PLACE_CUE, lambda cued: _by_rules(cued, BY_PLACE))
    return _where(texts, _CUE, _mask_by_context)


def _where(texts: pl.Series, pattern: str, mask: Callable[[pl.Series], pl.Series]) -> pl.Series:
    rows = texts.str.contains(pattern).arg_true()
    return texts.clone().scatter(rows, mask(texts.gather(rows))) if len(rows) else texts


def _by_rules(texts: pl.Series, rules: tuple[tuple[str, str], ...]) -> pl.Series:
    for pattern, replacement in rules:
        texts = texts.str.replace_all(pattern, replacement)
    return texts


def _mask_by_context(texts: pl.Series) -> pl.Series:
    lines = texts.str.split("\n").rename("line").to_frame().with_row_index("row")
    lines = lines.with_columns(number=pl.int_ranges(pl.col("line").list.len())).explode("line", "number")
    cued = lines.filter(pl.col("line").str.contains(_CUE)).with_columns(starts=cue_starts(pl.col("line")))
    cued = cued.group_by("row", maintain_order=True).agg("number", "starts")
    found = zip(texts.gather(cued["row"]), cued["number"].to_list(), cued["starts"].to_list(), strict=True)
    return pl.Series([mask_near_cues(text, zip(*theirs, strict=True)) for text, *theirs in found])


def _mask_accounts(texts: pl.Series) -> pl.Series:
    def mask(number: re.Match[str]) -> str:
        return "[card]" if (is_card if number[1] else is_iban)(number[0]) else number[0]

    return pl.Series([_ACCOUNT.sub(mask, text) for text in texts])


def _mask_odd_runs(texts: pl.Series) -> pl.Series:
    """What needs no cue: a long random run, and a word with all four kinds of character that password rules ask for."""
    run = pl.element()
    mixed = run.str.contains("[A-Z]") & run.str.contains("[a-z]") & run.str.contains("[0-9]")
    # Identifiers and paths are long too, but they change between cases and digits far less often.
    changes = run.str.count_matches(r"[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z]")
    is_path_or_uuid = run.str.contains(r"[0-9a-f]{8}-[0-9a-f]{4}-|/\w+/\w+/\w+/\w+/")
    texts = _mask_runs(texts, _LONG_RUN, mixed & (5 * changes >= run.str.len_bytes()) & ~is_path_or_uuid, "[key]")
    is_link_or_variable = run.str.contains(r"[./=]\w|^[$@#]|#L?[0-9]+$")
    is_password = mixed & run.str.len_bytes().is_between(8, 32) & ~is_link_or_variable
    return _mask_runs(texts, _SIGNED_WORD, is_password, "[secret]")


def _mask_runs(texts: pl.Series, pattern: str, is_secret: pl.Expr, mask: str) -> pl.Series:
    def without(text: str, secrets: list[str]) -> str:
        known = set(secrets)
        return re.sub(pattern, lambda run: mask if run[0] in known else run[0], text)

    runs = texts.str.extract_all(pattern).list.filter(is_secret)
    rows = (runs.list.len() > 0).arg_true()
    masked = list(map(without, texts.gather(rows), runs.gather(rows).to_list()))
    return texts.clone().scatter(rows, masked) if masked else texts
