"""Builds one session from OpenCode's messages, in order."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from holdover.readers import origin
from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.opencode.calls import ACTIONS, add_call
from holdover.readers.harnesses.opencode.records import PART_TYPES, Info, Part
from holdover.readers.model import Event, Round, Session, iso_time
from holdover.readers.recorder import Recorder, clear, restore, set_aside, starts_at_boundary, unnamed

NAME = "opencode"
_LOST_SUMMARY = re.compile(r'"summary"\s*:\s*true|"mode"\s*:\s*"compaction"|"reason"\s*:\s*"(?:auto|manual)"')
# oh-my-opencode sends its reminders as the user, and puts a mode's orders before a prompt.
_FROM_A_PLUGIN = re.compile(r"\s*\[(?:SYSTEM (?:DIRECTIVE|REMINDER)\b|(?:ALL )?BACKGROUND TASKS? COMPLETE)")
_PLUGIN_MARK = "<!-- OMO_INTERNAL_INITIATOR -->"
_MODE_ORDERS = re.compile(r"\s*(?:\[[a-z]+-mode\]|<[a-z]+-mode>).*?\n\n---\n\n", re.DOTALL)
# OpenCode 2 keeps its tail as text, without thinking, and with each tool's output cut to this.
_TAIL_OUTPUT_CHARS = 1250


@dataclass(slots=True)
class Cut:
    """A compaction, as either version logs it."""

    # None if damage hides it.
    summary: str | None
    tail_start: str | None = None
    auto: bool | None = None
    overflow: bool = False
    tail_as_text: bool = False
    # Where the provider compacted: the messages that stand beside its encrypted summary.
    window: list[str] | None = None
    unclear: bool = False


class _Place(NamedTuple):
    events: int
    rounds: int


class Thread:
    def __init__(self, log: Log, info: Info) -> None:
        self.session = log.session(NAME)
        self.session.actions = ACTIONS
        self.describe(info)
        self._log = log
        self._recorder = Recorder(self.session)
        # Where each message and part starts.
        self._starts: dict[str, _Place] = {}
        self._cut_to = 0
        # What lies before that place and is in context all the same.
        self._spared: list[Event] = []
        # A compaction that was asked for. It counts once its summary has ended.
        self._request: Part | None = None
        self._prompt: list[Event] = []
        self._may_replay = False
        self._model: str | None = None
        self._tokens: int | None = None

    def describe(self, info: Info) -> None:
        session, self._info, self.version = self.session, info, info.version
        session.session_id, session.beginning_missing = info.id, not info.id
        for round_ in session.rounds:
            round_.harness_version = info.version
        session.project = info.location.directory if info.location else info.directory
        session.subagent, session.parent, session.version = bool(info.parent_id), info.parent_id, info.version

    def has(self, message_id: str) -> bool:
        return bool(message_id) and message_id in self._starts

    def _here(self) -> _Place:
        return _Place(len(self.session.events), len(self.session.rounds))

    def add(self, line: int, info: Info, parts: list[Part]) -> None:
        if self.has(info.id):
            return
        session, time = self.session, iso_time(info.time.created)
        session.session_id = session.session_id or info.session_id or ""
        self._starts[info.id] = self._here()
        # A fork has new ids and the same times.
        events = self._recorder.begin(time or f"{session.session_id}|{info.id}", line, time, info.model_id)
        if info.role == "assistant" and info.summary is True:
            self._summary(line, info, "\n".join(part.text for part in parts if part.type == "text"))
            return
        self._request = None
        for part in parts:
            self._starts[part.id] = self._here()
            self._part(info.role, part, parts)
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

    def _part(self, role: str, part: Part, parts: list[Part]) -> None:
        recorder = self._recorder
        if part.type == "text":
            if part.synthetic or part.ignored or role not in ("user", "assistant"):
                recorder.add("harness", "injected", part.text)
            elif role == "assistant":
                recorder.add(role, "text", part.text)
            else:
                last = next(p for p in reversed(parts) if p is part or (p.text and not (p.synthetic or p.ignored)))
                recorder.pieces(_split(part.text, before_prompt=last is not part))
        elif part.type == "reasoning":
            recorder.add("assistant", "thinking", part.text)
        elif part.type == "tool" and part.state:
            add_call(recorder, part.tool, part.state)
        elif part.type == "compaction":
            self._request = part
        elif part.type not in PART_TYPES:
            self._log.unknown(part.type)

    def _requested(self, summary: str | None) -> Cut:
        if part := self._request:
            return Cut(summary, part.tail_start_id, part.auto, part.overflow)
        return Cut(summary, unclear=True)

    def _summary(self, line: int, info: Info, text: str) -> None:
        if info.finish and not info.error:
            self.compact(line, info, self._requested(text))
        elif info.error and self._request and self.has(self._request.tail_start_id or ""):
            # OpenCode 1 drops all before the tail even so. It sends a summary that was stopped, and none that failed.
            stopped = isinstance(info.error, dict) and info.error.get("name") == "MessageAbortedError"
            self._recorder.add("harness", "injected", "" if stopped else text)
            self.compact(line, info, self._requested(text if stopped else ""))
        else:
            self._recorder.add("harness", "injected", text)

    def compact(self, line: int, info: Info, cut: Cut) -> None:
        session, time, summary = self.session, iso_time(info.time.created), cut.summary or ""
        self._starts.setdefault(info.id, self._here())
        round_ = Round(
            key=self._recorder.unique(time or session.session_id, summary),
            line=line,
            timestamp=time,
            harness_version=self.version,
            model=self._model,
            summariser_model=info.model_id,
            trigger=None if cut.auto is None else "auto" if cut.auto else "manual",
            tokens_before=self._tokens,
            left_nothing=cut.summary is not None and not summary.strip() and not self._log.damaged(line),
        )
        end = len(session.events)
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif cut.unclear or (cut.tail_start and not self.has(cut.tail_start)):
            round_.unknown_reason = "span_unclear"
        elif cut.window is not None:
            round_.unknown_reason = "summary_unreadable"
        elif cut.tail_start:
            end = self._starts[cut.tail_start].events
        dropped, window = self._spared + session.events[self._cut_to : end], set(cut.window or ())
        session.cut(round_, [event for event in dropped if event.text not in window])
        self._spared = [event for event in dropped if event.text in window]
        if cut.tail_as_text:
            clear([event for event in session.events[end:] if _left_out_of_tail(event)])
        self._cut_to, self._request, self._may_replay = max(self._cut_to, end), None, cut.overflow
        self._recorder.begin(round_.key, line, time)
        self._recorder.add("harness", "summary", summary)

    def lost(self, line: int, fragment: str, message_id: str | None = None, *, compaction: bool = False) -> None:
        """An unreadable message can still start a kept tail. After a request to compact, it was the summary."""
        if message_id:
            self._starts.setdefault(message_id, self._here())
        if compaction or self._request or _LOST_SUMMARY.search(fragment):
            self.compact(line, Info(), self._requested(None))

    def undo(self, name: str) -> None:
        """Take back all from this message or part on. What the rounds among it had cut is in context again."""
        if start := self._starts.get(name):
            events = self.session.events
            set_aside(events[start.events :])
            back = [event for event in events[: start.events] if (event.cut_round or 0) > start.rounds]
            restore(back)
            self._spared, self._cut_to = self._spared + back, min(self._cut_to, start.events)

    def finish(self) -> Session:
        session = self.session
        # Undone messages stay in the database until the next prompt.
        if revert := self._info.revert:
            self.undo(revert.part_id or revert.message_id or "?")
        session.session_id = session.session_id or unnamed(session)
        return session


def _split(text: str, *, before_prompt: bool) -> list[tuple[str, str]]:
    if _PLUGIN_MARK in text[-200:] or _FROM_A_PLUGIN.match(text):
        return [(origin.INJECTED, text)]
    if orders := _MODE_ORDERS.match(text):
        return [(origin.INJECTED, orders[0]), *origin.split(text[orders.end() :])]
    return origin.split(text, before_prompt=before_prompt)


def _left_out_of_tail(event: Event) -> bool:
    return event.kind == "thinking" or (event.kind == "tool_result" and event.size > _TAIL_OUTPUT_CHARS)
