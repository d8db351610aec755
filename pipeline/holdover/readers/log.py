"""Frames a log into typed records, and keeps the account of what could not be read."""

import io
import re
from collections.abc import Callable, Collection, Generator, Iterator
from functools import cache
from typing import Any, TypeVar

import msgspec

from holdover.readers import salvage
from holdover.readers.model import Session
from holdover.readers.streams import open_text

T = TypeVar("T")

MAX_LINE_BYTES = 256 << 20
MAX_BAD_LINES_IN_A_ROW = 50_000
# How much of each end of an unreadable record a reader is shown.
FRAGMENT_CHARS = 4096
_REMARKS_KEPT = 5
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


class Log:
    """One input file. `max_lines` stops early, for a look at how it begins."""

    def __init__(self, path: str, *, keep_tool_text: bool = False, max_lines: int | None = None) -> None:
        self.path = path
        self.keep_tool_text = keep_tool_text
        self.max_lines = max_lines
        self.bad_lines = 0
        self.unknown_types: dict[str, int] = {}
        # True once the file has turned out to be unreadable from some point on.
        self.broke_off = False
        self._remarks: list[str] = []
        self._last_bad = -1

    def session(self, harness: str, session_id: str = "") -> Session:
        return Session(harness, session_id, keep_tool_text=self.keep_tool_text)

    def damage(self, line: int, cause: str) -> None:
        if line != self._last_bad:
            self._last_bad = line
            self.bad_lines += 1
            if len(self._remarks) < _REMARKS_KEPT:
                self._remarks.append(f"line {line}: {cause}")

    def unknown(self, record_type: object) -> None:
        name = str(record_type)[:40]
        self.unknown_types[name] = self.unknown_types.get(name, 0) + 1

    def break_off(self, cause: str) -> None:
        self.broke_off = True
        self._remarks.insert(0, cause)

    @property
    def damage_report(self) -> str | None:
        more = self.bad_lines - sum(remark.startswith("line ") for remark in self._remarks)
        return "; ".join(self._remarks + [f"and {more} more lines"] * (more > 0)) or None

    def records(
        self,
        shape: type[T],
        *,
        needed: Collection[str] | None = None,
        on_lost: Callable[[int, str], None] | None = None,
    ) -> Generator[tuple[int, T]]:
        """Each record with its line, from JSON Lines, indented JSON or a JSON array.

        A field of the wrong type is left out, which is damage if the record's `type` is `needed` (all are, by default).
        `on_lost` gets the line and the two ends of each record that cannot be read, in case it was a compaction.
        """
        decode = _decoder(shape).decode
        with open_text(self.path, self.break_off) as stream:
            lines = _Lines(stream)
            readline, last = stream.readline, self.max_lines or 1 << 62
            bad_in_a_row = 0
            while lines.number < last and (data := lines.held or readline(MAX_LINE_BYTES)):
                lines.held = b""
                lines.number = number = lines.number + 1
                try:
                    record = decode(data)
                except (ValueError, RecursionError):
                    bad_in_a_row += 1
                    for found in self._mend(lines, data, shape, needed):
                        if not isinstance(found, salvage.Fragment):
                            bad_in_a_row = 0
                            yield number, found
                            continue
                        self.damage(number, found.cause)
                        if on_lost:
                            on_lost(number, _ends(found.text))
                    if bad_in_a_row > MAX_BAD_LINES_IN_A_ROW:
                        self.break_off(f"gave up at line {number}, after {MAX_BAD_LINES_IN_A_ROW} bad lines in a row")
                        return
                else:
                    bad_in_a_row = 0
                    yield number, record

    def _mend(
        self, lines: "_Lines", data: bytes, shape: type[T], needed: Collection[str] | None
    ) -> Iterator[T | salvage.Fragment]:
        number = lines.number
        if data.isspace():
            lines.skip_blank()
            return
        if len(data) < 256 and data.strip(b"\xef\xbb\xbf[], \t\r\n") == b"{":
            data = lines.indented_record(data)
        if len(data) >= MAX_LINE_BYTES:
            ends = data[:FRAGMENT_CHARS] + lines.skip_rest_of_line(data)
            yield salvage.Fragment(ends.decode(errors="replace"), f"over the limit of {MAX_LINE_BYTES >> 20} MiB")
            return
        text, guess = salvage.as_text(data)
        if guess:
            self.damage(number, guess)
        try:
            for found in salvage.records_in(text):
                if isinstance(found, salvage.Fragment):
                    yield found
                    continue
                matters = needed is None or str(found.get("type")) in needed
                record, remark = salvage.fit(found, shape)
                if record is not None:
                    if remark and matters:
                        self.damage(number, remark)
                    yield record
                elif matters:
                    yield salvage.Fragment(text, remark or "not a record of this log")
        except RecursionError:
            yield salvage.Fragment(text, "nested too deeply")


def _ends(text: str) -> str:
    return text if len(text) <= 2 * FRAGMENT_CHARS else text[:FRAGMENT_CHARS] + text[-FRAGMENT_CHARS:]


class _Lines:
    """The place in a stream of lines, for the slow path to read on from."""

    def __init__(self, stream: io.BufferedReader) -> None:
        self.stream = stream
        self.number = 0
        # A line that was read ahead and given back.
        self.held = b""

    def skip_blank(self) -> None:
        while True:
            ahead = self.stream.peek()
            blank = ahead[: len(ahead) - len(ahead.lstrip())]
            if not (count := blank.count(b"\n")):
                return
            self.number += count
            self.stream.read(blank.rindex(b"\n") + 1)

    def skip_rest_of_line(self, data: bytes) -> bytes:
        """Read to the end of an overlong line, and give its last bytes."""
        end = data[-FRAGMENT_CHARS:]
        while not end.endswith(b"\n") and (more := self.stream.readline(1 << 20)):
            end = (end + more)[-FRAGMENT_CHARS:]
        return end

    def indented_record(self, opening: bytes) -> bytes:
        """The record that opens on this line. If it was cut, it ends where the next one opens."""
        record, depth, margin, flat = bytearray(opening), 1, _indent(opening), None
        while depth > 0 and len(record) < MAX_LINE_BYTES and (line := self.stream.readline(MAX_LINE_BYTES)):
            bare = line.strip()
            if flat is None and bare:
                flat = _indent(line) <= margin and not bare.startswith(b"{")
            if bare.startswith(b"{") and _indent(line) <= margin and not flat:
                self.held = line
                break
            self.number += 1
            record += line
            if b"{" in bare or b"}" in bare:
                outside = _STRING.sub(b"", bare)
                depth += outside.count(b"{") - outside.count(b"}")
        return bytes(record)


def _indent(line: bytes) -> int:
    return len(line) - len(line.lstrip(b" \t"))


def text_of(content: Any) -> str:
    """The text of content that is a string, or a list of strings and of blocks with a `text`."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
