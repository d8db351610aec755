"""Frames a log into typed records, and keeps the account of what could not be read."""

import io
import re
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

import msgspec

from holdover.readers.decoding import salvage
from holdover.readers.decoding.lines import FRAGMENT_CHARS, MAX_LINE_BYTES, Lines
from holdover.readers.decoding.streams import AS_WINDOWS, open_text
from holdover.readers.model import Session

T = TypeVar("T")

MAX_BAD_LINES_IN_A_ROW = 50_000
# A look at how a log begins reads at most this many lines for each one asked for, if its records are indented.
_LINES_IN_A_RECORD = 200
_REMARKS_KEPT = 5
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(partial(msgspec.json.Decoder, float_hook=salvage.number))
# What is left of an envelope that has no other members.
_EMPTY = re.compile(rb"\s*+\{\s*+\}[\s,]*+")


class NotReadable(Exception):
    """A reader's refusal of a whole file, which then is `skipped` or `failed`."""

    def __init__(self, status: str, cause: str) -> None:
        super().__init__(cause)
        self.status = status


class Log:
    """One input file. `max_lines` stops early, for a look at how it begins."""

    def __init__(self, path: str, *, keep_tool_text: bool = False, max_lines: int | None = None) -> None:
        self.path = path
        self.keep_tool_text = keep_tool_text
        self.max_lines = max_lines
        # The id of the one session that is wanted of a database.
        self.only: str | None = None
        self.bad_lines = 0
        self.unknown_types: dict[str, int] = {}
        # True once the file has turned out to be unreadable from some point on.
        self.broke_off = False
        # The file, if whoever made this log has it open at its start. The first reading takes it.
        self.opened: io.BufferedReader | None = None
        # The other files that a reader read or looked for. When one changes, this log is read again.
        self.depends_on: list[str] = []
        # A reader sets this if its logs repeat their history, and so may unpack to far more.
        self.repetitive = False
        self._remarks: list[str] = []
        self._last_bad = ""
        # What a line number counts, where the file is not lines.
        self.place = "line"

    def session(self, harness: str, session_id: str = "") -> Session:
        return Session(harness, session_id, keep_tool_text=self.keep_tool_text)

    def damage(self, line: int, cause: str) -> None:
        if (where := f"{self.place} {line}") != self._last_bad:
            self._last_bad = where
            self.bad_lines += 1
            if self.bad_lines <= _REMARKS_KEPT:
                self._remarks.append(f"{where}: {cause}")

    def damaged(self, line: int) -> bool:
        """Whether the record that is being read lost a part, so that what it lacks proves nothing."""
        return self._last_bad == f"{self.place} {line}"

    def unknown(self, record_type: object) -> None:
        name = str(record_type)[:40]
        self.unknown_types[name] = self.unknown_types.get(name, 0) + 1

    def break_off(self, cause: str) -> None:
        self.broke_off = True
        if cause not in self._remarks:
            self._remarks.insert(0, cause)

    @property
    def damage_report(self) -> str | None:
        more = self.bad_lines - _REMARKS_KEPT
        return "; ".join(self._remarks + [f"and {more} more lines"] * (more > 0)) or None

    def open_text(self) -> AbstractContextManager[io.BufferedReader]:
        stream, self.opened = self.opened, None
        return nullcontext(stream) if stream else open_text(self.path, self.break_off, lambda: self.repetitive)

    def records(
        self,
        shape: type[T],
        *,
        needed: Collection[str] | None = None,
        on_lost: Callable[[int, str], None] | None = None,
        open_messages: bool = False,
    ) -> Generator[tuple[int, T]]:
        """Each record with its line, from JSON Lines, indented JSON or a JSON array.

        A field of the wrong type is left out, which is damage if the record's `type` is `needed` (all are, by default).
        `on_lost` gets the line and the two ends of each record that cannot be read, in case it was a compaction.
        With `open_messages`, a document's list of `messages` comes as records, unless it is one short, sound line.
        """
        decode = _decoder(shape).decode
        with self.open_text() as stream:
            readline, last = stream.readline, self.max_lines or 1 << 62
            lines = Lines(stream, open_messages=open_messages, last=last * _LINES_IN_A_RECORD)
            lines.held = lines.first()
            for part in lines.take_apart():
                if (record := self.decode(lines.number, bytes(part), shape)) is not None:
                    yield lines.number, record
            bad_in_a_row = 0
            while lines.number < last:
                number, data, lines.held = lines.number, lines.held or readline(MAX_LINE_BYTES), b""
                try:
                    while data:
                        number += 1
                        yield number, decode(data)
                        data = readline(MAX_LINE_BYTES) if number < last else b""
                except (ValueError, RecursionError):
                    bad_in_a_row = bad_in_a_row + 1 if number == lines.number + 1 else 1
                    lines.number = number
                else:
                    lines.number = number
                    break
                for line, found in self._mend(lines, data, shape, needed):
                    if not isinstance(found, salvage.Fragment):
                        bad_in_a_row = 0
                        yield line, found
                        continue
                    self.damage(line, found.cause)
                    if on_lost:
                        on_lost(line, _ends(found.text))
                if bad_in_a_row > MAX_BAD_LINES_IN_A_ROW:
                    self.break_off(f"gave up at line {number}, after {MAX_BAD_LINES_IN_A_ROW} bad lines in a row")
                    return
                # To `max_lines`, an indented record is one line.
                last += lines.number - number
            if lines.envelopes and lines.number < last:
                self.damage(lines.number, "the document is cut short")

    def decode(self, line: int, data: bytes, shape: type[T]) -> T | None:
        """One record that is already framed, such as a database row. None, and damage, if it cannot be read."""
        try:
            record: T = _decoder(shape).decode(data)
        except (ValueError, RecursionError):
            _, found = next(self._salvage(line, data, shape, None), (line, salvage.Fragment("", "an empty record")))
            if not isinstance(found, salvage.Fragment):
                return found
            self.damage(line, found.cause)
            return None
        return record

    def _mend(
        self, lines: Lines, data: bytes, shape: type[T], needed: Collection[str] | None
    ) -> Iterator[tuple[int, T | salvage.Fragment]]:
        number = lines.number
        if data.isspace():
            lines.skip_blank()
            return
        if len(data) < MAX_LINE_BYTES:
            data = lines.record(data)
        if len(data) >= MAX_LINE_BYTES:
            ends = (data[:FRAGMENT_CHARS] + lines.skip_rest_of_line(data)).decode(errors="replace")
            yield number, salvage.Fragment(ends, f"over the limit of {MAX_LINE_BYTES >> 20} MiB")
            return
        if _EMPTY.fullmatch(data):
            return
        try:
            record = _decoder(shape).decode(data.rstrip(b", \t\r\n"))
        except (ValueError, RecursionError):
            # Where an envelope's list ends within this text, what follows is the rest of the envelope.
            at_list_end = lines.give_back if lines.envelopes and not lines.held else None
            yield from self._salvage(number, data, shape, needed, at_list_end)
        else:
            yield number, record

    def _salvage(
        self,
        line: int,
        data: bytes,
        shape: type[T],
        needed: Collection[str] | None,
        at_list_end: Callable[[bytes], None] | None = None,
    ) -> Iterator[tuple[int, T | salvage.Fragment]]:
        text = data.decode(errors=AS_WINDOWS)
        if text.encode() != data:
            self.damage(line, "bytes that are not UTF-8 were read as Windows-1252")
        counted = 0
        for start, end, found in salvage.records_in(text, at_list_end):
            line, counted = line + text.count("\n", counted, start), start
            if isinstance(found, salvage.Fragment):
                yield line, found
                continue
            matters = needed is None or str(found.get("type")) in needed
            record, remark = salvage.fit(found, shape)
            if record is not None:
                if remark and matters:
                    self.damage(line, remark)
                yield line, record
            elif matters:
                yield line, salvage.Fragment(text[start:end], remark or "not a record of this log")


def _ends(text: str) -> str:
    return text if len(text) <= 2 * FRAGMENT_CHARS else text[:FRAGMENT_CHARS] + text[-FRAGMENT_CHARS:]


def text_of(content: Any) -> str:
    """The text of content that is a string, or a list of strings and of blocks with a `text`."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))
