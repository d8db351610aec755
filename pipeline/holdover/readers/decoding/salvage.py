"""The slow path: the records in text that the typed decoder refused."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

import msgspec

T = TypeVar("T")

_SPACE = r"[\s\0\x1a\x1e\ufeff,]*+"
# A few brackets are an array of records. Many are nesting, which the decoder refuses.
_BETWEEN_RECORDS = re.compile(rf"{_SPACE}(?:[\[\]]{_SPACE}){{0,8}}")
_RECORD_START = re.compile(r'\{\s*+"')
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_ERROR_PATH = re.compile(r" - at `\$(.*)`$")
_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]")
_MAX_DROPPED_FIELDS = 32


class Fragment(NamedTuple):
    """Text that holds no whole record."""

    text: str
    cause: str


def number(literal: str) -> float | int:
    """A JSON number with a fraction or exponent. jq and PowerShell save 1.0 as 1, so the two must be one value."""
    value = float(literal)
    return int(value) if value.is_integer() else value


_lenient = json.JSONDecoder(strict=False, parse_float=number, parse_constant=lambda _: None)
_loosely: Callable[[Any], msgspec.json.Decoder[Any]] = cache(
    partial(msgspec.json.Decoder, strict=False, float_hook=number)
)


def records_in(
    text: str, at_list_end: Callable[[bytes], None] | None = None
) -> Iterator[tuple[int, int, dict[str, Any] | Fragment]]:
    """Each whole JSON object with its start and end, be they run together, padded, in an array or after a cut one.

    With `at_list_end`, the text is within a list. Reading stops at the list's end, and it is given the rest.
    """
    scan = _Scan(text, listed=at_list_end is not None or text[:256].lstrip().startswith("["))
    at = 0
    while True:
        padding = _BETWEEN_RECORDS.match(text, at)
        start = padding.end() if padding else at
        if at_list_end and (end := text.find("]", at, start)) >= 0:
            at_list_end(text[end:].encode())
            return
        if start == len(text):
            return
        found, at = scan.object_at(start)
        if isinstance(found, str):
            at = scan.next_record(at)
            yield start, at, Fragment(text[start:at], found)
        else:
            yield start, at, found


class _Scan:
    def __init__(self, text: str, *, listed: bool) -> None:
        self.text, self.listed = text, listed
        # Each failure can cost a pass over the whole text, so a fixed number of them keeps the work linear.
        self.failures_left = 64 if len(text) < 1 << 22 else 16

    def object_at(self, start: int) -> tuple[dict[str, Any] | str, int]:
        """The object and its end, or why there is none and where to look on from."""
        try:
            value, end = _lenient.raw_decode(self.text, start)
            if isinstance(value, dict):
                return (
                    _without_lone_surrogates(value) if _ESCAPED_SURROGATE.search(self.text, start, end) else value
                ), end
            cause = "not a JSON object"
        except RecursionError:
            cause, end = "nested too deeply", len(self.text)
        except ValueError as error:
            cause, end = f"not valid JSON ({getattr(error, 'msg', error)})".replace(" at)", ")"), start + 1
        self.failures_left -= 1
        return cause, end

    def next_record(self, at: int) -> int:
        """Where a record starts that follows a cut one. An object inside the cut one does not count."""
        text = self.text
        while self.failures_left > 0 and (opening := _RECORD_START.search(text, at)):
            start = opening.start()
            value, at = self.object_at(start)
            if isinstance(value, str):
                continue
            before, after = text[max(0, start - 256) : start].rstrip(" ")[-1:], text[at : at + 64].lstrip(" \t\0")[:1]
            if after in ("", "\r", "\n", "{") and (before not in (":", "[", ",") or "timestamp" in value):
                return start
            if self.listed and before != ":" and ("parts" in value or {"type", "timestamp"} <= value.keys()):
                return start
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
            # `msgspec.convert` would refuse a field that is kept raw.
            return _loosely(shape).decode(msgspec.json.encode(record)), remark
        except RecursionError:
            return None, "nested too deeply"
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
