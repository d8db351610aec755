"""Builds one session from Copilot CLI's events, in file order."""

import re

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.copilot.calls import Calls
from holdover.readers.harnesses.copilot.context import Context, Message
from holdover.readers.harnesses.copilot.records import (
    COMPLETE,
    LINK,
    READ_TYPES,
    SETTINGS,
    START,
    TURNS,
    Data,
    Folder,
    HookOutput,
    Record,
)
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import Recorder, clear, keys_from, moment, set_aside, starts_at_boundary, string_in

_LOST_SUMMARY = re.compile(rf'"{COMPLETE}"|"summaryContent"\s*:')
_NO_ROUND = re.compile(r'"success"\s*:\s*false|"agentId"\s*:')


class Thread:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._recorder = Recorder(session)
        self._calls = Calls(self._recorder)
        self._context = Context(self._recorder)
        # Each record's range in the session's events.
        self._places: dict[str, tuple[int, int]] = {}
        # A compaction runs in the background, on the events before its start.
        self._started: tuple[int, str] | None = None
        self._model: str | None = None
        self._final_answer = ""
        # When the journal was rotated, if the file with what came before is missing.
        self._gap: str | None = None

    def add(self, line: int, record: Record) -> None:
        if record.id in self._places or (record.checkpoint and self._gap is None and self.session.events):
            return
        session, data, start = self.session, record.data, len(self.session.events)
        by_subagent = bool(record.agent_id or data.parent_tool_call_id)
        if record.type in TURNS:
            if record.type == "assistant.message" and not by_subagent:
                self._model = data.model or self._model
            model = data.model or (None if by_subagent else self._model)
            events = self._turn(line, record, model)
            if by_subagent:
                set_aside(events)
            else:
                prompt = record.type == "user.message" and any(event.kind == "text" for event in events)
                self._context.add(Message(record.id, events, start), prompt=prompt)
        elif record.type in READ_TYPES:
            if not by_subagent:
                self._control(line, record)
        elif isinstance(data.output, HookOutput) and (ours := origin.ours(text_of(data.output.additional_context))):
            self._recorder.begin(self._scope(record), line, record.timestamp)
            if not by_subagent:
                self._recorder.add("harness", "injected", ours)
        if record.id:
            self._places[record.id] = (start, len(session.events))

    def _scope(self, record: Record) -> str:
        # A fork keeps the times. Whether it keeps the ids is not documented.
        return moment(record.timestamp) or f"{self.session.session_id}|{record.id}"

    def _turn(self, line: int, record: Record, model: str | None) -> list[Event]:
        recorder, data = self._recorder, record.data
        events, text = recorder.begin(self._scope(record), line, record.timestamp, model), text_of(data.content)
        if record.type == "assistant.message":
            recorder.add("assistant", "thinking", data.reasoning_text or "")
            recorder.add("assistant", "text", text)
            for request in data.tool_requests or ():
                self._calls.call(request)
                if request.name == "task_complete" and isinstance(request.arguments, dict):
                    # In autopilot the final answer is nowhere else.
                    self._final_answer = text_of(request.arguments.get("summary"))
                    recorder.add("assistant", "text", self._final_answer * (self._final_answer not in text))
        elif record.type == "tool.execution_complete":
            self._calls.result(data)
        elif record.type == "user.message" and data.source in (None, "user") and not data.is_autopilot_continuation:
            recorder.pieces(origin.split(text), "queue" if data.delivery in ("steering", "queued") else None)
        else:
            recorder.add("harness", "injected", text)
        if data.transformed_content and not origin.ours(text):
            recorder.add("harness", "injected", origin.ours(text_of(data.transformed_content)))
        return events

    def _control(self, line: int, record: Record) -> None:
        session, data = self.session, record.data
        if record.type in SETTINGS:
            session.session_id = session.session_id or data.session_id or ""
            session.project = (data.context.cwd if isinstance(data.context, Folder) else data.cwd) or session.project
            self._model = data.new_model or data.selected_model or self._model
            session.version = data.copilot_version or session.version
        elif record.type == LINK:
            session.session_id = session.session_id or data.session_id or ""
            if not session.events:
                self._gap, session.beginning_missing = moment(record.timestamp), True
        elif record.type == START:
            self._started = (len(session.events), self._scope(record))
        elif record.type == COMPLETE:
            if data.success or (data.success is None and data.summary_content):
                self._compaction(line, record)
            self._started = None
        elif record.type == "session.task_complete":
            self._task_complete(line, record)
        elif record.type == "session.snapshot_rewind":
            self._rewind(data)
        elif record.type == "session.context_cleared" or data.post_truncation_messages_length == 0:
            self._truncation(line, record, None)
        elif data.messages_removed_during_truncation > 0:
            self._truncation(line, record, data.messages_removed_during_truncation)

    def _task_complete(self, line: int, record: Record) -> None:
        if (text := text_of(record.data.summary)) != self._final_answer and self._context.messages:
            events = self._recorder.begin(self._scope(record), line, record.timestamp, self._model)
            self._recorder.add("assistant", "text", text)
            self._context.messages[-1].events.extend(events)

    def _rewind(self, data: Data) -> None:
        removed, events = data.event_ids or [], self.session.events
        if not removed and data.up_to_event_id in self._places:
            removed = keys_from(self._places, data.up_to_event_id)
        places = [self._places[name] for name in removed if name in self._places]
        back = set(map(id, self._context.rewind(set(removed), min(places)[0] if places else len(events))))
        set_aside([event for start, end in places for event in events[start:end] if id(event) not in back])

    def _round(self, line: int, record: Record, key: str) -> Round:
        session, data = self.session, record.data
        round_ = Round(
            key=key,
            line=line,
            timestamp=record.timestamp,
            harness_version=session.version,
            model=self._model,
            summariser_model=data.compaction_tokens_used.model if data.compaction_tokens_used else None,
            trigger=data.trigger and ("manual" if data.trigger == "manual" else "auto"),
            project=session.project,
            tokens_before=data.pre_compaction_tokens or data.pre_truncation_tokens_in_messages,
        )
        # A rotated journal opens with copies of only some of the earlier records.
        in_gap = self._gap is not None and (not session.rounds or moment(record.timestamp) < self._gap)
        if in_gap or starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        return round_

    def _compaction(self, line: int, record: Record) -> None:
        summary = record.data.summary_content
        end, scope = self._started or (len(self.session.events), self._scope(record))
        round_ = self._round(line, record, self._recorder.unique(scope, summary or ""))
        round_.left_nothing = summary is not None and not summary.strip()
        staying, dropped = self._context.compact(record.id, end)
        self.session.cut(round_, dropped)
        events = self._recorder.begin(round_.key, line, record.timestamp)
        self._recorder.add("harness", "summary", summary or "")
        staying += events

    def _truncation(self, line: int, record: Record, count: int | None) -> None:
        """A cut with no summary, of the oldest messages or of all."""
        dropped = self._context.truncate(record.id, count)
        if any(event.kind != "injected" for event in dropped):
            round_ = self._round(line, record, self._recorder.unique(self._scope(record), record.type))
            round_.left_nothing, round_.trigger = True, "auto" if record.type == "session.truncation" else None
            self.session.cut(round_, dropped)
            clear([event for event in dropped if event.kind == "summary"])

    def lost(self, line: int, fragment: str) -> None:
        time = string_in(fragment, "timestamp")
        if '"session.start"' in fragment:
            self._control(line, Record("session.start", Data(session_id=string_in(fragment, "sessionId"))))
        elif _NO_ROUND.search(fragment):
            return
        elif f'"{START}"' in fragment:
            self._control(line, Record(START, timestamp=time))
        elif _LOST_SUMMARY.search(fragment):
            self._control(line, Record(COMPLETE, Data(success=True), timestamp=time))
