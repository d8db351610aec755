"""Builds one session from Qwen Code's records. A cut logs the whole new context, so what that lacks was dropped."""

from collections import defaultdict
from dataclasses import dataclass, field

from msgspec import UNSET

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.qwen_code.messages import ACTIONS, Item, Messages, name_of, output_of
from holdover.readers.harnesses.qwen_code.records import SYSTEM_SUBTYPES, Content, Part, Record
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import Recorder, clear, restore, set_aside, starts_at_boundary, string_in, unnamed

NAME = "qwen-code"
_CLOSING = "Resume the prior task using the summary above."
_ACKNOWLEDGEMENT = "Got it. Thanks for the additional context!"
_NO_SUMMARY = "[Summary unavailable]"
_CLEARED = "[Old tool result content cleared]"


@dataclass(slots=True, eq=False)
class _Node:
    parent: "_Node | None" = field(repr=False)
    type: str
    timestamp: str | None
    items: list[Item] = field(default_factory=list)
    # Of a cut: all that it left in context, newest first.
    left: list[Item] | None = None
    # Of a cut: what it spared because that was about to be sent, and what it dropped.
    waiting: list[Item] = field(default_factory=list)
    dropped: list[Event] = field(default_factory=list)


class Chat:
    def __init__(self, log: Log) -> None:
        self.session = log.session(NAME)
        self.session.actions = ACTIONS
        self._log = log
        self._recorder = Recorder(self.session)
        self._messages = Messages(self._recorder)
        self._nodes: list[_Node] = []
        self._by_id: dict[str, _Node] = {}
        self._model: str | None = None

    def add(self, line: int, record: Record) -> None:
        earlier = self._by_id.get(record.uuid)
        if earlier and earlier.type != "lost" and earlier.timestamp == record.timestamp:
            return
        self._describe(record)
        # Where the parent is lost, file order stands in for the link. A record can also go on under its own id.
        parent = self._nodes[-1] if self._nodes and record.parent_uuid is not None else None
        node = _Node(earlier or self._by_id.get(record.parent_uuid or "", parent), record.type, record.timestamp)
        scope = record.uuid or f"{self.session.session_id}|{record.timestamp}"
        events = self._recorder.begin(scope, line, record.timestamp, record.model)
        if record.subtype == "chat_compression":
            if record.system_payload.info.compression_status in (1, "COMPRESSED"):
                self._cut(line, record, node, scope)
        elif record.type not in ("user", "assistant", "tool_result"):
            if record.type != "lost" and record.subtype not in SYSTEM_SUBTYPES:
                self._log.unknown(record.subtype or record.type)
        elif record.message:
            node.items = self._messages.add(record, record.message.parts)
            # A spoken exchange is never sent to the agent's model.
            if record.subtype == "realtime_message":
                set_aside(events)
        self._nodes.append(node)
        if record.uuid:
            self._by_id[record.uuid] = node

    def _describe(self, record: Record) -> None:
        session = self.session
        if record.session_id and not session.session_id:
            own = record.agent_id if record.is_sidechain else None
            session.session_id = f"{record.session_id}:{own}" if own else record.session_id
            session.parent = record.session_id if own else None
            session.beginning_missing = bool(record.parent_uuid)
        session.parent = session.parent or record.system_payload.parent_session_id
        session.project, session.version = session.project or record.cwd, record.version or session.version
        session.subagent, self._model = bool(session.parent), record.model or self._model

    def _cut(self, line: int, record: Record, node: _Node, scope: str) -> None:
        session, info, history = self.session, record.system_payload.info, record.system_payload.compressed_history
        auto, whole = info.trigger_reason != "manual", history is not None and not self._log.damaged(line)
        # An automatic cut comes before a request, and spares the prompt or the results that are about to be sent.
        waiting, previous = _waiting(node.parent) if auto else ([], None)
        before = _context(node.parent)[len(waiting) :]
        opening = _summary_part(history or [])
        kept, gone = _sorted_out(before, history or [])
        lost = [event for item in gone for event in item.events]
        lost_words, kept_words = (any(e.kind == "text" for i in items for e in i.events) for items in (gone, kept))
        old_summary = any(event.kind == "summary" for item in kept for event in item.events)
        node.left, node.waiting = waiting + kept, waiting
        if whole and ((old_summary and not lost_words) or (not opening and (kept_words or not lost_words))):
            # `/compress-fast` only clears thinking and old tool output.
            clear(lost)
            node.left = waiting + before
            return
        summary = opening.text.partition(_CLOSING)[0].strip() if opening else ""
        summary = "" if summary == _NO_SUMMARY else summary
        round_ = Round(
            key=self._recorder.unique(scope),
            line=line,
            timestamp=record.timestamp,
            harness_version=record.version,
            model=self._model,
            trigger=info.trigger_reason and ("auto" if auto else "manual"),
            tokens_before=info.original_token_count,
            left_nothing=whole and not summary,
        )
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif not whole:
            round_.unknown_reason = "span_unclear"
        elif previous and info.trigger_reason:
            # It can cut twice before one request. The agent never sees the first summary, so the second one counts.
            for event in previous.dropped:
                event.cut_round = None
            lost += previous.dropped
        number = len(session.rounds) + 1
        session.cut(round_, lost)
        node.dropped = [event for event in lost if event.cut_round == number and not round_.unknown_reason]
        if opening and (written := self._recorder.add("harness", "summary", summary)):
            node.items = [Item(name_of("user", opening), [written])]
            node.left += node.items

    def lost(self, line: int, fragment: str) -> None:
        """An unreadable record still holds its place, and if it was a cut, its round."""
        record = Record("lost", string_in(fragment, "uuid") or "", string_in(fragment, "parentUuid") or UNSET)
        if '"chat_compression"' in fragment[:1000] or '"compressedHistory"' in fragment:
            record.subtype, record.timestamp = "chat_compression", string_in(fragment, "timestamp")
        self.add(line, record)

    def finish(self) -> Session:
        session, current = self.session, set()
        node = leaf = self._nodes[-1] if self._nodes else None
        while node:
            current.add(node)
            node = node.parent
        set_aside([e for node in self._nodes if node not in current for item in node.items for e in item.events])
        restore([event for item in _context(leaf) for event in item.events if event.cut_round])
        session.session_id = session.session_id or unnamed(session)
        return session


