"""What is in a Codex thread's context, as compactions and rollbacks change it."""

import re
from bisect import bisect_left
from collections import Counter
from operator import attrgetter

from msgspec import Struct

from holdover.readers.model import Event
from holdover.readers.recorder import Recorder, restore, set_aside

# Codex keeps this much of the user's messages, and takes four bytes for a token.
_KEPT_BYTES = 20_000 * 4
_OMISSION = re.compile(r"\n?…\d+ (?:tokens|chars) truncated…\n?")

# How often each role and content stays.
Kept = Counter[tuple[str, str]]


class Item(Struct, gc=False):
    """Something in context. `replacement_history` repeats an item with this role and content if it is kept."""

    role: str
    content: str
    events: list[Event]
    # How many of the session's events came before it.
    place: int


class Context:
    def __init__(self, recorder: Recorder) -> None:
        self.items: list[Item] = []
        self._recorder = recorder
        # For each of the user's turns, how many events and rounds came before it.
        self._turns: list[tuple[int, int]] = []
        self._before_round: list[list[Item]] = []
        # Of the first so many events, the places of those that no rollback has undone.
        self._counted = 0
        self._standing: list[int] = []

    def begin_turn(self) -> None:
        self._turns.append((len(self._recorder.session.events), len(self._before_round)))

    def roll_back(self, turns: int) -> None:
        """Undo the last turns, and with them any compaction that happened since they began."""
        if not self._turns:
            return
        start, rounds = self._turns[-turns:][0]
        del self._turns[-turns:]
        past_a_cut = rounds < len(self._before_round)
        self.items = list(self._before_round[rounds]) if past_a_cut else self.items
        del self.items[bisect_left(self.items, start, key=attrgetter("place")) :]
        staying = [event for item in self.items for event in item.events] if past_a_cut else []
        spared, events = set(map(id, staying)), self._recorder.session.events
        self._standing += range(self._counted, len(events))
        since, self._counted = slice(bisect_left(self._standing, start), None), len(events)
        set_aside([events[place] for place in self._standing[since] if id(events[place]) not in spared])
        self._standing[since] = [place for place in self._standing[since] if id(events[place]) in spared]
        restore(staying)

    def cut(self, kept: Kept) -> list[Event]:
        """Leave only what is kept, and give the rest."""
        items, self.items, dropped = self.items, [], []
        self._before_round.append(items)
        shortened = [content for role, content in kept if role == "user" and _OMISSION.search(content)]
        # Where the same words were said twice, it is the later ones that stay.
        for item in reversed(items):
            if kept.get((item.role, item.content)):
                kept[item.role, item.content] -= 1
                self.items.append(item)
            elif shortened and (short := next((s for s in shortened if kept["user", s] and _shortens(s, item)), None)):
                kept["user", short] -= 1
                staying, lost = self._shorten(item, short)
                self.items.append(Item(item.role, short, staying, item.place))
                item.events[:] = staying + lost
                dropped += lost
            else:
                dropped += item.events
        self.items.reverse()
        return dropped

    def _shorten(self, item: Item, short: str) -> tuple[list[Event], list[Event]]:
        head, *_, tail = _OMISSION.split(short)
        typed = [event for event in item.events if event.kind == "text"]
        staying, lost = list[Event](), list[Event]()
        before, after = 0, sum(event.size + 1 for event in typed)
        for event in typed:
            after -= event.size + 1
            ends = len(head) - before, (len(tail) if item.content.endswith(tail) else 0) - after
            kept, gone = self._recorder.shorten(event, *(max(0, chars) for chars in ends))
            staying, lost, before = staying + kept, lost + gone, before + event.size + 1
        return staying, lost

    def prompts_kept(self) -> Kept:
        """Codex's own rule, for a compaction that does not list what it kept."""
        kept, room = Kept(), _KEPT_BYTES
        for content in (item.content for item in reversed(self.items) if item.role == "user"):
            if room > 0:
                size = -(-len(content.encode()) // 4) * 4
                half = len(content) * room // (2 * size) if size > room else None
                short = content if half is None else f"{content[:half]}…0 tokens truncated…{content[-half:]}"
                kept["user", short] += 1
                room -= size
        return kept


def _shortens(short: str, item: Item) -> bool:
    head = _OMISSION.split(short)[0]
    return item.role == "user" and bool(head) and item.content.startswith(head)
