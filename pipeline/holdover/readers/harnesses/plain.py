"""holdover's own format, for any other harness. docs/log-format.md defines it."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdover.readers import origin
from holdover.readers.decoding.log import Log, NotReadable, text_of
from holdover.readers.model import Event, Round, Session
from holdover.readers.plain_writer import ACTIONS, FORMAT_VERSION, KINDS, SPEAKERS, WAYS
from holdover.readers.recorder import clear, moment, restore, set_aside, string_in, unnamed

NAME = "plain"
PATTERNS: tuple[str, ...] = ()

_TYPES = frozenset({"session", "message", "compaction", "rewind", "clear"})
_LOST_COMPACTION = re.compile(r'"type"\s*:\s*"compaction"|"summary"\s*:')


class _Record(Struct, gc=False):
    type: str = ""
    id: str | int | None = None
    timestamp: str | None = None
    speaker: str = ""
    kind: str | None = None
    text: Any = None
    model: str | None = None
    tool: str = ""
    arguments: Any = None
    action: str | None = None
    target: str | list[str] | None = None
    tasks: list[str] | None = None
    call: str | int | None = None
    failed: bool = False
    via: str | None = None
    question: str | None = None
    summary: str | None = None
    dropped: list[str | int] | None = None
    trigger: str | None = None
    tokens_before: int | None = None
    summariser_model: str | None = None
    holdover: int = FORMAT_VERSION
    session_id: str | None = None
    history_id: str | None = None
    parent: str | None = None
    harness: str | None = None
    harness_version: str | None = None
    project: str | None = None


def folders() -> list[Path]:
    return []


def recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind == "message":
        return {"id", "speaker", "text"} <= record.keys()
    return (kind == "session" and "holdover" in record) or (kind == "compaction" and "dropped" in record)


def read(log: Log) -> list[Session]:
    threads = {"": _Thread(log, _Record())}
    thread = threads[""]

    def lost(line: int, fragment: str) -> None:
        if _LOST_COMPACTION.search(fragment):
            thread.compaction(line, _Record(id=string_in(fragment, "id"), timestamp=string_in(fragment, "timestamp")))

    for line, record in log.records(_Record, needed=_TYPES, on_lost=lost):
        if record.type == "session":
            if record.holdover > FORMAT_VERSION:
                raise NotReadable("failed", f"line {line}: log format {record.holdover} needs a newer holdover")
            thread = threads.setdefault(record.session_id or "", _Thread(log, record))
            thread.header = record
        elif record.type == "message":
            thread.message(line, record)
        elif record.type == "compaction":
            thread.compaction(line, record)
        elif record.type == "rewind":
            thread.rewind(record.dropped or [])
        elif record.type == "clear":
            clear(thread.events_of(record.dropped or []))
        else:
            log.unknown(record.type)
    return [thread.finish() for thread in threads.values()]


class _Thread:
    def __init__(self, log: Log, header: _Record) -> None:
        self.header = header
        # The name is part of an address, and of command lines.
        self.session = log.session(re.sub(r"[^\w.-]+", "-", header.harness or NAME), header.session_id or "")
        self._log = log
        self._history = f"{self.session.harness}|{header.history_id or header.session_id}"
        # Each message's events, and a check on its content.
        self._events: dict[str, tuple[list[Event], str]] = {}
        # What each compaction dropped, and its summary.
        self._compactions: dict[str, tuple[list[Event], list[Event]]] = {}
        self._rounds: set[str] = set()
        self._model = header.model

    def _key(self, record: _Record) -> str:
        # A fork numbers its own records on from its parent's, so the time tells the two apart.
        return f"{self._history}|{record.id}|{moment(record.timestamp)}"

    def message(self, line: int, record: _Record) -> None:
        kind = record.kind or {"tool": "tool_result", "harness": "injected"}.get(record.speaker, "text")
        if record.id is None or record.speaker not in SPEAKERS or kind not in KINDS:
            self._log.damage(line, f"a message needs an id, a speaker ({', '.join(SPEAKERS)}) and a known kind")
            return
        if record.action not in (None, *ACTIONS) or record.via not in (None, *WAYS):
            self._log.damage(line, f"an action is one of {', '.join(ACTIONS)}, and a via one of {', '.join(WAYS)}")
            record.action = record.via = None
        if kind == "text" and record.speaker not in ("user", "assistant"):
            kind = "tool_result" if record.speaker == "tool" else "injected"
        if record.speaker == "assistant":
            self._model = record.model or self._model
        session, place = self.session, (self._key(record), 0, line, record.timestamp)
        model, text = self._model if record.speaker == "assistant" else None, text_of(record.text)
        if kind == "tool_call":
            events = [session.add_call(*place, record.tool, record.arguments or record.text or "", model)]
        elif (record.speaker, kind) == ("user", "text") and (pieces := origin.split(text)) not in ([], [(kind, text)]):
            events = session.add_pieces(*place, pieces, None)
        else:
            events = [session.add(*place, record.speaker, kind, text, model)]
        digest = "".join(event.digest for event in events)
        first, first_digest = self._events.setdefault(str(record.id), (events, digest))
        if first is events:
            self._describe(record, events, text)
            return
        del session.events[-len(events) :]
        if first_digest != digest:
            self._log.damage(line, f"another message already has the id {str(record.id)[:40]!r}")

    def _describe(self, record: _Record, events: list[Event], text: str) -> None:
        waiting = self.session.unanswered
        for event in events:
            if event.kind == "tool_call":
                waiting[str(record.id)] = event
                event.action, event.target = record.action, text_of(record.target) or event.target
                if record.tasks is not None:
                    event.action = record.action or "plan"
                    event.tasks = "\n".join(" ".join(task.split()) for task in record.tasks)
            elif event.kind == "tool_result":
                self.session.answer(
                    next(iter(waiting), None) if record.call is None else str(record.call), text, record.failed
                )
            elif event.kind == "text":
                event.via, event.question = record.via, record.question

    def events_of(self, ids: list[str | int]) -> list[Event]:
        return [event for name in map(str, ids) if name in self._events for event in self._events[name][0]]

    def rewind(self, ids: list[str | int]) -> None:
        for name in map(str, ids):
            dropped, summary = self._compactions.pop(name, ([], []))
            restore(dropped)
            set_aside(summary)
        set_aside(self.events_of(ids))

    def compaction(self, line: int, record: _Record) -> None:
        session, key = self.session, f"{self._key(record)}|compaction"
        if record.id is None:
            key += f"|{len(session.rounds)}"
        if key in self._rounds:
            return
        self._rounds.add(key)
        round_ = Round(
            key=key,
            line=line,
            timestamp=record.timestamp,
            harness_version=self.header.harness_version,
            model=record.model or self._model,
            summariser_model=record.summariser_model,
            trigger=record.trigger,
            tokens_before=record.tokens_before,
            left_nothing=record.summary is not None and not record.summary.strip(),
        )
        dropped = self.events_of(record.dropped or [])
        if record.dropped is None:
            round_.unknown_reason = "span_unclear"
        elif record.dropped and not dropped and not session.rounds:
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        session.cut(round_, dropped)
        place = (key, 0, line, record.timestamp)
        summary = [session.add(*place, "harness", "summary", record.summary)] if record.summary else []
        self._compactions[str(record.id)] = (dropped, summary)

    def finish(self) -> Session:
        session = self.session
        session.project, session.version = self.header.project, self.header.harness_version
        session.parent, session.subagent = self.header.parent, bool(self.header.parent)
        if not session.session_id:
            opening = session.events[0].digest if session.events else ""
            session.session_id, session.beginning_missing = f"{unnamed(session)}{opening}", True
            # Without a header, short ids are all that would tell this log from another.
            for event in session.events:
                event.key += session.session_id
            for round_ in session.rounds:
                round_.key += session.session_id
        return session
