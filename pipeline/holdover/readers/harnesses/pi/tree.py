"""Builds one session from a tree of Pi's entries: what each cut dropped, and what is in context at the end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import UNSET

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.harnesses.pi import claw
from holdover.readers.harnesses.pi.messages import ACTIONS, Messages
from holdover.readers.harnesses.pi.records import IN_CONTEXT, KNOWN_TYPES, READ_TYPES, RESETS, Entry, Message
from holdover.readers.model import SPAN_KINDS, Event, Round, Session
from holdover.readers.recorder import (
    Recorder,
    clear,
    moment,
    restore,
    set_aside,
    starts_at_boundary,
    string_in,
    unnamed,
)

NAME = "pi"
_LOST_COMPACTION = re.compile(r'"type"\s*:\s*"compaction"|"firstKeptEntry(?:Id|Index)"\s*:')
# oh-my-pi writes this over a summary once there is a newer one.
_ELIDED = "[Superseded compaction summary elided"
# It can also leave the model an encrypted summary, or pictures of the text.
_UNREADABLE = ("openaiRemoteCompaction", "snapcompact")
# Its subagents log into a folder that is named like their session's file.
_SESSION_IN_PATH = re.compile(r"\d\dZ_([\w-]+)(?:\.jsonl$|[/\\])")


@dataclass(slots=True, eq=False)
class _Node:
    parent: "_Node | None" = field(repr=False)
    type: str
    events: list[Event]
    model: str | None
    role: str = ""
    # The latest message or cut on its path, as that was first logged.
    follows: "_Node | None" = field(default=None, repr=False)
    # The entry that a `context_edit` hid or rewrote.
    edited: "_Node | None" = None
    # Of a cut: the oldest entry that it kept, or itself.
    first_kept: "_Node | None" = field(default=None, repr=False)
    # A round cut it, and so all that it descends from.
    cut: bool = False
    # OpenClaw logged it beside the conversation.
    side: bool = False


class Tree:
    def __init__(self, log: Log, *, in_claw: bool = False) -> None:
        # The name is part of each round's key, so a log that turns out to be OpenClaw's gets its own at the end.
        self.session = log.session(NAME)
        self.session.actions = ACTIONS
        self._log = log
        self._recorder = Recorder(self.session)
        self._messages = Messages(self._recorder, in_claw=in_claw)
        # Format 1 has no ids, and names an entry by its place in the file.
        self._nodes: list[_Node] = []
        self._by_id: dict[str, _Node] = {}
        self._leaf: _Node | None = None
        self._first_logged: dict[tuple[object, ...], _Node] = {}
        self._parent_log = log.path

    def add(self, line: int, entry: Entry) -> None:
        if (earlier := self._by_id.get(entry.id or "")) and earlier.type != "lost":
            return
        parent, message = self._parent(entry), entry.message
        self._messages.in_claw = self._messages.in_claw or claw.marks_entry(entry)
        model = entry.model_id or (message.model if message and message.provider != claw.NAME else None)
        model = model or (parent.model if parent else None)
        # Ids are short, and a migration makes new ones. Times are what every fork and format keeps.
        scope = moment(entry.timestamp) or f"{self.session.session_id}|{entry.id}"
        node = _Node(parent, entry.type, self._recorder.begin(scope, line, entry.timestamp, model), model)
        node.follows, node.side = parent and parent.follows, entry.append_mode == "side" and entry.type != "leaf"
        if entry.type == "message" and message:
            self._message(entry, message, node)
        elif entry.type == "compaction" or entry.type in RESETS:
            self._cut(line, entry, node, scope)
        else:
            self._other(entry, node)
        self._nodes.append(node)
        self._leaf = self._leaf if node.side else node
        if entry.id:
            self._by_id[entry.id] = node

    def _parent(self, entry: Entry) -> _Node | None:
        name = entry.target_id if entry.type == "leaf" else entry.parent_id
        if name is None:
            return self._leaf if entry.type in RESETS else None
        # Where the parent is lost, file order stands in for the link.
        parent = self._by_id.get(name or "", self._leaf)
        return self._leaf if parent and parent.side else parent

    def _other(self, entry: Entry, node: _Node) -> None:
        session = self.session
        if entry.type == "session":
            session.session_id, session.project = entry.id or "", entry.cwd
            self._parent_log = f"{self._log.path} {entry.parent_session}"
        elif entry.type == "session_init":
            found = _SESSION_IN_PATH.findall(self._parent_log)
            session.subagent, session.parent = True, found[-1] if found else None
        elif entry.type == "context_edit":
            node.edited = self._by_id.get(entry.target_id or "")
            if node.edited and entry.replacement:
                self._messages.add(Message(node.edited.role, entry.replacement.content))
        elif entry.type in IN_CONTEXT:
            self._recorder.add("harness", "injected", entry.summary or text_of(entry.content))
            if entry.attribution == "user" and isinstance(entry.details, dict):
                # What was typed after the name of one of oh-my-pi's skills.
                self._recorder.add("user", "text", text_of(entry.details.get("args")))
        elif entry.custom_type == "openclaw.cache-ttl":
            clear(list(filter(None, map(self._messages.results.get, claw.pruned_calls(entry)))))
        elif entry.type not in KNOWN_TYPES:
            self._log.unknown(entry.type)

    def _message(self, entry: Entry, message: Message, node: _Node) -> None:
        node.role = message.role
        self._messages.add(message)
        if message.exclude_from_context:
            set_aside(node.events)
        superseded = self._by_id.get(entry.supersedes_entry_id or message.supersedes_entry_id or "")
        # To rewrite a message, OpenClaw logs it and all after it again, under new ids but with the messages' own times.
        rewritable = self._messages.in_claw and message.timestamp
        first = self._first(node, message.role, message.timestamp) if rewritable else node
        node.follows, earlier = (superseded and superseded.follows) or first, superseded or first
        if earlier is not node and any(event.cut_round for event in earlier.events):
            set_aside(node.events)
            node.events = earlier.events
        elif superseded:
            set_aside(superseded.events)

    def _first(self, node: _Node, *identity: object) -> _Node:
        """The entry that was first logged with this identity at this point of the conversation."""
        return self._first_logged.setdefault((node.follows, *identity), node)

    def _cut(self, line: int, entry: Entry, node: _Node, scope: str) -> None:
        session, reset, summary = self.session, entry.type in RESETS, entry.summary or ""
        path = list(_uncut(node.parent))
        kept = self._kept(entry, path)
        named = self._by_id.get(entry.first_kept_entry_id or "")
        node.first_kept = named if named and named.cut and kept else path[kept - 1] if kept else node
        dropped = [event for events in _as_edited(path)[kept or 0 :] for event in events]
        for ancestor in path[kept or 0 :]:
            ancestor.cut = True
        first = node.follows = self._first(node, entry.type, summary) if self._messages.in_claw else node
        if first is not node:
            node.events = first.events
            return
        if reset and not any(event.kind in SPAN_KINDS or event.kind == "summary" for event in dropped):
            return
        round_ = Round(
            key=self._recorder.unique(scope, summary),
            line=line,
            timestamp=entry.timestamp,
            model=node.model,
            tokens_before=entry.tokens_before,
            left_nothing=reset or (entry.summary is not None and not summary.strip()),
        )
        if reset:
            round_.trigger = "manual" if entry.reason in (None, "new", "reset") else "auto"
        preserved = entry.preserve_data or {}
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif kept is None:
            round_.unknown_reason = "span_unclear"
        elif summary.startswith(_ELIDED):
            round_.unknown_reason = "summary_missing"
        elif "encrypted_content" in str(entry.details) or any(map(preserved.get, _UNREADABLE)):
            round_.unknown_reason = "summary_unreadable"
        session.cut(round_, dropped)
        self._recorder.add("harness", "injected" if summary.startswith(_ELIDED) else "summary", summary)

    def _kept(self, entry: Entry, path: list[_Node]) -> int | None:
        """How many of the newest entries a compaction kept, or None if damage hides that."""
        index, first = entry.first_kept_entry_index, self._by_id.get(entry.first_kept_entry_id or "")
        if index is not None:
            if not self.session.session_id and self._nodes and self._nodes[0].type in READ_TYPES:
                return None
            first = self._nodes[index] if 0 <= index < len(self._nodes) else None
        elif entry.retained_tail and not first:
            places = [place for place, node in enumerate(path, 1) if node.type in IN_CONTEXT]
            return max(places[: len(entry.retained_tail)], default=0)
        elif not first and (last := self._by_id.get(entry.provider_replay_through_entry_id or "")) in path:
            return path.index(last)
        if first:
            return len(path) if first.cut else path.index(first) + 1 if first in path else 0
        # Pi keeps nothing for an id that is not on the path.
        absent = entry.first_kept_entry_id not in (None, "", entry.id)
        return None if absent and (self._log.bad_lines or not self.session.session_id) else 0

    def lost(self, line: int, fragment: str) -> None:
        """An unreadable entry still holds its place, and if it was a compaction, its round."""
        own = fragment.partition('"message":')[0]
        entry = Entry("lost", string_in(own, "id"), string_in(own, "parentId") or UNSET, string_in(own, "timestamp"))
        if _LOST_COMPACTION.search(fragment):
            entry.type = "compaction"
            entry.first_kept_entry_id = string_in(fragment, "firstKeptEntryId") or "lost"
        elif not self._nodes and string_in(own, "type") == "session":
            entry.type = "session"
        self.add(line, entry)

    def finish(self) -> Session:
        session, path = self.session, list(_ancestors(self._leaf))
        current, shared = set(path), {id(node.events) for node in path}
        for node in self._nodes:
            if node not in current and id(node.events) not in shared:
                set_aside(node.events)
        # After a return to before a cut, the context reaches back into what that cut had dropped.
        latest = next((node for node in path if node.first_kept), None)
        if latest and latest.first_kept in current:
            path = path[: path.index(latest.first_kept) + 1]
        restore([event for events in _as_edited(path) for event in events if event.cut_round])
        if not session.session_id and session.events:
            session.session_id = unnamed(session)
            session.beginning_missing = True
        if self._messages.in_claw:
            session.harness = claw.NAME
        return session


def _ancestors(node: _Node | None) -> Iterator[_Node]:
    while node:
        yield node
        node = node.parent


def _uncut(node: _Node | None) -> Iterator[_Node]:
    while node and not node.cut:
        yield node
        node = node.parent


def _as_edited(path: list[_Node]) -> list[list[Event]]:
    """The events of each entry, newest first. Its latest edit stands in its place, and the rest go aside."""
    edits: dict[_Node, list[Event]] = {}
    found: list[list[Event]] = []
    for node in path:
        if node.edited:
            if edits.setdefault(node.edited, node.events) is not node.events:
                set_aside(node.events)
            found.append([])
        elif node in edits:
            set_aside(node.events)
            found.append(edits.pop(node))
        else:
            found.append(node.events)
    for unused in edits.values():
        set_aside(unused)
    return found
