"""Calls in the order in which they were made, each once, and each with its whole input."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, takewhile

from msgspec import Struct

from holdover.readers.harnesses.calls.history import Block, Call, History, said_last


class Summary(Struct, eq=False):
    text: str
    # The block of the input that holds it.
    carrier: Block
    writer: "Turn | None" = None


class Turn(Struct, eq=False):
    """A call, and its place among the others."""

    call: Call
    number: int
    # The system prompt that stands before the conversation.
    system: tuple[Block, ...]
    # How many blocks at the start of the input the server passes over, since it has compacted them.
    passed_over: int = 0
    # The call whose context this one took over, and the calls that took over from this one.
    parent: "Turn | None" = None
    children: "list[Turn]" = []
    # If its input only goes on from its parent's context: the blocks that it adds.
    added: list[Block] | None = None
    # All the calls that are linked to it by history that they share, in order.
    family: "list[Turn]" = []
    # Replies of other calls that came new into its input, any of which may be a summary.
    offered: list[Summary] = []
    # One of its prompts holds whole exchanges of a conversation, as a summariser's does.
    transcript: bool = False

    @property
    def said(self) -> list[Block]:
        return self.call.said[self.passed_over :] if self.passed_over else self.call.said

    @property
    def unshared(self) -> list[Block]:
        """What it adds to its parent's context, or else all that it said."""
        return self.said if self.added is None else self.added

    @property
    def context(self) -> list[Block]:
        """What a call that simply goes on from this one begins with."""
        blocks = self.said + self.call.answer
        if self.call.compacts:
            return blocks[max(at for at, block in enumerate(blocks) if block.kind == "compaction") :]
        return blocks

    def follow(self, parent: "Turn") -> None:
        self.parent = parent
        parent.children.append(self)


def in_order(calls: list[Call], history: History) -> list[Turn]:
    """By time. A call without one stays after the call above it."""
    times, time = {}, ""
    for call in calls:
        times[call] = time = call.timestamp or time
    turns: list[Turn] = []
    by_id: dict[str, Turn] = {}
    compactions: set[Block] = set()
    for call in _causes_first(_once(sorted(calls, key=times.__getitem__)), times):
        turn = Turn(call, len(turns), _system(call))
        if earlier := by_id.get(call.previous_id or call.conversation_id):
            _chain(turn, earlier, history)
        by_id |= {name: turn for name in (call.id, call.conversation_id) if name}
        if history.has_compactions:
            said = call.own_said
            if call.earlier and any(block.kind == "compaction" for block in said):
                said = call.said
            if known := compactions.intersection(said):
                turn.passed_over = max(map(said.index, known))
            call.compacts = any(block.kind == "compaction" for block in (*said[turn.passed_over + 1 :], *call.reply))
            compactions.update(block for block in (*said, *call.reply) if block.kind == "compaction")
        turns.append(turn)
    return turns


def _chain(turn: Turn, earlier: Turn, history: History) -> None:
    """Put before the input what the server holds. That is linked and not copied, as a chain can be very long."""
    call, opening = turn.call, earlier.system[len(earlier.call.instructions) :]
    if earlier.call.compacts:
        held = [opening, tuple(earlier.context)]
    else:
        held, call.earlier, turn.passed_over = [earlier.call.reply], earlier.call, earlier.passed_over
    call.runs = history.runs([*map(history.of_blocks, held), *chain.from_iterable(call.runs)])
    call.previous_id, turn.system = "", (*call.instructions, *opening)


def _system(call: Call) -> tuple[Block, ...]:
    opening = takewhile(lambda message: not message.said, call.runs[0] if call.runs else ())
    return (*call.instructions, *(block for message in opening for block in message.blocks if block.kind == "system"))


def _once(calls: list[Call]) -> list[Call]:
    """Exports overlap, and two instrumentations each record a call."""
    seen: set[object] = set()
    kept = []
    for call in calls:
        content = (call.session_id, call.instructions, call.runs, tuple(call.answer), call.remains, call.previous_id)
        ids = [name for name in (call.id, call.trace_id) if name] or [call.timestamp or ""]
        names = {(name, content) for name in ids}
        # With nothing to tell them by, equal calls may be those of two equal conversations.
        if seen.isdisjoint(names) or not any(ids):
            kept.append(call)
        seen |= names
    return kept


def _causes_first(calls: list[Call], times: dict[Call, str]) -> Iterator[Call]:
    """Where times do not settle it, a call comes after the one whose reply it holds."""
    causes: dict[object, Call] = {}
    for call in calls:
        for name in (call.id, *call.answer[-1:]):
            causes.setdefault(name, call)
    done: set[Call] = set()
    waiting: defaultdict[Call, list[Call]] = defaultdict(list)
    for call in calls:
        cause = causes.get(call.previous_id or _last_reply(call) or None)
        if cause and cause is not call and cause not in done and (call.previous_id or times[cause] == times[call]):
            waiting[cause].append(call)
            continue
        ready = [call]
        for next_call in ready:
            done.add(next_call)
            ready += waiting.pop(next_call, ())
            yield next_call
    # Replies that repeat can make calls wait for each other.
    yield from (call for call in calls if call not in done)


def _last_reply(call: Call) -> Block | None:
    return next((block for block in said_last(call) if block.speaker == "assistant"), None)
