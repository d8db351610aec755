"""Builds one session from Claude Code's records, in file order."""

import re

from holdover.readers.harnesses.claude_code import wrappers
from holdover.readers.harnesses.claude_code.blocks import Blocks
from holdover.readers.harnesses.claude_code.records import Block, Record, stream_metadata
from holdover.readers.harnesses.claude_code.repeats import Dropped, Repeats
from holdover.readers.harnesses.claude_code.tree import OTHER, PROMPT, TURN, Tree
from holdover.readers.harnesses.claude_code.window import Window
from holdover.readers.model import Round, Session

_LOST_SUMMARY = re.compile(rf'"isCompactSummary":\s*true|"(?:content|text)":\s*"{wrappers.SUMMARY_OPENING}')
_LOST_TAIL = re.compile(r'"(?:preservedSegment|preservedMessages|messagesSummarized)":')
_UUID = re.compile(r'"uuid":\s*"([\w-]+)"')
# An attachment of any other type is only a link.
_READ_ATTACHMENTS = ("queued_command", "hook_additional_context", "hook_success", "async_hook_response", "plugin_note")


class Thread:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.last: Record | None = None
        self._tree = Tree()
        self._repeats = Repeats(session.events, self._tree)
        self._steps = self._repeats.steps
        self._replayed = self._repeats.first_of
        self.blocks = Blocks(session)
        self.window = Window(session, self._tree, self._replayed)
        self._awaits_summary = False
        self._previous: str | None = None
        # The record that was added last, and so has no child yet.
        self._newest = ""
        self._jumped = False
        self._asides: set[str] = set()
        self._project: str | None = None
        # An unreadable boundary showed that something was kept.
        self._lost_tail = False
        # What the last round dropped, until the next reply. A plugin can have some of it logged again.
        self._just_dropped: Dropped | None = None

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
        if record.copy_of:
            parent = self._previous
        if parent != self._previous:
            self._jumped = True
        key, origin = uuid, self.window.origin
        if original := record.copy_of or (record.forked_from and record.forked_from.message_uuid):
            self.window.note_copy(uuid, key := origin.get(original, original))

        if self._awaits_summary and record.type == "user" and not record.is_compact_summary and self._takes_summary():
            # The stream-json output has no flag on its summary.
            record.is_compact_summary = wrappers.opens_a_summary(record.text)
        if record.is_compact_summary or record.subtype == "compact_boundary":
            if self._repeats.is_compaction_again(uuid, record, record.text):
                self._previous = self._replayed[uuid]
                return
            role, parent = TURN, self._compaction(line, record, key) or parent
        elif (role := self._content(line, record, uuid, key, parent)) < 0:
            self._previous = self._replayed[uuid]
            return

        if role == PROMPT:
            may_rewind = self._jumped and self._could_rewind_to(parent)
            self._tree.add_prompt(uuid, parent, may_rewind=may_rewind, may_restart=not self.session.rounds)
        nodes[uuid] = (parent, role, len(nodes))
        self._steps.append(None)
        self._previous = self._newest = uuid
        if role != OTHER:
            self._tree.leaf, self._jumped = uuid, False

    def _content(self, line: int, record: Record, uuid: str, key: str, parent: str | None) -> int:
        """Add a record's events, and say what it is to the conversation, or -1 if it is only a repeat."""
        role, start = OTHER, len(self.session.events)
        if taken_back := record.supersedes or record.retracted:
            self.window.take_back(taken_back)
        if record.type == "assistant" or record.type == "user":
            role = self._message(line, record, key)
        elif record.attachment and record.attachment.type in _READ_ATTACHMENTS:
            self.blocks.attachment(key, line, record.timestamp, record.attachment)
        elif record.microcompact_metadata:
            self.blocks.clear_results(record.microcompact_metadata.compacted_tool_ids)
        if self._repeats.is_record_again(uuid, parent, record.timestamp, start):
            return -1
        if role != OTHER:
            self.last, self._project = record, self._project or record.cwd
            if (self._just_dropped or record.copy_of) and self._is_kept_copy(record, uuid, start):
                return TURN
        if role == PROMPT:
            self.window.note_prompt(uuid, start)
        return role

    def _is_kept_copy(self, record: Record, uuid: str, start: int) -> bool:
        """Whether the events from `start` on were logged before, in which case the first ones count as kept."""
        events, window, dropped = self.session.events, self.window, self._just_dropped or Dropped([])
        if record.copy_of:
            twins = dropped.having("key", window.origin[uuid])
        else:
            digests = {event.digest for event in events[start:]}
            twins = [event for event in dropped.having("timestamp", record.timestamp or "") if event.digest in digests]
        if twins:
            window.note_copy(uuid, twins[0].key)
            window.keep([event for event in twins if event.key not in window.kept_keys])
        elif record.copy_of not in self._tree.nodes:
            if record.type == "assistant" and not record.copy_of:
                self._just_dropped = None
            return False
        del events[start:]
        return True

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
            or record.copy_of
            or record.supersedes
            or self._just_dropped
            or message is None
            or type(blocks := message.content) is not list
            or len(blocks) != 1
            or type(block := blocks[0]) is not Block
            or (message.context_management and message.context_management.applied_edits)
        ):
            return False
        session, kind, model, time = self.session, block.type, self.blocks.model, record.timestamp
        start = len(session.events)
        if kind == "tool_result" and record.type == "user":
            self.blocks.result(uuid, 0, line, record, block)
        elif model != message.model or record.type != "assistant" or record.is_api_error_message:
            return False
        elif kind == "tool_use":
            self.blocks.call(uuid, 0, line, time, block, model)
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
        return not (parent in self.window.kept_keys and self.window.is_just_after_a_cut())

    def add_aside(self, line: int, record: Record) -> None:
        """Old versions log a subagent's turns inside the main log."""
        if record.type in ("user", "assistant") and record.uuid and record.uuid not in self._asides:
            self._asides.add(record.uuid)
            start, model = len(self.session.events), self.blocks.model
            for index, block in enumerate(record.blocks):
                self.blocks.add(record.uuid, index, line, record, block, more=False)
            self.blocks.model = model
            for event in self.session.events[start:]:
                event.aside = True
                if record.is_compact_summary:
                    event.speaker, event.kind = "harness", "injected"

    def deliver_queued(self) -> None:
        leaf = self._tree.leaf or self._previous or ""
        self.blocks.deliver(self.window.origin.get(leaf, leaf))

    def _message(self, line: int, record: Record, key: str) -> int:
        """Add the events of a user or assistant record, and say what the record is to the conversation."""
        blocks, edits = record.blocks, record.message and record.message.context_management
        for edit in edits.applied_edits if edits else ():
            self.window.clear_oldest_results(edit.cleared_tool_uses)
        role, last_text = TURN, -1
        if record.type == "user" and all(block.type != "tool_result" for block in blocks):
            role = PROMPT
            if len(blocks) > 1:
                last_text = max((at for at, block in enumerate(blocks) if wrappers.is_typed(block.text)), default=-1)
        for index, block in enumerate(blocks):
            if block.type != "compaction":
                self.blocks.add(key, index, line, record, block, more=index < last_text)
            elif isinstance(block.content, str):
                # The API's own compaction. With no content it failed, and changed nothing.
                self._server_compaction(line, record, key, index, block.content)
        return role

    def _server_compaction(self, line: int, record: Record, key: str, index: int, summary: str) -> None:
        if not self._repeats.is_compaction_again(f"{key}|{index}", record, summary):
            self._cut(line, f"{key}|{index}", record)
            round_ = self.session.rounds[-1]
            round_.trigger, round_.summariser_model = "auto", record.message.model if record.message else None
            round_.left_nothing, self._awaits_summary = not summary.strip(), False
            self.session.add(key, index, line, record.timestamp, "harness", "summary", summary)

    def _compaction(self, line: int, record: Record, key: str) -> str | None:
        """Take a boundary or a summary. Gives the record that a new round follows."""
        session, follows = self.session, None
        text = record.text if record.is_compact_summary else ""
        if not record.is_compact_summary or not self._takes_summary():
            # Old versions write no boundary. In newer ones it is the summary's parent, even if its line was lost.
            lost = record.is_compact_summary and record.parent_uuid not in self._tree.nodes
            follows = self._tree.leaf
            self._cut(line, (record.parent_uuid if lost else None) or key, record)
            if record.is_compact_summary and (self._lost_tail or wrappers.mentions_kept_tail(text)):
                self._unclear()
            self._lost_tail = False
        self._awaits_summary = not record.is_compact_summary
        if record.summarize_metadata and not self.window.kept_keys:
            self._unclear()
        if (summary := wrappers.unwrap_summary(text)).strip():
            session.add(key, 0, line, record.timestamp, "harness", "summary", summary)
        elif record.is_compact_summary and record.message and record.message.content is not None:
            session.rounds[-1].left_nothing = True
        self.last = self.last or record
        return follows

    def _takes_summary(self) -> bool:
        return self._awaits_summary and self.window.has_no_new_reply()

    def _cut(self, line: int, key: str, record: Record) -> None:
        metadata = record.compact_metadata or stream_metadata(record)
        round_ = Round(
            key=key,
            line=line,
            timestamp=record.timestamp,
            harness_version=record.version,
            model=self.blocks.model,
            trigger=metadata.trigger,
            project=self.project(record),
            tokens_before=metadata.pre_tokens,
        )
        dropped = self.window.cut(round_, metadata)
        self._just_dropped = Dropped(dropped) if dropped and not self.window.kept_keys else None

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


def _is_only_a_link(record: Record) -> bool:
    """Whether a system record or an attachment has nothing that is read."""
    kind = record.attachment.type if record.attachment else None
    compaction = record.is_compact_summary or record.subtype == "compact_boundary" or record.microcompact_metadata
    return not (compaction or record.forked_from or record.retracted or kind in _READ_ATTACHMENTS)
