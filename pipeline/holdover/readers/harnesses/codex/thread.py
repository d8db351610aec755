"""Builds one session from a Codex rollout, in file order."""

import re
from typing import Any

from holdover.readers import origin
from holdover.readers.decoding.log import Log, text_of
from holdover.readers.harnesses.codex import wrappers
from holdover.readers.harnesses.codex.calls import Calls, decoded
from holdover.readers.harnesses.codex.context import Context, Item, Kept
from holdover.readers.harnesses.codex.records import BOOKKEEPING_TYPES, Line, Payload, texts
from holdover.readers.model import Round
from holdover.readers.recorder import Recorder, moment, starts_at_boundary, string_in

_LOST_COMPACTION = re.compile(r'"type"\s*:\s*"compacted"|"replacement_history"\s*:')
_SEALED = ("compaction", "compaction_summary", "context_compaction")
_QUIET_ITEMS = frozenset({"ghost_snapshot", "other", *_SEALED})
_ENDS = ("exec_command_end", "patch_apply_end", "CommandExecution", "FileChange")


class Thread:
    def __init__(self, log: Log, name: str) -> None:
        self.session = log.session(name)
        self._log = log
        self._recorder = Recorder(self.session)
        self._calls = Calls(self._recorder)
        self._context = Context(self._recorder)
        # A fork's copy has new times and mostly no ids. It keeps the first thread's id and the turns' ids.
        self._root = ""
        self._turn_id: str | None = None
        self._prompted_turn: str | None = None
        self._scope = ""
        self._model: str | None = None
        self._cwd: str | None = None
        self._tokens: int | None = None
        self._lost_line: int | None = None
        self._just_compacted = False
        # The events that came from earlier files, and whether those held all that this one goes on from.
        self._inherited, self._has_base = 0, False
        self._lacks_history = False
        # Codex itself wrote every prompt, as for the reviewer of approvals.
        self._internal = False
        self._options: dict[str, list[str]] = {}

    def add(self, line: int, record: Line) -> None:
        if record.type == "event_msg":
            self._notice(record)
        elif record.type == "response_item":
            self._item(line, record)
        elif record.type == "turn_context":
            self._model, self._cwd = record.payload.model or self._model, record.payload.cwd or self._cwd
            self.session.project = self._cwd
        elif record.type == "session_meta":
            self._header(record.payload)
        elif record.type == "compacted":
            self._compaction(line, record)
        elif record.type not in BOOKKEEPING_TYPES:
            self._log.unknown(record.type)

    def identify(self, meta: Payload) -> None:
        session, base = self.session, meta.history_base
        if not meta.id:
            return
        session.session_id, session.project = meta.id, meta.cwd
        kind = meta.source.get("subagent") or meta.source.get("internal") if isinstance(meta.source, dict) else None
        spawn = kind.get("thread_spawn") if isinstance(kind, dict) else None
        session.subagent = bool(kind) or meta.thread_source in ("subagent", "guardian_review")
        self._internal = (bool(kind) and not spawn) or meta.thread_source == "guardian_review"
        if session.subagent:
            named = spawn.get("parent_thread_id") if isinstance(spawn, dict) else None
            session.parent = text_of(named) or meta.parent_thread_id or meta.forked_from_id
        # A reverted thread goes on in a further file, under the same id.
        if base and (not meta.forked_from_id or base.thread_id == meta.id):
            session.session_id += f":from-{base.end_ordinal_exclusive}"

    def next_file(self, *, inherited: bool) -> None:
        self._inherited, self._has_base, self._turn_id = len(self.session.events), inherited, None

    def _header(self, meta: Payload) -> None:
        session, base = self.session, meta.history_base
        opening = len(session.events) == self._inherited
        if opening:
            # A fork's header is followed by those of its ancestors.
            self._root = self._scope = (None if base else meta.forked_from_id) or meta.id or ""
            if base and not self._has_base:
                self._lacks_history = session.beginning_missing = True
        if not session.version or not opening or base or meta.id == session.session_id:
            session.version, self._cwd = meta.cli_version or session.version, meta.cwd or self._cwd

    def _notice(self, record: Line) -> None:
        """Most `event_msg` lines echo other lines. These few say something new."""
        payload, item = record.payload, record.payload.item
        kind = item.type if item else payload.type
        if kind == "token_count":
            if payload.info and payload.info.last_token_usage:
                self._tokens = payload.info.last_token_usage.total_tokens
        elif kind in _ENDS:
            ended = item or payload
            failed = bool(payload.exit_code) or ended.status in ("failed", "declined")
            paths = list(ended.changes) if isinstance(ended.changes, dict) else []
            self._calls.ended(text_of(item.id) if item else payload.call_id, paths, failed=failed)
        elif kind == "task_started":
            self._turn_id = payload.turn_id
            self._scope = f"{self._history(record.timestamp)}|{payload.turn_id}"
        elif kind == "thread_rolled_back" and payload.num_turns > 0:
            self._context.roll_back(payload.num_turns)
        elif kind in ("context_compacted", "ContextCompaction") and self._lost_line and not self._just_compacted:
            self._lost_round(self._lost_line, record.timestamp, None)

    def _history(self, time: str | None) -> str:
        if not self._root:
            self._root = self._scope = f"unnamed-{re.sub(r'[^0-9]', '', moment(time))}"
            self.session.beginning_missing = True
        return self._root

    def _item(self, line: int, record: Line) -> None:
        payload, recorder, place = record.payload, self._recorder, len(self.session.events)
        self._history(record.timestamp)
        role, content = _identity(payload)
        if role == "user" and content:
            self._context.begin_turn()
            if not self._turn_id:
                self._scope = recorder.unique(self._root, content)
        events = recorder.begin(self._scope, line, record.timestamp, self._model)
        if record.metadata and record.metadata.compaction_output:
            recorder.add("harness", "injected", content)
        elif payload.type == "message":
            if role == "user" and not self._internal:
                self._prompt(payload)
            else:
                speaker, kind = ("assistant", "text") if role == "assistant" else ("harness", "injected")
                for text in texts(payload.content):
                    recorder.add(speaker, kind, text)
        elif payload.type == "reasoning":
            recorder.add("assistant", "thinking", content)
        elif payload.type.endswith("_call"):
            self._calls.call(payload)
            if payload.name == "request_user_input_async":
                self._options |= origin.options_by_question(decoded(payload.arguments))
        elif payload.type.endswith("_output"):
            self._calls.result(payload)
        elif payload.type == "agent_message":
            recorder.add("harness", "injected", "\n".join(texts(payload.content)))
        elif payload.type not in _QUIET_ITEMS:
            self._log.unknown(f"response_item/{payload.type}")
        if events:
            self._context.items.append(Item(role, content, events, place))
            if events[-1].kind != "injected":
                self._lost_line, self._just_compacted = None, False

    def _prompt(self, message: Payload) -> None:
        # The marks count the parts that are images too.
        listed = [message.content] if isinstance(message.content, str) else message.content or []
        parts = [(part if isinstance(part, str) else part.text) or "" for part in listed]
        via = "queue" if self._turn_id and self._turn_id == self._prompted_turn else None
        last = max((at for at, text in enumerate(parts) if len(parts) > 1 and wrappers.typed(text)), default=0)
        for at, text in enumerate(parts):
            marked = message.marks.is_the_users(at) if message.marks else None
            if (reply := wrappers.REPLY.fullmatch(text)) and (answers := self._answers(decoded(reply[1]))):
                self._recorder.all_said(answers)
            elif marked is False:
                self._recorder.add("harness", "injected", text)
            else:
                pieces = wrappers.split_prompt(text, marked=bool(marked), before_prompt=at < last)
                self._recorder.pieces(pieces, via)
                if any(kind == origin.TYPED for kind, _ in pieces):
                    self._prompted_turn = self._turn_id

    def _answers(self, replies: Any) -> list[origin.Said]:
        """The answers to questions that the agent asked without waiting."""
        listed = [reply for reply in (replies if isinstance(replies, list) else [replies]) if isinstance(reply, dict)]
        asked = ((text_of(reply.get("question")), reply.get("answer")) for reply in listed)
        return [origin.answer(text or None, answer, self._options.get(text, ())) for text, answer in asked if answer]

    def _compaction(self, line: int, record: Line) -> None:
        payload, history, items = record.payload, record.payload.replacement_history, self._context.items
        message = payload.message or ""
        summary = wrappers.unwrap_summary(message)
        if summary and items and (items[-1].role, items[-1].content) == ("assistant", summary):
            # The summariser's reply is logged as a message first.
            for event in items.pop().events:
                event.speaker, event.kind, event.model = "harness", "injected", None
        identity = [payload.window_id] if isinstance(payload.window_id, str) else [self._scope, message]
        if len(identity) > 1:
            identity += [item.encrypted_content or _identity(item)[1] for item in history or ()]
        kept = self._context.prompts_kept() if history is None else Kept(map(_identity, history))
        round_ = self._cut(line, record.timestamp, identity, kept)
        if usage := payload.latest_token_usage_record:
            round_.summariser_model = usage.model
        if not message.strip() and not _is_a_reset(payload):
            round_.unknown_reason = round_.unknown_reason or "summary_unreadable"
        round_.left_nothing = not summary.strip()
        self._recorder.begin(round_.key, line, record.timestamp)
        self._recorder.add("harness", "summary", summary)

    def _cut(self, line: int, time: str | None, identity: list[str], kept: Kept) -> Round:
        round_ = Round(
            key=self._recorder.unique(self._history(time), *identity),
            line=line,
            timestamp=time,
            harness_version=self.session.version,
            model=self._model,
            project=self._cwd,
            tokens_before=self._tokens,
        )
        if self._lacks_history or starts_at_boundary(self.session):
            round_.unknown_reason, self.session.beginning_missing = "earlier_history_missing", True
        self.session.cut(round_, self._context.cut(kept))
        self._just_compacted, self._lacks_history = True, False
        return round_

    def lost(self, line: int, fragment: str) -> None:
        self._lost_line = line
        if _LOST_COMPACTION.search(fragment):
            # One record can break into several pieces.
            if not (self._just_compacted and not self._has_summary()):
                self._lost_round(line, string_in(fragment, "timestamp"), string_in(fragment, "window_id"))
        elif not self._root and '"session_meta"' in fragment and (thread_id := string_in(fragment, "id")):
            meta = Payload(id=thread_id, forked_from_id=string_in(fragment, "forked_from_id"))
            self.identify(meta)
            self._header(meta)

    def _has_summary(self) -> bool:
        return self.session.rounds[-1].unknown_reason != "summary_missing"

    def _lost_round(self, line: int, time: str | None, window_id: str | None) -> None:
        round_ = self._cut(line, time, [window_id or self._scope], self._context.prompts_kept())
        round_.unknown_reason = round_.unknown_reason or "summary_missing"

    def finish(self) -> None:
        self.session.session_id = self.session.session_id or self._root


def _is_a_reset(compacted: Payload) -> bool:
    """A new window on a token budget has no summary, and keeps nothing that was said.

    An encrypted summary always comes with kept prompts, which still show it where a log's publisher took it out.
    """
    history = compacted.replacement_history
    if compacted.message is None or history is None:
        return False
    said = (role in ("user", "assistant") and content for role, content in map(_identity, history))
    return not any(said) and not any(item.type in _SEALED for item in history)


def _identity(item: Payload) -> tuple[str, str]:
    if item.type == "reasoning":
        return item.type, "\n".join(texts(item.content) or texts(item.summary))
    if item.type != "message":
        return item.type, item.call_id or ""
    parts = texts(item.content)
    if item.role == "user":
        # A kept prompt can be rebuilt from its text parts, less those that stand for images.
        parts = [typed for part in parts if (typed := wrappers.typed(part))]
    return item.role, "\n".join(parts)
