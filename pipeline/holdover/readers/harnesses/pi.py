"""Pi: a JSON Lines file a session. From format 2 on, its entries form a tree."""

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import UNSET, Struct, UnsetType

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import Recorder, moment, set_aside, split_wrapped, starts_at_boundary, string_in, unnamed
from holdover.readers.tools import open_tasks

NAME = "pi"
PATTERNS: tuple[str, ...] = ("**/*.jsonl", "**/*.jsonl.gz", "**/*.jsonl.zst")

_ACTIONS = {"read": "read", "edit": "edit", "write": "edit", "bash": "run", "powershell": "run", "todo": "plan"}
_IN_CONTEXT = frozenset({"message", "custom_message", "branch_summary"})
_READ_TYPES = _IN_CONTEXT | {"session", "compaction", "context_edit", "model_change"}
_BOOKKEEPING_TYPES = frozenset({"custom", "usage", "thinking_level_change", "label", "session_info"})
_LOST_COMPACTION = re.compile(r'"type"\s*:\s*"compaction"|"firstKeptEntry(?:Id|Index)"\s*:')
# Pi expands /skill:name and @file into the prompt.
_EXPANSION = re.compile(r'\s*<(skill|file) name="[^"\n]*"[^<>\n]*>')


class _Block(Struct, gc=False):
    type: str = ""
    id: str | None = None
    text: str = ""
    thinking: str = ""
    name: str = ""
    arguments: Any = None


class _Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[_Block | str] = ""
    model: str | None = None
    output: str = ""
    tool_call_id: str | None = None
    is_error: bool = False
    details: Any = None
    summary: str = ""


class _Entry(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | UnsetType | None = UNSET
    timestamp: str | None = None
    message: _Message | None = None
    cwd: str | None = None
    model_id: str | None = None
    content: Any = None
    summary: str = ""
    first_kept_entry_id: str | None = None
    first_kept_entry_index: int | None = None
    retained_tail: list[Any] | None = None
    tokens_before: int | None = None
    from_hook: bool = False
    details: Any = None
    target_id: str | None = None


@dataclass(slots=True, eq=False)
class _Node:
    parent: "_Node | None" = field(repr=False)
    type: str
    events: list[Event]
    model: str | None
    # The entry that a `context_edit` hid or rewrote.
    edited: "_Node | None" = None
    # A round cut it, and so all that it descends from.
    cut: bool = False


def folders() -> list[Path]:
    agent = Path(os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent").expanduser()
    try:
        configured = json.loads((agent / "settings.json").read_bytes())["sessionDir"]
    except (OSError, ValueError, LookupError, TypeError):
        configured = None
    moved = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), configured)
    return [agent / "sessions", *(Path(name).expanduser() for name in moved if name and isinstance(name, str))]


def recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind == "session":
        return {"id", "timestamp", "cwd"} <= record.keys()
    if kind == "message":
        return isinstance(message := record.get("message"), dict) and "role" in message and "timestamp" in record
    return kind == "compaction" and "tokensBefore" in record


def read(log: Log) -> list[Session]:
    trees = [_Tree(log)]
    for line, entry in log.records(_Entry, needed=_READ_TYPES, on_lost=lambda line, text: trees[-1].lost(line, text)):
        if entry.type == "session" and trees[-1].session.session_id not in ("", entry.id):
            trees.append(_Tree(log))
        elif entry.type not in _READ_TYPES and entry.type not in _BOOKKEEPING_TYPES:
            log.unknown(entry.type)
        trees[-1].add(line, entry)
    return [tree.finish() for tree in trees]


