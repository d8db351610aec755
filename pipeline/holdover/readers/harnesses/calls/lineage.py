"""Gives each call its parent: the call whose context it took over, whole or in part.

Nearly always that is the call which gave the latest reply that its input holds. A call that holds no reply opens a
conversation, unless a summary or its session's id shows that it goes on from a cut.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from operator import attrgetter

from xxhash import xxh64

from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.history import Block, Call, mark_of
from holdover.readers.harnesses.calls.quotes import NEAREST, Quotes, before, last_said
from holdover.readers.harnesses.calls.turns import Turn

# Two conversations can share a reply as short as "Done." by chance.
_TELLING_CHARS = 40
_TELLING_PHRASES, _LEAST_SHARE, _MARGIN = 24, 0.2, 1.5
_REPLIES_TRIED = 3
_FAMILIES_TRIED = 64
_NOTHING = xxh64()
_code = attrgetter("code")


class Lineage:
    def __init__(self, turns: list[Turn]) -> None:
        self.quotes = Quotes(turns)
        # The call that started a subagent, by the subagent's first call.
        self.started_by: dict[Turn, Turn] = {}
        self._uses = Counter(turn.call.session_id for turn in turns)
        self._by_context: defaultdict[int, list[Turn]] = defaultdict(list)
        # The hash of an input that another call goes on from, so that only what that one adds has to be hashed.
        self._inputs: dict[Call | None, xxh64] = dict.fromkeys((turn.call.earlier for turn in turns), _NOTHING)
        self._by_last_block: defaultdict[Block, list[Turn]] = defaultdict(list)
        self._by_brief: dict[int, Turn] = {}
        self._by_session: defaultdict[str, list[Turn]] = defaultdict(list)
        loose = [(turn, anchor) for turn in turns for anchor in self._place(turn)]
        # The last calls of all families, which can be known only now.
        self._ends: defaultdict[str, list[Turn]] = defaultdict(list)
        for turn in turns:
            if turn is turn.family[-1]:
                self._ends[self._session(turn)].append(turn)
        for turn, anchor in loose:
            if parent := self._summarised(turn) or anchor:
                turn.follow(parent)
        writers = {summary.writer for turn, _ in loose for summary in turn.offered}
        for turn, _ in loose:
            if turn.parent or turn.transcript or turn in writers:
                continue
            if parent := self._reset(turn) or self._summarised_in_system(turn):
                turn.follow(parent)
            elif starter := self._waiting_for_a_tool(turn):
                self.started_by.setdefault(turn, starter)

    def _session(self, turn: Turn) -> str:
        """Gateways make up an id for each call that comes without one."""
        return turn.call.session_id if self._uses[turn.call.session_id] > 1 else ""

    def _may_follow(self, earlier: Turn, turn: Turn) -> bool:
        ours, theirs = self._session(turn), self._session(earlier)
        return ours == theirs or not ours or not theirs

    def _kinship(self, earlier: Turn, turn: Turn) -> tuple[bool, ...]:
        """What decides between calls whose content fits as well."""
        ours, theirs = turn.call, earlier.call
        same_agent = (turn.system[:1] == earlier.system[:1], ours.api == theirs.api, turn.system == earlier.system)
        return (ours.session_id == theirs.session_id, *same_agent, ours.model == theirs.model, not earlier.children)

    def _place(self, turn: Turn) -> list[Turn | None]:
        """Link the turn if its replies tell how. If not, give what they suggest, to be settled once all are placed."""
        call, answer = turn.call, turn.call.answer
        opening, said = self._split(turn)
        end = next(_reply_ends(said), 0)
        to_reply = _hashed(opening, said[:end])
        extended = self._extended(turn, to_reply.intdigest()) if end else None
        parent, rivals = extended, list[Turn]()
        if not parent or parent.children:
            if not parent and (overlapped := self._overlapped(turn, turn.said)):
                parent, *rivals = overlapped
            self.quotes.find_replies(turn, novel(turn, parent))
        # A cut that keeps only the first messages looks like an edit of an early prompt, but for its summary.
        summarised = parent and (rivals or parent.children) and self._has_a_summary(turn, parent)
        settled = parent and not (summarised and (rivals or turn.said[0] is parent.context[0]))
        if parent and settled:
            turn.follow(parent)
            turn.family, turn.added = parent.family, said[end:] if extended else None
        elif said and not parent and (starter := self._by_brief.get(mark_of(turn.said[0].text))):
            self.started_by[turn] = starter
        turn.family.append(turn)
        self._by_session[self._session(turn)].append(turn)
        whole, compacted = _hashed(to_reply, said[end:]), turn.context if call.compacts else []
        if call in self._inputs:
            self._inputs[call] = whole
        self._by_context[(_hashed(_NOTHING, compacted) if compacted else _hashed(whole, answer)).intdigest()].append(
            turn
        )
        for block in {*said[-1:], *answer[-1:], *compacted[:1]}:
            self._by_last_block[block].append(turn)
        self._by_brief |= {brief: turn for block in answer for brief in block.briefs}
        return [] if settled else [parent]

    def _split(self, turn: Turn) -> tuple[xxh64, list[Block]]:
        """The hash of the input's start, and the rest, which holds its latest reply."""
        if (earlier := turn.call.earlier) and self._inputs[earlier] is not _NOTHING:
            own = turn.call.own_said
            if any(_reply_ends(own)) and not any(block.kind == "compaction" for block in own):
                return self._inputs[earlier], own
        return _NOTHING, turn.said

    def _extended(self, turn: Turn, context: int) -> Turn | None:
        found = self._by_context.get(context, [])
        found = [earlier for earlier in found[-4 * NEAREST :] if self._may_follow(earlier, turn)]
        if len(found) > 1:
            return max(reversed(found), key=lambda earlier: self._kinship(earlier, turn))
        return found[0] if found else None

    def _overlapped(self, turn: Turn, said: list[Block]) -> list[Turn]:
        """The call that shares most with this one, and then those of other conversations that share as much."""
        found: dict[Turn, None] = {}
        for end, _ in zip(_reply_ends(said), range(_REPLIES_TRIED), strict=False):
            start = end - 1
            while start and said[start - 1].speaker == "assistant":
                start -= 1
            # The prompt stands in for a reply that was not logged, or that the client changed.
            for block in said[max(0, start - 1) : end]:
                found |= dict.fromkeys(self._by_last_block.get(block, [])[-NEAREST:])
        held = set(said) if found else set()
        scores = {}
        for earlier in found:
            if self._may_follow(earlier, turn) and (shared := held.intersection(earlier.context)):
                alike = wording.alike(earlier.system, turn.system)
                if self._tells(earlier, turn, shared, alike):
                    scores[earlier] = (alike, len(shared), *self._kinship(earlier, turn), earlier.number)
        if not scores:
            return []
        best = max(scores, key=scores.__getitem__)
        equal = (other for other, score in scores.items() if score[:2] == scores[best][:2])
        return [best, *(other for other in equal if other.family is not best.family)]

    def _tells(self, earlier: Turn, turn: Turn, shared: set[Block], alike: bool) -> bool:
        """Whether sharing these blocks makes the one call a continuation of the other."""
        if earlier.call.compacts:
            return True
        if last_said(earlier) not in shared:
            # Its reply is there without what prompted it, which is how a summary comes back.
            if not alike or earlier.call.api != turn.call.api or self.quotes.asks_for_summary(earlier, turn):
                return False
        elif len(shared) == 1 and earlier.call.answer and earlier.said[:1] != turn.said[:1]:
            return False
        enough = sum(_TELLING_CHARS if block.call_id else len(block.text) for block in shared) >= _TELLING_CHARS
        return enough or len(shared) > 1 or bool(self._session(turn))

    def _has_a_summary(self, turn: Turn, parent: Turn) -> bool:
        asked = (s for s in turn.offered if s.writer and self.quotes.asks_for_summary(s.writer, turn))
        return any(asked) or any(map(_is_labelled, novel(turn, parent)))

    def _summarised(self, turn: Turn) -> Turn | None:
        """The last call before a cut that left a summary, and no reply to link the two by."""
        evidence: Counter[Turn] = Counter()
        carriers = list(filter(_is_labelled, novel(turn, None)))
        for summary in turn.offered:
            if (writer := summary.writer) and (carriers or self.may_have_summarised(writer, turn, summary.carrier)):
                quoted = Counter(other.family[0] for other in self.quotes.quoted_by(writer) if not writer.parent)
                evidence |= Counter({writer.family[0]: 1}) if writer.parent else Counter(dict.fromkeys(quoted, 1))
        summarises = turn.transcript and not turn.children
        if not carriers and (summarises or not evidence):
            return None
        ends = before(self._ends[self._session(turn)], turn, _FAMILIES_TRIED)
        writers = {summary.writer for summary in turn.offered}
        held, scores = set(turn.said), {}
        for first in evidence or [end.family[0] for end in ends]:
            last = self._last_of(first.family, turn, writers)
            if last and not (summarises and last.system != turn.system):
                ended = first.family[-1].number < turn.number and not set(last.children) - writers
                if ended or evidence:
                    scores[last] = (ended, *self._kinship(last, turn)[:-1], len(held.intersection(last.context)))
        if not scores:
            return None
        top = max(scores.values())
        equals = sorted((last for last, score in scores.items() if score == top), key=lambda last: -last.number)
        if len(equals) == 1 and (evidence or top[-1] or self._session(turn)):
            return equals[0]
        told = [summary.text for summary in turn.offered] + [wording.labelled(block.text) or "" for block in carriers]
        return _likest(" ".join(told), equals) or (equals[0] if evidence or self._session(turn) else None)

    def _summarised_in_system(self, turn: Turn) -> Turn | None:
        """The same for a summary that is in the system prompt, and whose summariser's call is not logged."""
        if not wording.has_label(turn.system):
            return None
        told, system = {}, wording.joined(turn.system)
        for last in before(self._ends[self._session(turn)], turn, _FAMILIES_TRIED):
            if last.parent and not last.children and wording.alike(last.system, turn.system):
                told[last] = wording.in_system(system, *map(wording.joined, (last.system, last.family[0].system)))
        lasts = [last for last, text in told.items() if text]
        return _likest(told[lasts[-1]] or "", lasts) if lasts else None

    def _waiting_for_a_tool(self, turn: Turn) -> Turn | None:
        """The call of the same session that had called a tool, and got its result only after this turn."""
        earlier = before(self._by_session[session], turn) if (session := self._session(turn)) else []
        waiting = (other for other in earlier if any(child.number > turn.number for child in other.children))
        return next((other for other in waiting if any(block.call_id for block in other.call.reply)), None)

    def may_have_summarised(self, writer: Turn, turn: Turn, carrier: Block) -> bool:
        if self.quotes.asks_for_summary(writer, turn):
            return True
        # The agent was asked something at the end of its history, and its answer came back as a prompt to itself.
        same_agent = bool(turn.system) and writer.system[:1] == turn.system[:1]
        return same_agent and bool(writer.parent) and not writer.children and carrier.speaker != "assistant"

    def _last_of(self, family: list[Turn], turn: Turn, writers: set[Turn | None]) -> Turn | None:
        for earlier in reversed(before(family, turn)):
            if earlier in writers and not earlier.children:
                # The summariser was sent the history itself, so what it followed is the end, if nothing went further.
                parent = earlier.parent
                if not parent or any(child.children for child in parent.children):
                    continue
                earlier = parent
            if self._may_follow(earlier, turn) and wording.alike(earlier.system, turn.system):
                return earlier
        return None

    def _reset(self, turn: Turn) -> Turn | None:
        """The last call of the same agent in the same session, if that has stopped and this has taken its place."""
        if not (session := self._session(turn)) or turn in self.started_by or turn.call.previous_id:
            return None
        earlier = before(self._by_session[session], turn, _FAMILIES_TRIED)
        if any(other.family[-1].number > turn.number for other in earlier):
            return None
        last = next((other for other in reversed(earlier) if other.parent), None)
        if not last or last.children or last.family[0] in self.started_by or last.call.api != turn.call.api:
            return None
        same_agent = wording.alike(last.system, turn.system) if turn.children else last.system == turn.system != ()
        replies = any(block.speaker == "assistant" for block in turn.said)
        again = turn.said[-1:] == last.family[0].said[-1:]
        return last if same_agent and not replies and not again else None


