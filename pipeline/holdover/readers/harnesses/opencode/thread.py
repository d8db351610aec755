"""Builds one session from OpenCode's messages, in order."""

import re

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.harnesses.opencode.records import PART_TYPES, Info, Part, State
from holdover.readers.model import Event, Round, Session, iso_time
from holdover.readers.recorder import Recorder, set_aside, starts_at_boundary, unnamed
from holdover.readers.tools import open_tasks, target_of

NAME = "opencode"
_ACTIONS = {
    "read": "read",
    **dict.fromkeys(("edit", "write", "multiedit", "patch", "apply_patch"), "edit"),
    **dict.fromkeys(("bash", "shell"), "run"),
    "question": "ask",
    "todowrite": "plan",
}
_LOST_SUMMARY = re.compile(r'"summary"\s*:\s*true|"mode"\s*:\s*"compaction"')


class Thread:
    def __init__(self, log: Log, info: Info) -> None:
        self.session = log.session(NAME, info.id)
        self.session.actions = _ACTIONS
        self.describe(info)
        self._log = log
        self._recorder = Recorder(self.session)
        # Where each message and part starts in the session's events.
        self._starts: dict[str, int] = {}
        self._cut_to = 0
        # A compaction that was asked for, and its place. It counts once its summary is finished.
        self._request: tuple[Part, int] | None = None
        self._prompt: list[Event] = []
        self._may_replay = False
        self._model: str | None = None
        self._tokens: int | None = None

    def describe(self, info: Info) -> None:
        self.session.project, self.session.beginning_missing = info.directory, not info.id
        self.session.subagent, self._info = bool(info.parent_id), info
        self.session.parent, self.session.version = info.parent_id, info.version

    def add(self, line: int, info: Info, parts: list[Part]) -> None:
        if info.id and info.id in self._starts:
            return
        session, time = self.session, iso_time(info.time.created)
        session.session_id = session.session_id or info.session_id or ""
        self._starts[info.id] = len(session.events)
        # A fork has new ids and the same times.
        scope = time or f"{session.session_id}|{info.id}"
        events = self._recorder.begin(scope, line, time, info.model_id)
        if info.role == "assistant" and info.summary is True:
            summary = "\n".join(part.text for part in parts if part.type == "text")
            if info.finish and not info.error:
                self._compaction(line, time, info.model_id, summary)
            else:
                self._recorder.add("harness", "injected", summary)
            return
        self._request = None
        for part in parts:
            self._starts[part.id] = len(session.events)
            self._part(info.role, part)
        if info.role == "assistant":
            self._model, self._may_replay = info.model_id or self._model, False
            if (used := info.tokens) and (total := used.input + used.output + used.cache.read + used.cache.write):
                self._tokens = total
        elif typed := [event for event in events if event.kind == "text"]:
            if self._may_replay and [event.text for event in typed] == [event.text for event in self._prompt]:
                # After an overflow, the last prompt is sent again as a new message, so it was not cut.
                for event in self._prompt:
                    event.cut_round, event.aside = None, True
            self._prompt = typed

    def _part(self, role: str, part: Part) -> None:
        recorder = self._recorder
        if part.type == "text":
            said = not (part.synthetic or part.ignored) and role in ("user", "assistant")
            recorder.add(*((role, "text") if said else ("harness", "injected")), part.text)
        elif part.type == "reasoning":
            recorder.add("assistant", "thinking", part.text)
        elif part.type == "tool" and part.state:
            # The input of a pending call is still arriving.
            if part.state.status != "pending":
                self._call(part.tool, part.state)
        elif part.type == "compaction":
            self._request = (part, len(self.session.events))
        elif part.type not in PART_TYPES:
            self._log.unknown(part.type)

    def _call(self, tool: str, state: State) -> None:
        call = self._recorder.call(tool, state.input, "this")
        arguments = state.input if isinstance(state.input, dict) else {}
        call.target = call.target or target_of(arguments.get("patchText"))
        if state.status in ("completed", "error"):
            # A command that exits with an error is a completed call.
            failed = state.status == "error" or bool(state.metadata and state.metadata.exit)
            self._recorder.result(text_of(state.output or state.error), "this", failed)
            if call.action == "plan" and not failed and "todos" in arguments:
                call.tasks = open_tasks(arguments["todos"], "content")

    def _compaction(self, line: int, time: str | None, summariser: str | None, summary: str) -> None:
        session = self.session
        part, end = self._request or (None, len(session.events))
        round_ = Round(
            key=self._recorder.unique(time or session.session_id, summary),
            line=line,
            timestamp=time,
            model=self._model,
            summariser_model=summariser,
            trigger=None if not part or part.auto is None else "auto" if part.auto else "manual",
            tokens_before=self._tokens,
        )
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif not part or (part.tail_start_id and part.tail_start_id not in self._starts):
            round_.unknown_reason = "span_unclear"
        elif part.tail_start_id:
            end = self._starts[part.tail_start_id]
        session.cut(round_, session.events[self._cut_to : end])
        self._cut_to, self._request = max(self._cut_to, end), None
        self._may_replay = bool(part and part.overflow)
        self._recorder.begin(round_.key, line, time)
        self._recorder.add("harness", "summary", summary)

    def lost(self, line: int, fragment: str, message_id: str | None = None) -> None:
        """An unreadable message can still start a kept tail. After a request to compact, it was the summary."""
        if message_id:
            self._starts.setdefault(message_id, len(self.session.events))
        if self._request or _LOST_SUMMARY.search(fragment):
            self._compaction(line, None, None, "")

    def finish(self) -> Session:
        session, revert = self.session, self._info.revert
        # Undone messages stay in the database until the next prompt.
        if revert and (start := self._starts.get(revert.part_id or revert.message_id or "?")) is not None:
            set_aside(session.events[start:])
        for round_ in session.rounds:
            round_.harness_version = self._info.version
        session.session_id = session.session_id or unnamed(session)
        return session
