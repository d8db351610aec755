"""Sorts the tree of calls into sessions. A branch is a retry, an edit, a side call, a subagent or a fork."""

from collections import Counter
from collections.abc import Iterator

from xxhash import xxh3_64_hexdigest

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.conversation import Conversation
from holdover.readers.harnesses.calls.history import NAME, Call, History
from holdover.readers.harnesses.calls.lineage import Lineage
from holdover.readers.harnesses.calls.steps import step_to
from holdover.readers.harnesses.calls.turns import Turn, in_order
from holdover.readers.model import Session


def sessions_of(calls: list[Call], history: History, log: Log) -> list[Session]:
    turns = in_order(calls, history)
    tree = _Tree([turn for turn in turns if turn.call.remains is None and turn.call.runs])
    unreadable = _unreadable_cuts(turns)
    firsts = [first for first in tree.firsts if tree.is_conversation(first) or first in unreadable]
    sessions: list[Session] = []
    homes: dict[Turn, Session] = {}
    names: Counter[str] = Counter()
    seeds: dict[Turn, str] = {}
    for first in sorted(firsts or tree.firsts[-1:], key=lambda turn: turn.number):
        path = tree.path_through(first)
        name = _name(first, names)
        seed = seeds.setdefault(path[0], f"{NAME}|{name if path[0] is first else _digest(path[0])}|{_digest(path[0])}")
        conversation = Conversation(session := log.session(NAME, name), seed)
        conversation.open(path[0])
        for turn in path[1:]:
            if left := tree.abandoned.get(turn):
                conversation.abandon(left, turn)
            conversation.go_on(turn, tree.steps[turn])
        for call in (call for turn in path for call in unreadable.pop(turn, ())):
            conversation.unreadable_cut(call)
        if (starter := tree.started_by.get(first)) and (parent := homes.get(starter)):
            session.subagent, session.parent = True, parent.session_id
        homes.update(dict.fromkeys(path, session))
        sessions.append(session)
    return sessions


class _Tree:
    def __init__(self, turns: list[Turn]) -> None:
        lineage = Lineage(turns)
        self.started_by = lineage.started_by
        self.steps = {turn: step_to(turn, turn.parent, lineage) for turn in turns if turn.parent}
        # The first call of each session that is its own. A fork has a parent as well.
        self.firsts: list[Turn] = []
        # What was left behind for a call.
        self.abandoned: dict[Turn, list[Turn]] = {}
        self._next: dict[Turn, Turn] = {}
        self._writers = {summary.writer for step in self.steps.values() if step for summary in step.summaries}
        # For each call: the last call below it, and the cuts below it that another call went on from.
        self._end = {turn: turn.number for turn in turns}
        self._cuts: Counter[Turn] = Counter()
        for turn in reversed(turns):
            if parent := turn.parent:
                self._end[parent] = max(self._end[parent], self._end[turn])
                self._cuts[parent] += self._cuts[turn] + (self._is_cut(turn) and bool(turn.children))
        waiting = [turn for turn in turns if not turn.parent]
        self.firsts += waiting
        for turn in waiting:
            waiting += self._choose(turn)

    def _is_cut(self, turn: Turn) -> bool:
        return turn.call.compacts or ((step := self.steps.get(turn)) is not None and step.fate == "cut")

    def _is_summarised(self, turn: Turn) -> bool:
        return (step := self.steps.get(turn)) is not None and bool(step.summaries)

    def _choose(self, turn: Turn) -> list[Turn]:
        """Settle which call the session goes on with. Gives the calls that belong to some session."""
        children = [child for child in turn.children if child.children or child not in self._writers]
        if len(children) == 1 and not self.steps[children[0]]:
            self._next[turn] = children[0]
            return children
        children.sort(key=lambda child: child.number)
        own, live = [], []
        uncut_end = max((self._end[child] for child in children if not self._is_cut(child)), default=0)
        for child in children:
            alike = wording.alike(turn.system, child.system)
            # It was handed a part of the history, and is another agent or the conversation went on with all of it.
            if self._is_cut(child) and not self._is_summarised(child) and (uncut_end > child.number or not alike):
                child.parent, self.started_by[child] = None, turn
                self.firsts.append(child)
                live.append(child)
            elif alike or child.children or len(children) == 1:
                own.append(child)
        main, left = None, list[Turn]()
        for child in own:
            if main is None:
                main = child
            elif self._end[main] < child.number and not self._holds_rounds(main, child):
                left += _below(main)
                main = child
            elif child.children or self._end[main] < child.number:
                self.firsts.append(child)
                live.append(child)
        if main:
            self._next[turn], self.abandoned[main] = main, left
            live.append(main)
        return live

    def _holds_rounds(self, branch: Turn, sequel: Turn) -> bool:
        """A branch with rounds of its own stays a session, so that they stay in the store."""
        own_cut = self._is_cut(branch) and not self._is_cut(sequel)
        return bool(self._cuts[branch]) or (own_cut and bool(branch.children))

    def is_conversation(self, first: Turn) -> bool:
        """A lone question and its answer are a side call: a title, a summary, a check."""
        if first in self._next or first.call.compacts:
            return True
        if first in self._writers or first in self.started_by:
            return False
        said = first.said
        summarised = len(said) > 1 and wording.labelled(said[0].text, surely=True) is not None
        return summarised or any(b.speaker == "assistant" for b in said) or any(b.call_id for b in first.call.reply)

    def path_through(self, turn: Turn) -> list[Turn]:
        path = [turn]
        while parent := path[-1].parent:
            path.append(parent)
        path.reverse()
        while following := self._next.get(path[-1]):
            path.append(following)
        return path


def _below(turn: Turn) -> Iterator[Turn]:
    waiting = [turn]
    for found in waiting:
        waiting += found.children
        yield found


def _digest(turn: Turn) -> str:
    call = turn.call
    marks = [block.mark for block in (*turn.system, *turn.said, *call.answer)]
    return xxh3_64_hexdigest(f"{call.session_id}|{call.timestamp}|{marks}".encode())


def _name(first: Turn, names: Counter[str]) -> str:
    """The session's id if it has one, for the first conversation under it. Otherwise a digest of its first call."""
    name = session_id = first.call.session_id
    if not name or names[name]:
        name = f"{session_id}:{_digest(first)}".lstrip(":")
    names[name] += 1
    return name if names[name] == 1 else f"{name}-{names[name]}"


def _unreadable_cuts(turns: list[Turn]) -> dict[Turn, list[Call]]:
    """Calls that cannot be read but show a summary that no whole call has, by the whole call before them."""
    found: dict[Turn, list[Call]] = {}
    if all(turn.call.remains is None for turn in turns):
        return found
    blocks = {block for turn in turns for block in turn.call.own_blocks if block.paragraphs}
    known = [block.text for block in blocks if wording.label_in(block.text) is not None]
    last: dict[str, Turn] = {}
    for turn in turns:
        call = turn.call
        if call.remains is None:
            if turn.parent or call.session_id not in last:
                last[call.session_id] = last[""] = turn
        elif (opening := wording.label_in(call.remains)) is not None and not any(opening in text for text in known):
            known.append(opening)
            if earlier := last.get(call.session_id):
                found.setdefault(earlier, []).append(call)
    return found
