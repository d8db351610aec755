"""What a reader hands back: sessions, with their events and rounds. Nothing above the readers knows a harness."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec
from xxhash import xxh32_hexdigest

from holdover.readers.origin import Said
from holdover.readers.tools import target_of, telling_line

SPAN_KINDS = frozenset({"text", "thinking", "tool_call", "tool_result"})
TOOL_KINDS = ("tool_call", "tool_result")
_canonical = msgspec.json.Encoder(order="sorted").encode


class Event(msgspec.Struct, gc=False):
    """One content block. Make it with `Session.add` or `Session.add_call`."""

    # `key` and `block` make the item_id. Together they are the same in every fork and copy of this history, and
    # differ from those of all other history: a short id, or text in place of an id, needs something more beside it.
    key: str
    block: int
    line: int
    timestamp: str | None
    speaker: str
    kind: str
    text: str | None
    model: str | None
    epoch: int
    size: int
    digest: str
    tool: str | None = None
    target: str | None = None
    # The rest are the columns of `events` by the same names, which `schema` describes.
    action: str | None = None
    cut_round: int | None = None
    aside: bool = False
    failed: bool | None = None
    error: str | None = None
    result_size: int | None = None
    tasks: str | None = None
    via: str | None = None
    question: str | None = None
    context: str | None = None
    shown_from: int | None = None
    shown_to: int | None = None
    # A tool event's text, if that is kept. With one emoji, a string takes four times the memory.
    tool_text: bytes | None = None


class Round(msgspec.Struct, kw_only=True):
    """One compaction. Its summary is the `summary` event or events added after it and before the next round."""

    # Makes the round_id, so it is the same in every fork and copy, and differs from that of every other round.
    key: str
    line: int
    timestamp: str | None = None
    harness_version: str | None = None
    model: str | None = None
    summariser_model: str | None = None
    trigger: str | None = None
    project: str | None = None
    tokens_before: int | None = None
    # A round with no summary event becomes `summary_missing` by itself.
    unknown_reason: str | None = None
    # Unless the cut is known to have left none: a reset, a truncation, an empty summary. Then all of it is lost.
    left_nothing: bool = False


class Session(msgspec.Struct):
    """One conversation, built in log order."""

    harness: str
    session_id: str = ""
    project: str | None = None
    beginning_missing: bool = False
    # Tool input and output are kept only to read an item back, never for the store.
    keep_tool_text: bool = False
    events: list[Event] = []
    rounds: list[Round] = []
    # Another session started it, so it is never the one that a person means by "my last session".
    subagent: bool = False
    # The `session_id` of the one that started it, where the log says.
    parent: str | None = None
    # The newest version of the harness that the log names.
    version: str | None = None
    # What each of the harness's tools does, as one of `tools.ACTIONS`.
    actions: Mapping[str, str] = {}
    # The calls whose results have not come yet, by the log's own ids.
    unanswered: dict[str, Event] = {}

    @property
    def store_id(self) -> str:
        return f"{self.harness}:{self.session_id}"

    def add(
        self,
        key: str,
        block: int,
        line: int,
        timestamp: str | None,
        speaker: str,
        kind: str,
        text: str,
        model: str | None = None,
    ) -> Event:
        content, is_of_tool = text.encode(), kind == "tool_result" or kind == "tool_call"
        kept, digest = None if is_of_tool else text, xxh32_hexdigest(content)
        event = Event(key, block, line, timestamp, speaker, kind, kept, model, len(self.rounds), len(text), digest)
        if self.keep_tool_text and is_of_tool:
            event.tool_text = content
        self.events.append(event)
        return event

    def add_pieces(
        self, key: str, block: int, line: int, timestamp: str | None, pieces: list[tuple[str, str]], via: str | None
    ) -> list[Event]:
        """Add a user's block that `origin.split` has taken apart. The first typed piece has the block's own id."""
        start, own = len(self.events), True
        for place, (kind, text) in enumerate(pieces, 1):
            typed = kind == "text"
            at = block if typed and own else part_of(block, place)
            event = self.add(key, at, line, timestamp, "user" if typed else "harness", kind, text)
            if typed:
                event.via, own = via, False
        return self.events[start:]

    def add_said(self, beside: Event, words: Iterable[Said]) -> list[Event]:
        """Add the words that were inside a tool's result."""
        start = len(self.events)
        for place, (speaker, text, via, question) in enumerate(words, 1):
            if text.strip():
                at = (beside.key, part_of(beside.block, place), beside.line, beside.timestamp)
                event = self.add(*at, speaker, "text", text)
                event.via, event.question = via, question
        return self.events[start:]

    def add_call(
        self,
        key: str,
        block: int,
        line: int,
        timestamp: str | None,
        tool: str,
        arguments: Any,
        model: str | None,
        call_id: str | None = None,
    ) -> Event:
        """Add a tool call. Its arguments count in one spelling, whichever program saved the log."""
        try:
            content = arguments.encode() if isinstance(arguments, str) else _canonical(arguments)
        except RecursionError:
            # Nesting that the decoder only just managed.
            content, arguments = b"", None
        size = len(content if content.isascii() else content.decode())
        epoch, digest, target = len(self.rounds), xxh32_hexdigest(content), target_of(arguments)
        event = Event(
            key, block, line, timestamp, "assistant", "tool_call", None, model, epoch, size, digest, tool, target
        )
        event.action = self.actions.get(tool)
        if self.keep_tool_text:
            event.tool_text = content
        self.events.append(event)
        if call_id:
            self.unanswered[call_id] = event
        return event

    def answer(self, call_id: str | None, output: str, failed: bool) -> Event | None:
        """Note on a call what came of it, and give the call. Its result is added as an event apart from this."""
        if call := self.unanswered.pop(call_id or "", None):
            call.failed, call.result_size = failed, len(output)
            if failed:
                call.error = telling_line(output)
        return call

    def cut(self, round_: Round, events: list[Event]) -> None:
        """Add a round that cut these events. Those that belong to no span, or were cut before, are passed over."""
        self.rounds.append(round_)
        number = len(self.rounds)
        for event in events:
            if event.kind in SPAN_KINDS and not event.aside:
                event.cut_round, event.context = event.cut_round or number, None


def part_of(block: int, place: int) -> int:
    """The `block` of a further event that comes of one block. It leaves the ids of the others as they are."""
    return block + (place << 32)


def iso_time(milliseconds: float | None) -> str | None:
    """The timestamp for a harness that counts milliseconds from 1970."""
    if milliseconds is None:
        return None
    try:
        return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"
    except (OverflowError, OSError, ValueError):
        return None
