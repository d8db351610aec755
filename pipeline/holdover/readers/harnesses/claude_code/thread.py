"""Builds one session from Claude Code's records, in file order."""

import re
from typing import Any

from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.claude_code import calls, wrappers
from holdover.readers.harnesses.claude_code.records import (
    Attachment,
    Block,
    CompactMetadata,
    Message,
    Record,
    stream_metadata,
)
from holdover.readers.harnesses.claude_code.repeats import Repeats
from holdover.readers.harnesses.claude_code.tree import OTHER, PROMPT, TURN, Tree
from holdover.readers.model import SPAN_KINDS, Event, Round, Session

_LOST_SUMMARY = re.compile(rf'"isCompactSummary":\s*true|"(?:content|text)":\s*"{wrappers.SUMMARY_OPENING}')
_LOST_TAIL = re.compile(r'"(?:preservedSegment|preservedMessages|messagesSummarized)":')
_UUID = re.compile(r'"uuid":\s*"([\w-]+)"')
# An attachment of any other type is only a link.
_READ_ATTACHMENTS = ("queued_command", "hook_additional_context", "hook_success")
_NO_MESSAGE = Message()


class Thread:
    def __init__(self, session: Session) -> None:
        self.session = session
        session.actions = calls.ACTIONS
        self._tasks = calls.Tasks()
        self._arguments: dict[str | None, dict[str, Any]] = {}
        self.model: str | None = None
        self.last: Record | None = None
        self._tree = Tree()
        # Events from `_start` on, and those that the last round kept, are still in context.
        self._start = 0
        self._kept: list[Event] = []
        self._kept_uuids: set[str] = set()
        self._awaits_summary = False
        self._previous: str | None = None
        # The record that was added last, and so has no child yet.
        self._newest = ""
        self._jumped = False
        # An SDK fork gives records new uuids and notes the old ones, which are the history's real identity.
        self._origin: dict[str, str] = {}
        self._repeats = Repeats(session.events, self._tree)
        self._steps = self._repeats.steps
        self._replayed = self._repeats.first_of
        self._asides: set[str] = set()
        self._project: str | None = None
        # An unreadable boundary showed that something was kept.
        self._lost_tail = False

    def add(self, line: int, record: Record) -> None:
        uuid, parent, nodes = record.uuid, record.parent_uuid, self._tree.nodes
        if uuid is None:
            uuid, parent = self._repeats.name(record), self._previous
        elif record.type != "user" and record.type != "assistant" and _is_only_a_link(record):
            self.add_link(record, uuid)
            return
        if uuid in nodes:
            # A resume or a second /compact can write old history again.
            self._previous = uuid
            return
        if self._replayed:
            parent = self._replayed.get(parent or "", parent)
        if parent != self._previous:
            self._jumped = True
        key = uuid
        if record.forked_from and record.forked_from.message_uuid:
            key = self._origin[uuid] = record.forked_from.message_uuid

        role, kind = OTHER, record.type
        if self._awaits_summary and kind == "user" and not record.is_compact_summary and self._takes_summary():
            # The stream-json output has no flag on its summary.
            record.is_compact_summary = _text(record.message).startswith(wrappers.SUMMARY_OPENING)
        if record.is_compact_summary or record.subtype == "compact_boundary":
            if self._repeats.is_compaction_again(uuid, record, _text(record.message)):
                self._previous = self._replayed[uuid]
                return
            role, parent = TURN, self._compaction(line, record, key) or parent
        else:
            start = len(self.session.events)
            if kind == "assistant" or kind == "user":
                role = self._message(line, record, key)
            elif record.attachment and record.attachment.type in _READ_ATTACHMENTS:
                self._attachment(line, record, record.attachment, key)
            if self._repeats.is_record_again(uuid, parent, record.timestamp, start):
                self._previous = self._replayed[uuid]
                return
            if role != OTHER:
                self.last = record
                self._project = self._project or record.cwd

        if role == PROMPT:
            may_rewind = self._jumped and self._could_rewind_to(parent)
            self._tree.add_prompt(uuid, parent, may_rewind=may_rewind, may_restart=not self.session.rounds)
        nodes[uuid] = (parent, role, len(nodes))
        self._steps.append(None)
        self._previous = self._newest = uuid
        if role != OTHER:
            self._tree.leaf, self._jumped = uuid, False

    def add_step(self, line: int, record: Record) -> bool:
        """The short way for nine records in ten: one block of a reply or of a tool's result.

        It does just what `add` would do with these, and gives False for any other.
        """
        uuid, message, nodes = record.uuid, record.message, self._tree.nodes
        if (
            uuid is None
            or uuid in nodes
            or record.is_compact_summary
            or record.forked_from
            or message is None
            or type(blocks := message.content) is not list
            or len(blocks) != 1
            or type(block := blocks[0]) is not Block
        ):
            return False
        session, kind, model, time = self.session, block.type, self.model, record.timestamp
        start = len(session.events)
        if kind == "tool_result" and record.type == "user":
            output = block.content if type(block.content) is str else text_of(block.content)
            session.add(uuid, 0, line, time, "tool", "tool_result", output)
            self._answer(block, output)
        elif model != message.model or record.type != "assistant" or record.is_api_error_message:
            return False
        elif kind == "tool_use":
            self._call(uuid, 0, line, time, block, model)
        elif kind == "thinking" and not block.text:
            if block.thinking:
                session.add(uuid, 0, line, time, "assistant", "thinking", block.thinking, model)
        elif kind == "text" and not block.thinking and block.text and not block.text.isspace():
            session.add(uuid, 0, line, time, "assistant", "text", block.text, model)
        else:
            return False
        if record.parent_uuid == self._newest:
            nodes[uuid] = (self._newest, TURN, len(nodes))
            self._steps.append((uuid, time, start, len(session.events)))
        else:
            parent = self._replayed.get(record.parent_uuid or "", record.parent_uuid)
            if self._repeats.is_record_again(uuid, parent, time, start):
                self._jumped |= parent != self._previous
                self._previous = self._replayed[uuid]
                return True
            nodes[uuid] = (parent, TURN, len(nodes))
            self._steps.append(None)
            self._project = self._project or record.cwd
        self._newest = self._previous = self._tree.leaf = uuid
        self.last, self._jumped = record, False
        return True

    def add_link(self, record: Record, uuid: str) -> None:
        """A record that says nothing can still be a link in the parent chain. A third of all records are such."""
        parent, nodes = record.parent_uuid, self._tree.nodes
        if uuid not in nodes:
            parent = self._replayed.get(parent or "", parent)
            if parent != self._previous:
                self._jumped = True
            start = len(self.session.events)
            if parent != self._newest and self._repeats.is_record_again(uuid, parent, record.timestamp, start):
                uuid = self._replayed[uuid]
            else:
                nodes[uuid] = (parent, OTHER, len(nodes))
                self._steps.append((uuid, record.timestamp, start, start))
                self._newest = uuid
        self._previous = uuid

    def _could_rewind_to(self, parent: str | None) -> bool:
        if parent is None:
            # The very first prompt can be rewound too. In a log without parent links, nothing is.
            leaf = self._tree.leaf
            return leaf is not None and self._tree.nodes[leaf][0] is not None
        # The turn after a compaction may hang off the kept tail.
        return not (parent in self._kept_uuids and self._just_compacted())

    def _just_compacted(self) -> bool:
        return all(event.kind not in SPAN_KINDS for event in self.session.events[self._start : self._start + 50])

    def add_aside(self, line: int, record: Record) -> None:
        """Old versions log a subagent's turns inside the main log."""
        if record.type in ("user", "assistant") and record.uuid and record.uuid not in self._asides:
            self._asides.add(record.uuid)
            start, model = len(self.session.events), self.model
            self._message(line, record, record.uuid)
            self.model = model
            for event in self.session.events[start:]:
                event.aside = True
                if record.is_compact_summary:
                    event.speaker, event.kind = "harness", "injected"

    def _message(self, line: int, record: Record, key: str) -> int:
        """Add the events of a user or assistant record, and say what the record is to the conversation."""
        message, session, time = record.message or _NO_MESSAGE, self.session, record.timestamp
        blocks = [message.content] if isinstance(message.content, str) else message.content
        spoken = record.type == "assistant"
        role, model = (TURN, message.model) if spoken else (PROMPT, None)
        if spoken and (model == "<synthetic>" or record.is_api_error_message):
            model, spoken = None, False
        elif model:
            self.model = model
        for index, block in enumerate(blocks):
            if isinstance(block, str):
                block = Block("text", block)
            kind = block.type
            if kind == "tool_result":
                role = TURN
                output = block.content if type(block.content) is str else text_of(block.content)
                session.add(key, index, line, time, "tool", "tool_result", output)
                self._answer(block, output)
            elif kind == "tool_use" or kind == "server_tool_use":
                self._call(key, index, line, time, block, model)
            elif block.thinking:
                session.add(key, index, line, time, "assistant", "thinking", block.thinking, model)
            elif not block.text or block.text.isspace():
                continue
            elif spoken:
                session.add(key, index, line, time, "assistant", "text", block.text, model)
            elif record.type == "assistant" or record.is_meta or (record.origin and record.origin.kind != "human"):
                session.add(key, index, line, time, "harness", "injected", block.text)
            else:
                self._prompt(key, index, line, time, block.text)
        return role

    def _call(self, key: str, index: int, line: int, time: str | None, block: Block, model: str | None) -> None:
        call = self.session.add_call(key, index, line, time, block.name, block.input, model, block.id)
        if call.action == "plan" and isinstance(block.input, dict):
            self._arguments[block.id] = block.input
            self._tasks.called(call, block.input)

    def _answer(self, block: Block, output: str) -> None:
        call = self.session.answer(block.tool_use_id, output, bool(block.is_error))
        if call and call.action == "plan":
            self._tasks.answered(call, self._arguments.pop(block.tool_use_id, {}), output)

    def _prompt(self, key: str, index: int, line: int, time: str | None, text: str) -> None:
        for place, (kind, piece) in enumerate(wrappers.split_prompt(text), 1):
            if kind == "text":
                self.session.add(key, index, line, time, "user", kind, piece)
            else:
                self.session.add(key, index + (place << 32), line, time, "harness", kind, piece)

    def _attachment(self, line: int, record: Record, attachment: Attachment, key: str) -> None:
        if attachment.type == "queued_command":
            # A prompt that was typed while a tool ran.
            typed = not attachment.is_meta and (attachment.origin is None or attachment.origin.kind == "human")
            if typed and attachment.command_mode in (None, "prompt"):
                self._prompt(key, 0, line, record.timestamp, text_of(attachment.prompt))
        elif text := text_of(attachment.content):
            self.session.add(key, 0, line, record.timestamp, "harness", "injected", text)

    def _compaction(self, line: int, record: Record, key: str) -> str | None:
        """Take a boundary or a summary. Gives the record that a new round follows."""
        session, follows = self.session, None
        text = _text(record.message) if record.is_compact_summary else ""
        if not record.is_compact_summary or not self._takes_summary():
            # Old versions write no boundary. In newer ones it is the summary's parent, even if its line was lost.
            lost = record.is_compact_summary and record.parent_uuid not in self._tree.nodes
            follows = self._tree.leaf
            self._cut(line, (record.parent_uuid if lost else None) or key, record)
            if record.is_compact_summary and (self._lost_tail or wrappers.mentions_kept_tail(text)):
                self._unclear()
            self._lost_tail = False
        self._awaits_summary = not record.is_compact_summary
        if record.summarize_metadata and not self._kept_uuids:
            self._unclear()
        if summary := wrappers.unwrap_summary(text):
            session.add(key, 0, line, record.timestamp, "harness", "summary", summary)
        self.last = self.last or record
        return follows

    def _takes_summary(self) -> bool:
        return self._awaits_summary and all(
            event.speaker != "assistant" or event.aside or event.key in self._kept_uuids
            for event in self.session.events[self._start :]
        )

    def _cut(self, line: int, key: str, record: Record) -> None:
        session, metadata = self.session, record.compact_metadata or stream_metadata(record)
        in_context = self.finish()
        kept = self._preserved(metadata)
        round_ = Round(
            key=key,
            line=line,
            timestamp=record.timestamp,
            harness_version=record.version,
            model=self.model,
            trigger=metadata.trigger,
            project=self.project(record),
            tokens_before=metadata.pre_tokens,
        )
        self._kept_uuids = kept or set()
        dropped = [event for event in in_context if event.key not in self._kept_uuids]
        # A fork starts at its parent's last boundary, with or without the tail that was kept.
        starts_here = not session.rounds and not any(e.kind in SPAN_KINDS and not e.aside for e in dropped)
        self._kept = [event for event in in_context if event.key in self._kept_uuids]
        self._start, nodes = len(session.events), self._tree.nodes
        self._tree.floor = min((nodes[uuid][2] for uuid in self._kept_uuids if uuid in nodes), default=len(nodes))
        session.cut(round_, dropped)
        if starts_here:
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif kept is None or (metadata.messages_summarized is not None and not kept):
            self._unclear()

    def _preserved(self, metadata: CompactMetadata) -> set[str] | None:
        """The keys of the records that were kept word for word, or None if that cannot be worked out."""
        if metadata.preserved_messages and metadata.preserved_messages.uuids:
            uuids = set(metadata.preserved_messages.uuids)
        elif segment := metadata.preserved_segment:
            ends = (segment.head_uuid, segment.tail_uuid)
            renamed = {old: new for new, old in self._origin.items() if old in ends}
            found = self._tree.segment(*(renamed.get(end or "") or self._replayed.get(end or "", end) for end in ends))
            if found is None:
                return None
            uuids = found
        else:
            return set()
        return uuids | {self._origin.get(uuid) or self._replayed.get(uuid, uuid) for uuid in uuids}

    def _unclear(self) -> None:
        """Part of the context was summarised, and the log does not say which."""
        round_ = self.session.rounds[-1]
        round_.unknown_reason = round_.unknown_reason or "span_unclear"

    def lost(self, line: int, fragment: str) -> None:
        """If an unreadable line was a summary with no boundary, its span must not fall to the next round."""
        self._lost_tail = self._lost_tail or bool(_LOST_TAIL.search(fragment))
        if _LOST_SUMMARY.search(fragment) and '"tool_result"' not in fragment:
            uuid = _UUID.search(fragment)
            if not self._takes_summary() and not (uuid and uuid[1] in self._tree.nodes):
                after = self.last or Record()
                self._cut(line, uuid[1] if uuid else f"after {after.uuid}", after)
                self._awaits_summary = True

    def project(self, record: Record) -> str | None:
        """A record's `cwd` follows the agent's shell into the project's own subfolders."""
        start, cwd = self._project, record.cwd
        return start if start and (not cwd or cwd.startswith((f"{start}/", f"{start}\\"))) else cwd

    def finish(self) -> list[Event]:
        """Set rewound branches aside, and give the events that are still in context."""
        in_context = self._kept + self.session.events[self._start :]
        if rewound := self._tree.take_rewound():
            keys = {self._origin.get(uuid, uuid) for uuid in rewound}
            for event in in_context:
                event.aside = event.aside or (event.key in keys and event.kind != "summary")
        return in_context


def _is_only_a_link(record: Record) -> bool:
    """Whether a system record or an attachment has nothing that is read."""
    kind = record.attachment.type if record.attachment else None
    compaction = record.is_compact_summary or record.subtype == "compact_boundary"
    return not (compaction or record.forked_from or kind in _READ_ATTACHMENTS)


def _text(message: Message | None) -> str:
    content = (message or _NO_MESSAGE).content
    if isinstance(content, str):
        return content
    return "\n".join(block if isinstance(block, str) else block.text for block in content)
