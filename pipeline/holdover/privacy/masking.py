"""Masks secrets and what identifies a person. Patterns find the usual shapes; they cannot find every secret."""

import re
from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl

from holdover.privacy.rules import PERSONAL
from holdover.privacy.secrets import mask_secrets

# A line break in JSON, and a slash in a URL, end in a letter.
_BEFORE_NAME = r"^|[^\p{L}\p{N}\[]|\\[nrt]|%2f"
_AFTER_NAME = r"$|[^\p{L}\p{N}]|(?-i:\p{Lu}\p{Ll})"
_COMMON_NAMES = {"app", "src", "tmp", "repo", "root", "work", "workspace", "project", "code", "main"}
_MASK_WORDS = {"secret", "password", "key", "token", "private", "card", "email", "ip", "mac", "project", "path", "file"}
# A worktree's folder is named after its branch, and the repository stands further up.
_ABOVE_WORKTREE = re.compile(r"/([^/.][^/]*?)(?:/\.claude/|/\.?|\.)worktrees/|/\.claude-worktrees/([^/]+)/")


def redact(text: pl.Expr, names: Iterable[str] = ()) -> pl.Expr:
    """Mask everything in a text column: secrets, addresses, home folders, and these repository names."""
    text = mask_secrets(text)
    for pattern, replacement in PERSONAL:
        text = text.str.replace_all(pattern, replacement)
    named = set(names)
    # Behind a bracket a name is a link's text, unless a mask opens with the same word.
    like_masks = {name for name in named if name.lower() in _MASK_WORDS}
    return _mask_names(_mask_names(text, named - like_masks, rf"{_BEFORE_NAME}|\["), like_masks, _BEFORE_NAME)


def _mask_names(text: pl.Expr, names: set[str], before: str) -> pl.Expr:
    if spelled := "|".join(map(_spellings, sorted(names, key=lambda name: (-len(name), name)))):
        # Twice, as a match uses up the character between two neighbours.
        for _ in range(2):
            text = text.str.replace_all(rf"(?i)({before})(?:{spelled})({_AFTER_NAME})", "${1}[repo]${2}")
    return text


def _spellings(name: str) -> str:
    """`fare-table` is also `fare_table`, `FareTable` and `fare table`."""
    parts = re.split(r"(?<=[^\W_])[\W_](?=[^\W_])|(?<=[a-z])(?=[A-Z])", name)
    return r"[\W_]?".join(re.sub(r"[\W_]", lambda _: r"[\W_]", part) for part in parts)


def repository_names(projects: Iterable[str | None]) -> list[str]:
    """The last part of each project's folder, and of a worktree's repository. A common name says nothing."""
    names = set()
    for project in projects:
        path = (project or "").replace("\\", "/").rstrip("/")
        names.add(path.rpartition("/")[2])
        names.update(*_ABOVE_WORKTREE.findall(path))
    return sorted(name for name in names - _COMMON_NAMES if len(name) > 1 and not name.startswith(("~", "[")))


def redact_texts(texts: list[str], names: Iterable[str] = ()) -> list[str]:
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(redact(pl.col("text"), names))["text"].to_list()


def for_model(
    texts: list[str], names: Iterable[str] = (), *, redact: bool = False, send_secrets: bool = False
) -> list[str]:
    """Log text as a model or an export may have it: without secrets, and with `redact` without names and paths too.

    Give it whole texts, and cut them short afterwards: half a secret is not recognised.
    """
    if redact:
        return redact_texts(texts, names)
    return (
        texts
        if send_secrets
        else pl.select(mask_secrets(pl.lit(pl.Series(texts, dtype=pl.String)))).to_series().to_list()
    )


# Values that holdover made, which a program must be able to use again.
_OWN_KEYS = frozenset(
    {"address", "store_id", "item_id", "event_id", "round_id", "session_id", "explains"}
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
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_map_strings(msgspec.structs.asdict(value), change))
    if isinstance(value, dict):
        return {key: item if key in _OWN_KEYS else _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value
