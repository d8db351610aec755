"""The slow path: the records in text that the typed decoder refused."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

T = TypeVar("T")

_BETWEEN_RECORDS = re.compile(r"[\s\0\x1a\x1e\ufeff,\[\]]*")
_RECORD_START = re.compile(r'\{\s*"')
_SURROGATE = re.compile("[\ud800-\udfff]")
_ERROR_PATH = re.compile(r" - at `\$(.*)`$")
_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]")
# Each try at a broken line can read to its end, so they are few.
_MAX_TRIES = 64
_MAX_DROPPED_FIELDS = 32
_lenient = json.JSONDecoder(strict=False, parse_constant=lambda _: None)


class Fragment(NamedTuple):
    """Text that holds no whole record."""

    text: str
    cause: str


def as_text(data: bytes) -> tuple[str, str | None]:
    """The bytes as text, with a remark if that took a guess."""
    try:
        return data.decode(), None
    except UnicodeDecodeError:
        if not data.decode(errors="ignore").isascii():
            return data.decode(errors="replace"), "bytes that are not UTF-8 were replaced"
        # Windows PowerShell and older editors save in this code page.
        return data.decode("cp1252", errors="replace"), "it is not UTF-8, and was read as Windows-1252"


def records_in(text: str) -> Iterator[dict[str, Any] | Fragment]:
    """Each whole JSON object in the text, be they run together, padded, in an array or after a cut one."""
    at, tries = 0, 0
    while (at := _skip_padding(text, at)) < len(text):
        try:
            value, end = _lenient.raw_decode(text, at)
            cause = "not a JSON object"
        except RecursionError:
            yield Fragment(text[at:], "nested too deeply")
            return
        except ValueError as error:
            value, cause = None, f"not valid JSON ({getattr(error, 'msg', error)})".replace(" at)", ")")
        if isinstance(value, dict):
            yield _without_lone_surrogates(value)
        else:
            tries += 1
            end = _next_whole_record(text, at + 1) if tries < _MAX_TRIES else len(text)
            yield Fragment(text[at:end], cause)
        at = end


def _skip_padding(text: str, at: int) -> int:
    padding = _BETWEEN_RECORDS.match(text, at)
    return padding.end() if padding else at


def _next_whole_record(text: str, start: int) -> int:
    """Where a record starts that was written straight after a cut one. An object inside the cut one does not count."""
    failures = 0
    while failures < _MAX_TRIES and (found := _RECORD_START.search(text, start)):
        try:
            value, start = _lenient.raw_decode(text, found.start())
        except (ValueError, RecursionError):
            failures, start = failures + 1, found.start() + 1
            continue
        after = text[start : start + 64].lstrip(" \t\0")[:1]
        inside = text[found.start() - 1] in ":[," and "timestamp" not in value
        if after in ("", "\r", "\n", "{") and not inside:
            return found.start()
    return len(text)


def _without_lone_surrogates(value: dict[str, Any]) -> dict[str, Any]:
    # JavaScript writes half an emoji when it shortens a string, and Arrow refuses such text.
    text, count = _SURROGATE.subn("\ufffd", json.dumps(value, ensure_ascii=False))
    return _lenient.decode(text) if count else value


def fit(record: dict[str, Any], shape: type[T]) -> tuple[T | None, str | None]:
    """The record as `shape`, less the fields whose type is wrong, with a remark if there were any."""
    remark = None
    for _ in range(_MAX_DROPPED_FIELDS):
        try:
            return msgspec.convert(record, shape, strict=False), remark
        except msgspec.ValidationError as error:
            path = _ERROR_PATH.search(str(error))
            steps = [name or int(index) for name, index in _STEP.findall(path[1])] if path else []
            try:
                holder: Any = record
                for step in steps[:-1]:
                    holder = holder[step]
                dropped = holder.pop(steps[-1])
            except (LookupError, TypeError, AttributeError):
                return None, str(error)
            if dropped is not None:
                remark = remark or f"a field was left out: {error}"
    return None, remark