def novel(turn: Turn, parent: Turn | None) -> list[Block]:
    """The blocks of text in the turn's input that its parent did not have."""
    if parent and parent.call is turn.call.earlier:
        blocks = turn.call.own_blocks
        new = set(blocks).difference(parent.call.instructions, parent.call.reply)
    else:
        blocks = turn.call.blocks
        new = set(blocks).difference(parent.call.blocks, parent.call.reply) if parent else set(blocks)
    return [block for block in dict.fromkeys(blocks) if block in new and block.paragraphs and block.kind != "thinking"]


def _hashed(start: xxh64, blocks: list[Block]) -> xxh64:
    longer = start.copy()
    longer.update(b"".join(map(_code, blocks)))
    return longer


def _likest(summary: str, lasts: list[Turn]) -> Turn | None:
    """The conversation that the summary is about, if its words leave little doubt."""
    told = wording.turns_of_phrase(summary)
    said = [_turns_of_phrase(last) for last in lasts]
    shared = [told & phrases for phrases in said]
    sharers = Counter(chain.from_iterable(shared))
    # A long conversation shares more by chance.
    scores = [
        sum(sharers[p] == 1 for p in ours) / (len(all_) + 1) ** 0.5 for ours, all_ in zip(shared, said, strict=True)
    ]
    best = scores.index(max(scores))
    fits = len(told) < _TELLING_PHRASES or len(shared[best]) > _LEAST_SHARE * min(len(told), len(said[best]))
    clear = all(scores[best] > _MARGIN * score for at, score in enumerate(scores) if at != best)
    return lasts[best] if fits and clear else None


@lru_cache(maxsize=_FAMILIES_TRIED)
def _turns_of_phrase(last: Turn) -> set[int]:
    texts = (block.event.target or "" if block.event else block.text for block in last.context)
    return wording.turns_of_phrase(" ".join(texts))


def _is_labelled(block: Block) -> bool:
    return block.kind == "compaction" or (
        block.kind != "system" and wording.labelled(block.text, surely=True) is not None
    )


def _reply_ends(said: list[Block]) -> Iterator[int]:
    """Where each run of the model's blocks ends, the latest first."""
    inside = False
    for at in range(len(said), 0, -1):
        reply = said[at - 1].speaker == "assistant" or said[at - 1].kind == "compaction"
        if reply and not inside:
            yield at
        inside = reply
