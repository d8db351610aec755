"""Masks secrets and what identifies a person. Patterns find the usual shapes; they cannot find every secret."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from holdover.text.redaction_rules import RULES

# Long runs of random letters: a key of no known shape, or a line from the middle of a private one.
_LONG_RUN = r"[A-Za-z0-9+/_-]{32,}={0,2}"


def redact(text: pl.Expr, names: Iterable[str] = ()) -> pl.Expr:
    """Mask the secrets in a text column, and these repository names."""
    for pattern, replacement in RULES:
        text = text.str.replace_all(pattern, replacement)
    text = text.map_batches(_mask_random_runs, return_dtype=pl.String)
    if listed := sorted(set(names), key=lambda name: (-len(name), name)):
        spelled = "|".join(re.sub(r"[\W_]", lambda _: r"[\W_]", name) for name in listed)
        # Twice, as a match uses up the character between two neighbours.
        for _ in range(2):
            text = text.str.replace_all(
                rf"(?i)(^|[^\p{{L}}\p{{N}}\[])(?:{spelled})($|[^\p{{L}}\p{{N}}])", "${1}[repo]${2}"
            )
    return text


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


def repository_names(projects: Iterable[str | None]) -> list[str]:
    """The last part of each project's folder. A home folder, or one with a common name, says nothing more."""
    names = set()
    for project in projects:
        parts = [part for part in re.split(r"[\\/]", project or "") if part]
        if parts and len(parts[-1]) > 1 and not parts[-1].startswith(("~", "[")):
            names.add(parts[-1])
    return sorted(names - {"app", "src", "tmp", "repo", "root", "work", "workspace", "project", "code", "main"})


def redact_texts(texts: list[str], names: Iterable[str] = ()) -> list[str]:
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(redact(pl.col("text"), names))["text"].to_list()


# Values that holdover made, which a program must be able to use again.
_OWN_KEYS = frozenset(
    {"address", "store_id", "item_id", "event_id", "round_id", "session_id", "explains", "said_again_in"}
    | {"turn_address", "reason_address"}
    | {"classes", "class", "notes", "status", "unknown_reason", "kind", "speaker", "verdict", "adapter", "harness"}
)


def redact_document(document: Any, names: Iterable[str] = ()) -> Any:
    """A JSON-like document with every string masked, but for its keys, ids and fixed words."""
    masked = iter(redact_texts(strings_in(document), names))
    return _map_strings(document, lambda _: next(masked))


def strings_in(document: Any) -> list[str]:
    texts: list[str] = []
    _map_strings(document, texts.append)
    return texts


def _map_strings(value: Any, change: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: item if key in _OWN_KEYS else _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value
