"""GitHub Copilot CLI: a JSON Lines file of events a session, its subagents' events among them."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import Recorder, moment, set_aside, starts_at_boundary, string_in, unnamed

NAME = "copilot"
PATTERNS: tuple[str, ...] = ("*/events.jsonl", "*/events.jsonl.gz", "*/events.jsonl.zst", "*.jsonl")

_START, _COMPLETE = "session.compaction_start", "session.compaction_complete"
_TURNS = frozenset({"user.message", "assistant.message", "tool.execution_complete", "system.notification"})
_SETTINGS = frozenset({"session.start", "session.resume", "session.model_change", "session.context_changed"})
_READ_TYPES = _TURNS | _SETTINGS | {_START, _COMPLETE, "session.snapshot_rewind", "session.context_cleared"}
_BOOKKEEPING = re.compile(
    r"abort|system\.message|(hook|permission|subagent|skill|command|mcp|model|user_input|external_tool)\..*"
    r"|assistant\.(turn_start|turn_end|reasoning|intent|usage)|tool\.(execution_start|user_requested)"
    r"|session\.(info|warning|error|idle|shutdown|handoff|truncation|task_complete|usage_\w+|\w+_(changed|loaded))"
)
_LOST_SUMMARY = re.compile(rf'"{_COMPLETE}"|"summaryContent"\s*:')
_NO_ROUND = re.compile(r'"success"\s*:\s*false|"agentId"\s*:')


class _Context(Struct, gc=False):
    cwd: str | None = None


class _Request(Struct, gc=False):
    name: str = ""
    arguments: Any = None


class _Result(Struct, gc=False):
    content: Any = None
    message: Any = None
    model: str | None = None


class _Data(Struct, gc=False, rename="camel"):
    content: Any = None
    source: Any = None
    model: str | None = None
    reasoning_text: str | None = None
    tool_requests: list[_Request] | None = None
    parent_tool_call_id: str | None = None
    result: _Result | str | None = None
    error: _Result | str | None = None
    session_id: str | None = None
    copilot_version: str | None = None
    context: _Context | str | None = None
    cwd: str | None = None
    selected_model: str | None = None
    new_model: str | None = None
    success: bool | None = None
    summary_content: str | None = None
    pre_compaction_tokens: int | None = None
    compaction_tokens_used: _Result | None = None
    trigger: str | None = None
    up_to_event_id: str | None = None
    event_ids: list[str] | None = None


class _Record(Struct, gc=False, rename="camel"):
    type: str = ""
    data: _Data = field(default_factory=_Data)
    agent_id: str | None = None
    id: str | None = None
    timestamp: str | None = None


def folders() -> list[Path]:
    return [Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "session-state"]


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and str(record.get("type")) in _READ_TYPES


def read(log: Log) -> list[Session]:
    thread = _Thread(log.session(NAME))
    for line, record in log.records(_Record, needed=_READ_TYPES, on_lost=thread.lost):
        if record.type not in _READ_TYPES and not _BOOKKEEPING.fullmatch(record.type):
            log.unknown(record.type)
        thread.add(line, record)
    session = thread.session
    if not session.session_id:
        session.session_id, session.beginning_missing = unnamed(session), True
    return [session]


class _Thread:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._recorder = Recorder(session)
        # Each record's range in the session's events.
        self._places: dict[str, tuple[int, int]] = {}
        self._cut_to = 0
        # A compaction runs in the background, on the events before its start.
        self._started: tuple[int, str] | None = None
        self._model: str | None = None
        self._version: str | None = None

    def add(self, line: int, record: _Record) -> None:
        if record.id in self._places:
            return
        session, data, start = self.session, record.data, len(self.session.events)
        by_subagent = bool(record.agent_id or data.parent_tool_call_id)
        if record.type in _TURNS:
            if record.type == "assistant.message" and not by_subagent:
                self._model = data.model or self._model
            model = data.model or (None if by_subagent else self._model)
            for event in self._turn(line, record, model):
                event.aside = by_subagent
        elif not by_subagent and record.type in _READ_TYPES:
            self._control(line, record)
        if record.id:
            self._places[record.id] = (start, len(session.events))

    def _scope(self, record: _Record) -> str:
        # A fork keeps the times. Whether it keeps the ids is not documented.
        return moment(record.timestamp) or f"{self.session.session_id}|{record.id}"

    def _turn(self, line: int, record: _Record, model: str | None) -> list[Event]:
        recorder, data = self._recorder, record.data
        events = recorder.begin(self._scope(record), line, record.timestamp, model)
        if record.type == "assistant.message":
            recorder.add("assistant", "thinking", data.reasoning_text or "")
            recorder.add("assistant", "text", text_of(data.content))
            for request in data.tool_requests or ():
                recorder.call(request.name, request.arguments)
        elif record.type == "tool.execution_complete":
            result = data.result or data.error or ""
            text = result if isinstance(result, str) else text_of(result.content or result.message)
            recorder.add("tool", "tool_result", text)
        elif record.type == "user.message" and data.source in (None, "user"):
            recorder.add("user", "text", text_of(data.content))
        else:
            recorder.add("harness", "injected", text_of(data.content))
        return events

    def _control(self, line: int, record: _Record) -> None:
        session, data = self.session, record.data
        if record.type in _SETTINGS:
            session.session_id = session.session_id or data.session_id or ""
            session.project = (data.context.cwd if isinstance(data.context, _Context) else data.cwd) or session.project
            self._model = data.new_model or data.selected_model or self._model
            self._version = data.copilot_version or self._version
        elif record.type == _START:
            self._started = (len(session.events), self._scope(record))
        elif record.type == _COMPLETE:
            if data.success or (data.success is None and data.summary_content):
                self._compaction(line, record)
            self._started = None
        elif record.type == "session.context_cleared":
            set_aside(session.events)
        elif data.event_ids:
            for removed in data.event_ids:
                set_aside(session.events[slice(*self._places.get(removed, (0, 0)))])
        elif data.up_to_event_id in self._places:
            set_aside(session.events[self._places[data.up_to_event_id][0] :])

    def _compaction(self, line: int, record: _Record) -> None:
        session, data = self.session, record.data
        end, scope = self._started or (len(session.events), self._scope(record))
        round_ = Round(
            key=self._recorder.unique(scope, data.summary_content or ""),
            line=line,
            timestamp=record.timestamp,
            harness_version=self._version,
            model=self._model,
            summariser_model=data.compaction_tokens_used.model if data.compaction_tokens_used else None,
            trigger=data.trigger and ("manual" if data.trigger == "manual" else "auto"),
            project=session.project,
            tokens_before=data.pre_compaction_tokens,
        )
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        # The user's messages are sent again beside the summary.
        session.cut(round_, [event for event in session.events[self._cut_to : end] if event.speaker != "user"])
        self._cut_to = end
        self._recorder.begin(round_.key, line, record.timestamp)
        self._recorder.add("harness", "summary", data.summary_content or "")

    def lost(self, line: int, fragment: str) -> None:
        time = string_in(fragment, "timestamp")
        if '"session.start"' in fragment:
            self._control(line, _Record("session.start", _Data(session_id=string_in(fragment, "sessionId"))))
        elif _NO_ROUND.search(fragment):
            return
        elif f'"{_START}"' in fragment:
            self._control(line, _Record(_START, timestamp=time))
        elif _LOST_SUMMARY.search(fragment):
            self._control(line, _Record(_COMPLETE, _Data(success=True), timestamp=time))
