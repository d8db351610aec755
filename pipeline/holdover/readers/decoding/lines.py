"""The slow path's view of a stream: which lines make up one record, when a record is not one line."""

import io
import re

import msgspec

MAX_LINE_BYTES = 256 << 20
# A document on one longer line is not decoded whole, which takes up to six times its size.
WHOLE_UP_TO_BYTES = 32 << 20
# How much of each end of an unreadable record a reader is shown.
FRAGMENT_CHARS = 4096

_PADDING = b"\xef\xbb\xbf\0 \t\r\n"
_STRING = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"?')
# Windows PowerShell's ConvertTo-Json can put an array into {"value": [...], "Count": n}.
_WRAPPER = re.compile(rb'\s*+\{\s*+(?:"Count"\s*:\s*\d+,\s*)?"value"\s*:\s*\[')
_MESSAGES = re.compile(rb'"messages"\s*+:\s*+\[')
_LIST_END = re.compile(rb"\s*+\]\s*?,?")
# `opencode export` prints this to stderr, which people redirect along with the document.
_STATUS_LINE = re.compile(rb"Exporting session: \w+")


class Lines:
    """The place in a stream of lines.

    An envelope is a document whose list holds the records. Its list is read a record at a time, so that each record
    has its own line and damage costs that record alone. Its other members come as records before and after.
    """

    def __init__(self, stream: io.BufferedReader, *, open_messages: bool, last: int) -> None:
        self.stream = stream
        self.number = 0
        # A line that was read ahead and given back.
        self.held = b""
        self.envelopes = 0
        self._open_messages = open_messages
        self._last = last

    def first(self) -> bytes:
        """The first line, less what would make the fast path take a whole wrapped log for one record."""
        data = self.stream.readline(MAX_LINE_BYTES)
        if len(data) < MAX_LINE_BYTES and (opening := _WRAPPER.match(data) or _STATUS_LINE.match(data)):
            self.envelopes += opening.re is _WRAPPER
            return data[opening.end() :]
        return data

    def take_apart(self) -> list[bytes | msgspec.Raw]:
        """If the held line is a long and sound envelope, take it, and give its other members and then its records."""
        if not self._open_messages or len(self.held) <= WHOLE_UP_TO_BYTES:
            return []
        try:
            members = msgspec.json.decode(self.held, type=dict[str, msgspec.Raw])
            messages = msgspec.json.decode(members.pop("messages"), type=list[msgspec.Raw])
        except (ValueError, KeyError, RecursionError):
            return []
        self.held, self.number = b"", self.number + 1
        return [msgspec.json.encode(members), *messages]

    def give_back(self, rest: bytes) -> None:
        """Have the rest of the current line read next."""
        self.held = rest
        self.number -= 1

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

    def record(self, data: bytes) -> bytes:
        """The record that opens on this line. If it was cut, it ends where the next one opens."""
        margin = _indent(data)
        if self.envelopes and (end := _LIST_END.match(data)):
            self.envelopes -= 1
            data, margin = b"{" + data[end.end() :], -1
        if header := self._envelope(b"", data, 0):
            return header
        head, tail = data[:256].lstrip(_PADDING), data[-256:].rstrip()
        if margin > 0 and head.startswith(b'"'):
            # The middle of an indented record, whose opening is lost.
            return self._gather(data, max(1, _depth(data) + 1), margin - 1)
        if (margin < 0 or tail.endswith((b"{", b"[", b",", b":"))) and (depth := _depth(data)) > 0:
            return self._gather(data, depth, margin)
        return data

    def _gather(self, opening: bytes, depth: int, margin: int) -> bytes:
        record, readline = bytearray(opening), self.stream.readline
        # In a layout with no indentation, objects inside the record open at the margin too.
        flat, previous = None if opening.strip(_PADDING + b"[,") == b"{" else False, b""
        while depth > 0 and len(record) < MAX_LINE_BYTES and self.number < self._last:
            line = readline(MAX_LINE_BYTES)
            bare = line.strip(_PADDING)
            if flat is None and bare:
                flat = bare.startswith(b'"') and _indent(line) <= margin
            opens = bare.startswith(b"{") and _indent(line) <= margin
            if not line or (opens and not (flat and previous.endswith((b"[", b"},")))):
                self.held = line
                break
            self.number += 1
            if depth == 1 and b"[" in bare and (header := self._envelope(record, line, depth)):
                return header
            record += line
            previous = bare or previous
            if b"{" in bare or b"}" in bare:
                depth += _depth(bare)
        return bytes(record)

    def _envelope(self, before: bytes | bytearray, line: bytes, depth: int) -> bytes | None:
        """If an envelope's list opens on this line, go into it, and give the members before it as a record."""
        if len(before) < 64 and (opening := _WRAPPER.match(bytes(before) + line[:256])):
            header, end = b"{", opening.end() - len(before)
        elif self._open_messages and (key := _MESSAGES.search(line)) and depth + _depth(line[: key.start()]) == 1:
            header, end = bytes(before) + line[: key.start()], key.end()
        else:
            return None
        self.envelopes += 1
        self.give_back(line[end:])
        return header.rstrip(b", \t\r\n") + b"}"


def _depth(data: bytes) -> int:
    outside = _STRING.sub(b"", data)
    return outside.count(b"{") - outside.count(b"}")


def _indent(line: bytes) -> int:
    start = line[:1024]
    return len(start) - len(start.lstrip(b" \t"))
