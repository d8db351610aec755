"""Tells history that was written again, where no uuid shows it."""

from collections import Counter, defaultdict

import msgspec
from xxhash import xxh3_64_hexdigest

from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.claude_code.records import Record
from holdover.readers.harnesses.claude_code.tree import Tree
from holdover.readers.model import Event
from holdover.readers.recorder import moment

_canonical = msgspec.json.Encoder(order="sorted").encode


class Dropped:
    """What a round dropped, in which to look for the original of a record."""

    def __init__(self, events: list[Event]) -> None:
        self._events = events
        self._by: dict[str, defaultdict[str, list[Event]]] = {}

    def having(self, field: str, value: str) -> list[Event]:
        if field not in self._by:
            groups = self._by[field] = defaultdict(list)
            for event in self._events:
                groups[getattr(event, field)].append(event)
        return self._by[field][value]


class Repeats:
    """A copy under a new uuid has the parent, time and content of its original. A rewind differs in time."""

    def __init__(self, events: list[Event], tree: Tree) -> None:
        # A copy's uuid: its original's.
        self.first_of: dict[str, str] = {}
        self._events = events
        self._nodes = tree.nodes
        # By its place among the nodes: the uuid, time and events of a record that could not be a copy, and so was not
        # put to the test. It is the first child of the node before it.
        self.steps: list[tuple[str, str | None, int, int] | None] = []
        self._first_child: dict[tuple[str | None, str], tuple[str, str | None, int, int]] = {}
        self._compactions: dict[tuple[str | None, str, str], str] = {}
        self._unnamed: Counter[str] = Counter()

    def name(self, record: Record) -> str:
        """What stands in for a missing uuid. It is part of an address, so how the log is saved must not matter."""
        said: object = record.subtype
        if record.message:
            content = record.message.content or ""
            blocks = [content] if isinstance(content, str) else content
            said = [b if isinstance(b, str) else b.text or b.thinking or b.name or text_of(b.content) for b in blocks]
        elif record.attachment:
            said = text_of(record.attachment.prompt or record.attachment.content)
        name = xxh3_64_hexdigest(_canonical([record.session_id, record.type, moment(record.timestamp), said]))
        if not (record.attachment and record.timestamp):
            self._unnamed[name] += 1
        return f"{name}|{self._unnamed[name]}"

    def is_record_again(self, uuid: str, parent: str | None, timestamp: str | None, start: int) -> bool:
        """Whether the events from `start` on are a copy, in which case they are taken out."""
        if timestamp is None:
            return False
        events = self._events
        after = self._nodes[parent][2] + 1 if parent in self._nodes else len(self.steps)
        step = self.steps[after] if after < len(self.steps) else None
        if not (step and step[1] == timestamp and self._nodes[step[0]][0] == parent):
            step = self._first_child.setdefault((parent, timestamp), (uuid, timestamp, start, len(events)))
        first, _, begin, end = step
        if first is uuid or [event.digest for event in events[begin:end]] != [event.digest for event in events[start:]]:
            return False
        del events[start:]
        self.first_of[uuid] = first
        return True

    def is_compaction_again(self, uuid: str, record: Record, summary: str) -> bool:
        parent = record.parent_uuid or record.logical_parent_uuid
        if record.timestamp is None or not (parent or summary):
            return False
        identity = (self.first_of.get(parent or "", parent), record.timestamp, summary)
        if (first := self._compactions.setdefault(identity, uuid)) is uuid:
            return False
        self.first_of[uuid] = first
        return True
