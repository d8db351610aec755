"""Masks everything: secrets, and what identifies a person or a project. No rule can find every one."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

import msgspec
import polars as pl

from holdover.privacy.known import KnownSecrets
from holdover.privacy.names import mask_names, repository_names
from holdover.privacy.rules import PERSONAL
from holdover.privacy.secrets import mask_secrets

__all__ = ["addresses_in", "for_model", "redact", "redact_document", "redact_texts", "repository_names", "strings_in"]

T = TypeVar("T")


def redact(text: pl.Expr, names: Iterable[str] = ()) -> pl.Expr:
    """Mask everything in a text column: secrets, addresses, home folders, and these `repository_names`."""
    text = mask_secrets(text)
    for pattern, replacement in PERSONAL:
        text = text.str.replace_all(pattern, replacement)
    return mask_names(text, names)


def redact_texts(texts: list[str], names: Iterable[str] = (), known: KnownSecrets | None = None) -> list[str]:
    known = known or KnownSecrets()
    left = known.hide(pl.Series(texts, dtype=pl.String), partial(redact, names=names))
    return known.without_parts_of_mail(left).to_list()


def for_model(
    texts: list[str],
    names: Iterable[str] = (),
    known: KnownSecrets | None = None,
    *,
    redact: bool = False,
    send_secrets: bool = False,
) -> list[str]:
    """Log text as a model or an export may have it: without secrets, and with `redact` without names and paths too.

    Give it whole texts, or what is `known` from them: a piece may lack the words that give its secret away.
    """
    if redact:
        return redact_texts(texts, names, known)
    return texts if send_secrets else (known or KnownSecrets()).hide(pl.Series(texts, dtype=pl.String)).to_list()


# Values that holdover made, which a program must be able to use again.
_OWN_KEYS = frozenset(
    {"address", "store_id", "item_id", "event_id", "round_id", "session_id", "explains"}
    | {"turn_address", "short_address", "role", "outcome", "via", "doubt"}
    | {"class_", "problems", "column", "factor", "measure", "extractor", "candidates", "judged_as", "page"}
    | {"classes", "class", "notes", "status", "unknown_reason", "kind", "speaker", "verdict", "adapter", "harness"}
)


def redact_document(
    document: T,
    names: Iterable[str] = (),
    aliases: Mapping[str, str] | None = None,
    whole: Iterable[str | None] | KnownSecrets = (),
) -> T:
    """Structs, dicts and lists with every string masked, but for keys, ids and fixed words.

    A string that is one of the `aliases` gets its alias. `whole` has the texts that the document quotes from: the word
    that gives a secret away may stand in the sentence before the quoted one.
    """
    texts = list(dict.fromkeys(strings_in(document)))
    left = redact_texts(texts, names, whole if isinstance(whole, KnownSecrets) else KnownSecrets(whole))
    masked = dict(zip(texts, left, strict=True)) | dict(aliases or {})
    redacted: T = _map_strings(document, masked.__getitem__)
    return redacted


def strings_in(document: Any) -> list[str]:
    texts: list[str] = []
    _map_strings(document, texts.append)
    return texts


def addresses_in(document: Any) -> list[str]:
    if isinstance(document, msgspec.Struct):
        document = msgspec.structs.asdict(document)
    if isinstance(document, dict):
        own = [value for key, value in document.items() if str(key).endswith("address") and isinstance(value, str)]
        return own + addresses_in(list(document.values()))
    return [found for item in document for found in addresses_in(item)] if isinstance(document, list | tuple) else []


def _map_strings(value: Any, change: Callable[[str], object]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, msgspec.Struct):
        return msgspec.structs.replace(value, **_map_strings(msgspec.structs.asdict(value), change))
    if isinstance(value, dict):
        return {key: item if key in _OWN_KEYS else _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = [_map_strings(item, change) for item in value]
        return getattr(value, "_make", type(value))(items)
    return value
