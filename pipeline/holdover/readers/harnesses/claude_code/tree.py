"""The parent links between records. File order is the backbone: links serve only to find rewinds and kept tails."""

from itertools import islice

# What a record is to the conversation. Attachments, progress and system records are passed through.
OTHER, PROMPT, TURN = 0, 1, 2


class Tree:
    def __init__(self) -> None:
        # uuid: (parent, role, place in the file)
        self.nodes: dict[str, tuple[str | None, int, int]] = {}
        self.leaf: str | None = None
        # The place of the oldest record that is still in context. Looking no further back keeps the work linear.
        self.floor = 0
        self._prompts_after: dict[str | None, list[str]] = {}
        self._forks: dict[str | None, list[str]] = {}

    def add_prompt(self, uuid: str, parent: str | None, *, may_rewind: bool, may_restart: bool) -> None:
        """A rewind writes no marker: a second prompt follows the turn that an earlier prompt already followed.

        Parallel tool results and hook attachments make siblings too, which is why only prompts count.
        """
        turn = self._turn_before(parent)
        siblings = self._prompts_after.setdefault(turn, [])
        siblings.append(uuid)
        if may_rewind and (turn is not None or may_restart) and len(siblings) > 1:
            self._forks[turn] = siblings

    def _turn_before(self, uuid: str | None) -> str | None:
        below = len(self.nodes)
        while uuid in self.nodes:
            parent, role, place = self.nodes[uuid]
            # A link that leads forward is part of a cycle.
            if role != OTHER or place >= below:
                break
            uuid, below = parent, place
        return uuid

    def take_rewound(self) -> tuple[set[str], str | None]:
        """The records on branches that were left since the last call, and any prompt before the last cut that was."""
        if not self._forks:
            return set(), None
        forks, self._forks = list(self._forks.values()), {}
        start = max(self.floor, min(self.nodes[siblings[0]][2] for siblings in forks))
        recent = list(islice(reversed(self.nodes), len(self.nodes) - start))[::-1]
        current = self._ancestors(self.leaf, recent, start)
        rewound: set[str] = set()
        back_to = None
        for siblings in forks:
            # Two terminals on one session write to both branches. The one that was written to last is in context.
            older = [uuid for uuid in siblings if self.nodes[uuid][2] < start]
            kept = [uuid for uuid in siblings if uuid in current] or older[-1:] or siblings[-1:]
            rewound.update(set(siblings).difference(kept))
            if older and kept != older[-1:]:
                # The rewind went back past the last cut, so all that was in context until then is left behind.
                rewound.update(set(recent[: self.nodes[kept[0]][2] - start]) - current)
                back_to = older[0] if kept[0] in current else back_to
        for uuid in recent:
            if self.nodes[uuid][0] in rewound and uuid not in current:
                rewound.add(uuid)
        return rewound, back_to

    def _ancestors(self, leaf: str | None, recent: list[str], start: int) -> set[str]:
        found = set()
        place = self.nodes[leaf][2] if leaf else -1
        while place >= start:
            found.add(uuid := recent[place - start])
            parent = self.nodes[uuid][0]
            if parent is None:
                break
            # Where the parent was never written, or comes later, file order stands in for the link.
            place = min(self.nodes[parent][2], place - 1) if parent in self.nodes else place - 1
        return found

    def segment(self, head: str | None, tail: str | None) -> set[str] | None:
        """The records from `head` to `tail`, or None if the file does not have the head."""
        if head not in self.nodes:
            return None
        first = self.nodes[head][2]
        last = self.nodes[tail][2] if tail in self.nodes else len(self.nodes)
        recent = islice(reversed(self.nodes), len(self.nodes) - first)
        return {uuid for uuid in recent if self.nodes[uuid][2] <= last}
