"""Builds one session from a Codex rollout, in file order."""

import re
from collections import Counter
from typing import Any, NamedTuple

import msgspec

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.harnesses.codex import wrappers
from holdover.readers.harnesses.codex.records import Line, Payload, texts
from holdover.readers.model import Event, Round
from holdover.readers.recorder import Recorder, moment, set_aside, starts_at_boundary, string_in

# Codex keeps this much of the user's messages, and takes four bytes for a token.
_KEPT_TOKENS = 20_000
_LOST_COMPACTION = re.compile(r'"type"\s*:\s*"compacted"|"replacement_history"\s*:')
_QUIET_ITEMS = frozenset({"ghost_snapshot", "compaction", "compaction_summary", "context_compaction", "other"})


class _Item(NamedTuple):
    """Something in context. `replacement_history` repeats an item with this role and content if it is kept."""

    role: str
    content: str
    events: list[Event]


class Thread:
    def __init__(self, log: Log, name: str) -> None:
        self.session = log.session(name)
        self._log = log
        self._recorder = Recorder(self.session)
        self._context: list[_Item] = []
        self._prompts: list[int] = []
        # A fork's copy has new times and mostly no ids. It keeps the first thread's id and the turns' ids.
        self._root = ""
        self._turn_id: str | None = None
        self._scope = ""
        self._model: str | None = None
        self._version: str | None = None
        self._cwd: str | None = None
        self._tokens: int | None = None
        self._lost_line: int | None = None
        self._just_compacted = False

    def header(self, meta: Payload) -> None:
        session, base = self.session, meta.history_base
        if not session.session_id and meta.id:
            session.session_id, session.project = meta.id, meta.cwd
            session.subagent = isinstance(meta.source, dict) and "subagent" in meta.source
            # A reverted thread goes on in a further file, under the same id.
            if base and (not meta.forked_from_id or base.thread_id == meta.id):
                session.session_id += f":from-{base.end_ordinal_exclusive}"
        if not session.events:
            # A fork's header is followed by those of its ancestors.
            self._root = self._scope = (None if base else meta.forked_from_id) or meta.id or ""
            session.beginning_missing = base is not None
        if not self._version or session.events or meta.id == session.session_id:
            self._version, self._cwd = meta.cli_version or self._version, meta.cwd or self._cwd

    def settings(self, context: Payload) -> None:
        self._model, self._cwd = context.model or self._model, context.cwd or self._cwd
        self.session.project = self._cwd

    def notice(self, record: Line) -> None:
        """Most `event_msg` lines echo other lines. These few say something new."""
        payload = record.payload
        kind = payload.item.type if payload.item else payload.type
        if kind == "token_count":
            if payload.info and payload.info.last_token_usage:
                self._tokens = payload.info.last_token_usage.total_tokens
        elif kind == "task_started":
            self._turn_id = payload.turn_id
            self._scope = f"{self._history(record.timestamp)}|{payload.turn_id}"
        elif kind == "thread_rolled_back" and payload.num_turns > 0 and self._prompts:
            start = self._prompts[-payload.num_turns :][0]
            del self._prompts[-payload.num_turns :]
            set_aside(self.session.events[start:])
            self._context = [item for item in self._context if not any(event.aside for event in item.events)]
        elif kind in ("context_compacted", "ContextCompaction") and self._lost_line and not self._just_compacted:
            self._lost_round(self._lost_line, record.timestamp, None)

    def _history(self, time: str | None) -> str:
        if not self._root:
            self._root = self._scope = f"unnamed-{re.sub(r'[^0-9]', '', moment(time))}"
            self.session.beginning_missing = True
        return self._root

    def item(self, line: int, record: Line) -> None:
        payload, recorder = record.payload, self._recorder
        self._history(record.timestamp)
        role, content = _identity(payload)
        if role == "user" and content:
            self._prompts.append(len(self.session.events))
            if not self._turn_id:
                self._scope = recorder.unique(self._root, content)
        events = recorder.begin(self._scope, line, record.timestamp, self._model)
        if record.metadata and record.metadata.compaction_output:
            recorder.add("harness", "injected", content)
        elif payload.type == "message":
            for text in texts(payload.content):
                if role == "assistant":
                    recorder.add("assistant", "text", text)
                else:
                    recorder.prompt(*(wrappers.split_prompt(text) if role == "user" else (text, "")))
        elif payload.type == "reasoning":
            recorder.add("assistant", "thinking", content)
        elif payload.type.endswith("_call"):
            recorder.call(payload.name or payload.type.removesuffix("_call"), _arguments(payload))
        elif payload.type.endswith("_output"):
            output = payload.output
            recorder.add("tool", "tool_result", text_of(output.get("content") if isinstance(output, dict) else output))
        elif payload.type == "agent_message":
            recorder.add("harness", "injected", "\n".join(texts(payload.content)))
        elif payload.type not in _QUIET_ITEMS:
            self._log.unknown(f"response_item/{payload.type}")
        if events:
            self._context.append(_Item(role, content, events))
            if events[-1].kind != "injected":
                self._lost_line, self._just_compacted = None, False

    def compaction(self, line: int, record: Line) -> None:
        payload, history = record.payload, record.payload.replacement_history
        message = payload.message or ""
        summary = wrappers.unwrap_summary(message)
        if summary and self._context and self._context[-1][:2] == ("assistant", summary):
            # The summariser's reply is logged as a message first.
            for event in self._context.pop().events:
                event.speaker, event.kind, event.model = "harness", "injected", None
        identity = [payload.window_id] if isinstance(payload.window_id, str) else [self._scope, message]
        if len(identity) > 1:
            identity += [item.encrypted_content or _identity(item)[1] for item in history or ()]
        kept = self._prompts_kept() if history is None else Counter(map(_identity, history))
        round_ = self._cut(line, record.timestamp, identity, kept)
        if usage := payload.latest_token_usage_record:
            round_.summariser_model = usage.model
        if not message.strip():
            round_.unknown_reason = "summary_unreadable"
        self._recorder.begin(round_.key, line, record.timestamp)
        self._recorder.add("harness", "summary", summary)

    def _cut(self, line: int, time: str | None, identity: list[str], kept: Counter[tuple[str, str]]) -> Round:
        round_ = Round(
            key=self._recorder.unique(self._history(time), *identity),
            line=line,
            timestamp=time,
            harness_version=self._version,
            model=self._model,
            project=self._cwd,
            tokens_before=self._tokens,
        )
        if starts_at_boundary(self.session):
            round_.unknown_reason, self.session.beginning_missing = "earlier_history_missing", True
        items, self._context, dropped = self._context, [], []
        # Where the same words were said twice, it is the later ones that stay.
        for item in reversed(items):
            if kept[item[:2]] > 0:
                kept[item[:2]] -= 1
                self._context.append(item)
            else:
                dropped += item.events
        self._context.reverse()
        self.session.cut(round_, dropped)
        self._just_compacted = True
        return round_

    def _prompts_kept(self) -> Counter[tuple[str, str]]:
        """Codex's own rule, for a compaction that does not list what it kept."""
        kept: Counter[tuple[str, str]] = Counter()
        tokens = 0
        for item in reversed(self._context):
            if item.role == "user":
                tokens += (len(item.content.encode()) + 3) // 4
                if tokens > _KEPT_TOKENS:
                    break
                kept[item[:2]] += 1
        return kept

    def lost(self, line: int, fragment: str) -> None:
        self._lost_line = line
        if _LOST_COMPACTION.search(fragment):
            # One record can break into several pieces.
            if not (self._just_compacted and not self._has_summary()):
                self._lost_round(line, string_in(fragment, "timestamp"), string_in(fragment, "window_id"))
        elif not self._root and '"session_meta"' in fragment and (thread_id := string_in(fragment, "id")):
            self.header(Payload(id=thread_id, forked_from_id=string_in(fragment, "forked_from_id")))

    def _has_summary(self) -> bool:
        return self.session.rounds[-1].unknown_reason != "summary_missing"

    def _lost_round(self, line: int, time: str | None, window_id: str | None) -> None:
        round_ = self._cut(line, time, [window_id or self._scope], self._prompts_kept())
        round_.unknown_reason = round_.unknown_reason or "summary_missing"

    def finish(self) -> None:
        self.session.session_id = self.session.session_id or self._root


def _identity(item: Payload) -> tuple[str, str]:
    if item.type == "reasoning":
        return item.type, "\n".join(texts(item.content) or texts(item.summary))
    if item.type != "message":
        return item.type, item.call_id or ""
    parts = texts(item.content)
    if item.role == "user":
        # A kept prompt can be rebuilt from its text parts, less those that stand for images.
        parts = [typed for part in parts if (typed := wrappers.split_prompt(part)[1])]
    return item.role, "\n".join(parts)


def _arguments(call: Payload) -> Any:
    if isinstance(call.arguments, str):
        try:
            return msgspec.json.decode(call.arguments)
        except (ValueError, RecursionError):
            return call.arguments
    return call.arguments or call.input or call.action
