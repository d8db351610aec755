"""What a call asks, and how a reply is kept small: it goes into a context that has just run out once."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from holdover.errors import UsageError

MAX_REPLY_CHARS, MAX_TEXT_CHARS, MAX_NEARBY_CHARS, MAX_CLAIMS, MAX_ROWS = 40_000, 4000, 300, 50, 60


class Asked(NamedTuple):
    """A call about one session."""

    # Empty for the caller's own.
    session_id: str
    # The name that the client gave itself, and the call's `_meta`.
    client: str
    meta: Mapping[str, Any]
    redact: bool


class WhichSession(UsageError):
    """Lists the choices. It is masked already, and masking it again could spoil their ids."""


def compact(document: Any) -> str:
    return json.dumps(document, ensure_ascii=False, separators=(",", ":"), default=lambda value: value.isoformat())


def shortened(value: Any, most: int) -> Any:
    """Only after masking: a secret that is cut in two would no longer be known."""
    if isinstance(value, dict):
        return {key: shortened(member, most) for key, member in value.items()}
    if isinstance(value, list):
        return [shortened(member, most) for member in value]
    return f"{value[:most]}…" if isinstance(value, str) and len(value) > most else value
