"""What the readers share: events keyed by content, for harnesses whose forks and migrations give new ids."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any

from xxhash import xxh3_64_hexdigest

from holdover.readers import origin
from holdover.readers.model import SPAN_KINDS, Event, Session, iso_time

_SENTENCE_END = re.compile(r"[.!?]\s|[\n。]")


class Recorder:
    """Adds events, keyed by a scope, their content and their occurrence.

    The scope is something that a copy keeps and other history does not share, such as the time to the millisecond.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self._seen: dict[str, int] = {}
        self._scope, self._line = "", 0
        self._time: str | None = None
        self._model: str | None = None
        self._events: list[Event] = []

    def begin(self, scope: str, line: int, time: str | None, model: str | None = None) -> list[Event]:
        """Start a record. Its events gather in the list that this returns."""
        self._scope, self._line, self._time, self._model = scope, line, time, model
        self._events = []
        return self._events

    def add(self, speaker: str, kind: str, text: str) -> Event | None:
        if kind == "tool_result" or (text and not text.isspace()):
            model = self._model if speaker == "assistant" else None
            return self._name(self.session.add("", 0, self._line, self._time, speaker, kind, text, model))
        return None

    def call(self, tool: str, arguments: Any, call_id: str | None = None) -> Event:
        return self._name(self.session.add_call("", 0, self._line, self._time, tool, arguments, self._model, call_id))

    def result(self, output: str, call_id: str | None, failed: bool = False) -> Event | None:
        """Add a tool's result, and give the call that it answers."""
        self.add("tool", "tool_result", output)
        return self.session.answer(call_id, output, failed)

    def pieces(self, pieces: list[tuple[str, str]], via: str | None = None) -> None:
        """Add a user message that `origin.split` has taken apart."""
        for kind, text in pieces:
            if kind == origin.INJECTED:
                self.add("harness", kind, text)
            elif event := self.add("user", kind, text):
                event.via = via

    def said(self, speaker: str, text: str, via: str | None, question: str | None = None) -> None:
        """Add words that the log has inside a tool's call or result."""
        if event := self.add(speaker, "text", text):
            event.via, event.question = via, question

    def all_said(self, words: Iterable[origin.Said]) -> None:
        for said in words:
            self.said(*said)

    def shorten(self, event: Event, head: int, tail: int = 0) -> tuple[list[Event], list[Event]]:
        """A cut keeps only so many characters of a text's two ends. Gives the parts that stay, and the part that goes.

        Call it before the round is added. The whole text stays in the log as an aside, so its address reads back.
        """
        text = event.text or ""
        if head + tail >= len(text):
            return [event], []
        # A sentence that the cut broke goes with the part that is lost.
        start = max((found.end() for found in _SENTENCE_END.finditer(text, 0, head + 1)), default=0)
        after = _SENTENCE_END.search(text, max(start, len(text) - tail - 1)) if tail else None
        end = after.end() if after else len(text)
        if not (text[:start] + text[end:]).strip():
            return [], [event]
        if not text[start:end].strip() or event.cut_round:
            return [event], []
        self.begin(f"{event.key}|{event.block}", event.line, event.timestamp, event.model)
        first, lost, last = (self.add(event.speaker, "text", p) for p in (text[:start], text[start:end], text[end:]))
        for part in filter(None, (first, lost, last)):
            part.via = event.via
        event.kind, event.aside = "injected", True
        return [part for part in (first, last) if part], [lost] if lost else []

    def unique(self, *identity: str) -> str:
        """A short key for a round or a turn, which differs if the same identity comes again."""
        name = f"{self.session.harness}|{xxh3_64_hexdigest('|'.join(identity).encode())}"
        count = self._seen[name] = self._seen.get(name, 0) + 1
        return f"{name}|{count}"

    def _name(self, event: Event) -> Event:
        event.key = key = f"{self._scope}|{event.size}|{event.digest}"
        event.block = self._seen[key] = self._seen.get(key, 0) + 1
        self._events.append(event)
        return event


def moment(timestamp: str | None) -> str:
    """A time in one spelling, or "" if there is none. PowerShell drops a fraction's trailing zeros."""
    if not timestamp or (len(timestamp) == 24 and timestamp[10] == "T" and timestamp[-1] == "Z"):
        return timestamp or ""
    try:
        time = datetime.fromisoformat(timestamp)
    except ValueError:
        return timestamp
    return iso_time(round(time.replace(tzinfo=time.tzinfo or UTC).timestamp() * 1000)) or timestamp


def unnamed(session: Session) -> str:
    """An id for a session whose header is lost."""
    first = session.events[0].key if session.events else session.rounds[0].key if session.rounds else ""
    return f"unnamed-{xxh3_64_hexdigest(first.encode())}"


def starts_at_boundary(session: Session) -> bool:
    """Whether nothing that could be cut comes before the first round, which is about to be added."""
    return not session.rounds and not any(event.kind in SPAN_KINDS for event in session.events)


def set_aside(events: list[Event]) -> None:
    """These left the context by a rewind or an undo. What a round had cut before then stays cut."""
    for event in events:
        if event.kind == "summary":
            event.context = "cleared"
        elif event.cut_round is None:
            event.aside = True
        else:
            event.context = None


def restore(events: list[Event]) -> None:
    """These are in context again, as after a rewind past the round that cut them."""
    for event in events:
        event.context = None if event.cut_round is None else "restored"


def clear(events: list[Event]) -> None:
    """These left the context with no round, as old tool output does."""
    for event in events:
        event.context = "cleared" if event.cut_round is None else None


def keys_from(logged: dict[str, Any], first: str) -> list[str]:
    """This key and all later ones. Rewinds go back a short way in a long log, so the search is from the end."""
    return [first, *reversed([*takewhile(first.__ne__, reversed(logged))])]


def keys_among(logged: dict[Any, Any], wanted: set[Any]) -> list[Any]:
    """The wanted keys, in their order. This too searches from the end."""
    return [*islice(filter(wanted.__contains__, reversed(logged)), len(logged.keys() & wanted))][::-1]


def string_in(fragment: str, name: str) -> str | None:
    """The value of a short string field in what is left of an unreadable record."""
    found = re.search(rf'"{name}"\s*:\s*"([^"\\]{{1,200}})"', fragment)
    return found[1] if found else None