def _context(node: _Node | None) -> list[Item]:
    """Newest first."""
    items: list[Item] = []
    while node and node.left is None:
        items += reversed(node.items)
        node = node.parent
    return items + (node.left or [] if node else [])


def _waiting(node: _Node | None) -> tuple[list[Item], _Node | None]:
    """What came since the model last spoke, newest first. Also the cut just before, if no message came after that."""
    items: list[Item] = []
    while node and node.type != "assistant":
        if node.left is not None:
            return (items, None) if items else (node.waiting, node)
        items += reversed(node.items)
        node = node.parent
    return items, None


def _summary_part(history: list[Content]) -> Part | None:
    """Older versions put their description of the environment first."""
    for place, content in enumerate(history[:3]):
        if content.role == "user" and content.parts:
            text, replies = content.parts[0].text, [p.text for after in history[place + 1 :][:1] for p in after.parts]
            if _CLOSING in text or _ACKNOWLEDGEMENT in replies or text.lstrip().startswith("<state_snapshot>"):
                return content.parts[0]
    return None


def _sorted_out(items: list[Item], history: list[Content]) -> tuple[list[Item], list[Item]]:
    """Those that the new context has, and those that it lacks. Of equal ones, the newest are the ones that stayed."""
    present: dict[tuple[str, str], list[Part]] = defaultdict(list)
    for content in history:
        for part in content.parts:
            present[name_of(content.role, part)].append(part)
    kept: list[Item] = []
    gone: list[Item] = []
    for item in items:
        match = present[item.name].pop() if present[item.name] else None
        (kept if match else gone).append(item)
        if match and match.function_response and output_of(match.function_response) == _CLEARED:
            clear(item.events)
    return kept, gone