class _Tree:
    def __init__(self, log: Log) -> None:
        self.session = log.session(NAME)
        self.session.actions = _ACTIONS
        self._log = log
        self._recorder = Recorder(self.session)
        # Format 1 has no ids, and names an entry by its place in the file.
        self._nodes: list[_Node] = []
        self._by_id: dict[str, _Node] = {}

    def add(self, line: int, entry: _Entry) -> None:
        if (earlier := self._by_id.get(entry.id or "")) and earlier.type != "lost":
            return
        # Where the parent is lost, file order stands in for the link.
        parent = self._nodes[-1] if self._nodes and entry.parent_id is not None else None
        parent = self._by_id.get(entry.parent_id or "", parent)
        model = entry.model_id or (entry.message and entry.message.model) or (parent.model if parent else None)
        # Ids are short, and a migration makes new ones. Times are what every fork and format keeps.
        scope = moment(entry.timestamp) or f"{self.session.session_id}|{entry.id}"
        node = _Node(parent, entry.type, self._recorder.begin(scope, line, entry.timestamp, model), model)
        if entry.type == "message" and entry.message:
            self._message(entry.message)
        elif entry.type == "compaction":
            self._compaction(line, entry, node, scope)
        elif entry.type == "session":
            self.session.session_id, self.session.project = entry.id or "", entry.cwd
        elif entry.type == "context_edit":
            node.edited = self._by_id.get(entry.target_id or "")
        elif entry.type in _IN_CONTEXT:
            self._recorder.add("harness", "injected", entry.summary or text_of(entry.content))
        self._nodes.append(node)
        if entry.id:
            self._by_id[entry.id] = node

    def _message(self, message: _Message) -> None:
        recorder, role = self._recorder, message.role
        content = [message.content] if isinstance(message.content, str) else message.content
        blocks = [_Block("text", text=block) if isinstance(block, str) else block for block in content]
        if role == "assistant":
            for block in blocks:
                if block.type == "toolCall":
                    recorder.call(block.name, block.arguments, block.id)
                else:
                    recorder.add("assistant", "thinking" if block.thinking else "text", block.thinking or block.text)
        elif role == "user":
            for block in blocks:
                recorder.prompt(*split_wrapped(block.text, _EXPANSION))
        else:
            text = message.output or message.summary or "\n".join(block.text for block in blocks if block.text)
            if role != "toolResult":
                recorder.add("harness", "injected", text)
            elif (call := recorder.result(text, message.tool_call_id, message.is_error)) and call.action == "plan":
                todos = message.details.get("todos") if isinstance(message.details, dict) else None
                if isinstance(todos, list):
                    call.tasks = open_tasks([t for t in todos if isinstance(t, dict) and not t.get("done")], "text")

    def _compaction(self, line: int, entry: _Entry, node: _Node, scope: str) -> None:
        path = self._in_context(node)
        kept = self._kept(entry, path)
        round_ = Round(
            key=self._recorder.unique(scope, entry.summary),
            line=line,
            timestamp=entry.timestamp,
            model=node.model,
            tokens_before=entry.tokens_before,
        )
        if starts_at_boundary(self.session):
            round_.unknown_reason, self.session.beginning_missing = "earlier_history_missing", True
        elif kept is None:
            round_.unknown_reason = "span_unclear"
        elif entry.from_hook and "encrypted_content" in str(entry.details):
            round_.unknown_reason = "summary_unreadable"
        dropped = path[kept or 0 :]
        for ancestor in dropped:
            ancestor.cut = True
        self.session.cut(round_, [event for ancestor in dropped for event in ancestor.events])
        self._recorder.add("harness", "summary", entry.summary)

    def _in_context(self, leaf: _Node) -> list[_Node]:
        """The entries before this one that no round has cut, newest first."""
        path = []
        for node in _ancestors(leaf.parent):
            if node.cut:
                break
            path.append(node)
            if node.edited:
                set_aside(node.edited.events)
        return path

    def _kept(self, entry: _Entry, path: list[_Node]) -> int | None:
        """How many of the newest entries a compaction kept, or None if damage hides that."""
        index, first = entry.first_kept_entry_index, self._by_id.get(entry.first_kept_entry_id or "")
        if index is not None:
            if not self.session.session_id and self._nodes and self._nodes[0].type in _READ_TYPES:
                return None
            first = self._nodes[index] if 0 <= index < len(self._nodes) else None
        elif entry.retained_tail and not first:
            places = [place for place, node in enumerate(path, 1) if node.type in _IN_CONTEXT]
            return max(places[: len(entry.retained_tail)], default=0)
        if first:
            return len(path) if first.cut else path.index(first) + 1 if first in path else 0
        # Pi keeps nothing for an id that is not on the path.
        absent = entry.first_kept_entry_id not in (None, entry.id)
        return None if absent and (self._log.bad_lines or not self.session.session_id) else 0

    def lost(self, line: int, fragment: str) -> None:
        """An unreadable entry still holds its place, and if it was a compaction, its round."""
        own = fragment.partition('"message":')[0]
        entry = _Entry("lost", string_in(own, "id"), string_in(own, "parentId") or UNSET, string_in(own, "timestamp"))
        if _LOST_COMPACTION.search(fragment):
            entry.type = "compaction"
            entry.first_kept_entry_id = string_in(fragment, "firstKeptEntryId") or "lost"
        elif not self._nodes and string_in(own, "type") == "session":
            entry.type = "session"
        self.add(line, entry)

    def finish(self) -> Session:
        session = self.session
        leaf = _Node(self._nodes[-1] if self._nodes else None, "", [], None)
        self._in_context(leaf)
        current = set(_ancestors(leaf))
        for node in self._nodes:
            if node not in current:
                set_aside(node.events)
        if not session.session_id and session.events:
            session.session_id = unnamed(session)
            session.beginning_missing = True
        return session


def _ancestors(node: _Node | None) -> Iterator[_Node]:
    while node:
        yield node
        node = node.parent
