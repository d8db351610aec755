"""What is in the context of a Claude Code session, as cuts, rewinds and resets change it."""

from collections import defaultdict
from collections.abc import Collection

from holdover.readers.harnesses.claude_code.records import CompactMetadata
from holdover.readers.harnesses.claude_code.tree import Tree
from holdover.readers.model import SPAN_KINDS, Event, Round, Session
from holdover.readers.recorder import clear, restore, set_aside


class _Index:
    """The context by record, and its tool results in order. Few logs need it, but those need it for most replies."""

    def __init__(self) -> None:
        self.by_key: defaultdict[str, list[Event]] = defaultdict(list)
        self.results: list[Event] = []
        # How many of those results have been cleared.
        self.cleared = 0

    def add(self, events: list[Event]) -> None:
        for event in events:
            if event.kind != "summary":
                self.by_key[event.key].append(event)
            if event.kind == "tool_result" and not event.aside:
                self.results.append(event)


class Window:
    def __init__(self, session: Session, tree: Tree, replayed: dict[str, str]) -> None:
        self.session = session
        # Events from `start` on, and those that the last round kept, are still in context.
        self.start = 0
        self._kept: list[Event] = []
        self.kept_keys: set[str] = set()
        # An SDK fork, or a plugin's copy, has a new uuid and notes the old one, which is the history's real identity.
        self.origin: dict[str, str] = {}
        self._latest_copy: dict[str | None, str] = {}
        self._index: _Index | None = None
        self._indexed = 0
        self._tree = tree
        self._replayed = replayed
        self._dropped: list[list[Event]] = []
        # The round whose summary is in context.
        self._summarised = 0
        # For each prompt: how many events and rounds came before it, and whose summary was in context.
        self._before: dict[str, tuple[int, int, int]] = {}

    def note_prompt(self, uuid: str, start: int) -> None:
        self._before[uuid] = (start, len(self.session.rounds), self._summarised)

    def note_copy(self, uuid: str, original: str) -> None:
        self.origin[uuid], self._latest_copy[original] = original, uuid

    def events(self) -> list[Event]:
        """Follow the rewinds so far, and give the events that are left, with those that were set aside."""
        rewound, back_to = self._tree.take_rewound()
        self._index = None
        if rewound:
            keys = {self.origin.get(uuid, uuid) for uuid in rewound}
            set_aside([event for event in self._all() if event.key in keys and event.kind != "summary"])
        if back_to:
            self._go_back(*self._before[back_to])
        return self._all()

    def _all(self) -> list[Event]:
        return self._kept + self.session.events[self.start :]

    def _go_back(self, count: int, rounds: int, summarised: int) -> None:
        """A rewind went back past a cut, so the context is again what it was before that prompt."""
        if rounds == len(self.session.rounds):
            return
        later = set(map(id, self.session.events[count:]))
        back = [event for dropped in self._dropped[rounds:] for event in dropped if id(event) not in later]
        restore(back)
        self._kept += back
        self._summarised = summarised
        for event in reversed(self.session.events):
            if event.epoch < summarised:
                break
            if event.kind == "summary":
                event.context = "cleared" if event.epoch > summarised else None

    def cut(self, round_: Round, metadata: CompactMetadata) -> list[Event]:
        """Add a round, and give what it dropped."""
        session, in_context, nodes = self.session, self.events(), self._tree.nodes
        kept = self._preserved(metadata)
        self.kept_keys = kept or set()
        dropped = [event for event in in_context if event.key not in self.kept_keys]
        # A fork starts at its parent's last boundary, with or without the tail that was kept.
        if not session.rounds and not any(event.kind in SPAN_KINDS and not event.aside for event in dropped):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif kept is None or (metadata.messages_summarized is not None and not kept):
            round_.unknown_reason = "span_unclear"
        self._kept = [event for event in in_context if event.key in self.kept_keys]
        self.start = len(session.events)
        self._tree.floor = min((nodes[uuid][2] for uuid in self.kept_keys if uuid in nodes), default=len(nodes))
        session.cut(round_, dropped)
        self._dropped.append(dropped)
        self._summarised = len(session.rounds)
        return dropped

    def _preserved(self, metadata: CompactMetadata) -> set[str] | None:
        """The keys of the records that were kept word for word, or None if that cannot be worked out."""
        if metadata.preserved_messages and metadata.preserved_messages.uuids:
            uuids = set(metadata.preserved_messages.uuids)
        elif segment := metadata.preserved_segment:
            ends = (segment.head_uuid, segment.tail_uuid)
            head, tail = (self._latest_copy.get(end) or self._replayed.get(end or "", end) for end in ends)
            found = self._tree.segment(head, tail)
            if found is None:
                return None
            uuids = found
        else:
            return set()
        return uuids | {self.origin.get(uuid) or self._replayed.get(uuid, uuid) for uuid in uuids}

    def keep(self, events: list[Event]) -> None:
        """The last round kept these after all, though its boundary does not name them."""
        for event in events:
            if event.cut_round == len(self.session.rounds):
                event.cut_round = None
            self.kept_keys.add(event.key)
        restore(events)
        self._kept += events
        self._index = None

    def _current_index(self) -> _Index:
        index = self._index or _Index()
        index.add(self.session.events[self._indexed :] if self._index else self._all())
        self._index, self._indexed = index, len(self.session.events)
        return index

    def take_back(self, uuids: Collection[str]) -> None:
        by_key = self._current_index().by_key
        set_aside(taken := [event for uuid in uuids for event in by_key[uuid]])
        if any(event.kind == "tool_result" for event in taken):
            self._index = None

    def clear_oldest_results(self, count: int) -> None:
        index = self._current_index()
        clear(further := index.results[index.cleared : count])
        index.cleared += len(further)

    def reset(self) -> None:
        """The user began a new conversation. Nothing was meant to carry over, so this is no round."""
        clear(self.events())
        self._kept, self.kept_keys, self.start = [], set(), len(self.session.events)
        self._tree.floor = len(self._tree.nodes)

    def is_just_after_a_cut(self) -> bool:
        return all(event.kind not in SPAN_KINDS for event in self.session.events[self.start : self.start + 50])

    def has_no_new_reply(self) -> bool:
        events = self.session.events
        new = map(events.__getitem__, range(self.start, len(events)))
        return all(event.speaker != "assistant" or event.aside or event.key in self.kept_keys for event in new)
