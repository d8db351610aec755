"""Finds the replies of some calls in the input of others: a summary that came back, or a transcript that went out."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice
from operator import attrgetter

from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.history import Block, said_last
from holdover.readers.harnesses.calls.turns import Summary, Turn

# Where many calls gave one reply, only the nearest are weighed, which keeps the work linear.
NEAREST = 16
_number = attrgetter("number")


def before(turns: list[Turn], turn: Turn, most: int = NEAREST) -> list[Turn]:
    at = bisect_left(turns, turn.number, key=_number)
    return turns[max(0, at - most) : at]


class Quotes:
    def __init__(self, turns: list[Turn]) -> None:
        self._replies: defaultdict[str, list[Turn]] = defaultdict(list)
        self._prompts: defaultdict[str, list[Turn]] = defaultdict(list)
        self._found: dict[Block, tuple[str, ...]] = {}
        for turn in turns:
            for phrase in wording.ends(_reply(turn)):
                self._replies[phrase].append(turn)
            # An agent that only calls tools can be quoted by nothing but its prompts.
            if any(block.kind == "tool_call" for block in turn.call.reply) and (prompt := last_said(turn)):
                for phrase in wording.ends(prompt.text):
                    self._prompts[phrase].append(turn)

    def _phrases(self, block: Block) -> tuple[str, ...]:
        if (found := self._found.get(block)) is None:
            phrases = _phrases_in(block)
            found = self._found[block] = tuple(sorted(self._replies.keys() & phrases | self._prompts.keys() & phrases))
        return found

    def find_replies(self, turn: Turn, blocks: Iterable[Block]) -> None:
        """Note on the turn the replies of other calls that these blocks of its input hold whole."""
        for block in blocks:
            writers = [w for phrase in self._phrases(block) for w in _near(self._replies.get(phrase, []), turn)]
            replies = {writer: _reply(writer) for writer in dict.fromkeys(writers)}
            text = block.text if writers else ""
            found: list[str] = []
            # A summary may quote a reply, so the longest comes first.
            for writer, reply in sorted(replies.items(), key=lambda pair: -len(pair[1])):
                summary = None if any(reply in other != reply for other in found) else _held(reply, block, text)
                if not summary or block in writer.call.blocks:
                    continue
                # An order to summarise does not come back with the summary, but a prompt is in a transcript.
                prompt = last_said(writer)
                if prompt and prompt.speaker != "assistant" and prompt.text in text.replace(summary, ""):
                    turn.transcript = True
                    break
                found.append(summary)
                turn.offered.append(Summary(summary, block, writer))

    def quoted_by(self, turn: Turn) -> list[Turn]:
        """The calls whose words the turn's prompts quote, once for each quotation."""
        blocks = (block for block in turn.call.blocks if block.paragraphs and block.speaker != "assistant")
        return [
            quoted
            for block in blocks
            for phrase in self._phrases(block)
            for index in (self._replies, self._prompts)
            for quoted in before(index.get(phrase, []), turn)
            if block is not last_said(quoted)
        ]

    def asks_for_summary(self, writer: Turn, reader: Turn) -> bool:
        """Whether the call looks like a summariser's: it is told to summarise, or is given a transcript."""
        latest = [*islice(writer.call.newest_first(), 2)][::-1]
        last = [block for message in latest for block in message.blocks if block.speaker != "tool"]
        prompts = [block for block in last if block.speaker != "assistant"] + list(writer.system)
        own = set(reader.call.blocks)
        texts = [block.text for block in prompts if block not in own]
        orders = [text for text in texts if wording.labelled(text) is None]
        if writer.transcript or any(map(wording.asks_for_summary, orders)):
            return True
        return (
            not (writer.parent or writer.children or writer.offered)
            and orders == texts
            and bool(self.quoted_by(writer))
        )


def last_said(turn: Turn) -> Block | None:
    return next(said_last(turn.call), None)


def _reply(turn: Turn) -> str:
    return wording.without_scratch(wording.joined([block for block in turn.call.reply if block.kind == "text"]))


def _near(writers: list[Turn], turn: Turn) -> list[Turn]:
    """Those that came before, or may have."""
    at = bisect_left(writers, turn.number + 1, key=_number)
    return before(writers, turn) + [w for w in writers[at : at + NEAREST] if w.call.timestamp == turn.call.timestamp]


@lru_cache(maxsize=1)
def _phrases_in(block: Block) -> set[str]:
    return set(wording.phrases(block.text))


def _held(reply: str, block: Block, text: str) -> str | None:
    if reply in text or block.clipped:
        return reply
    # A client may lay the reply out anew, or take it from a field of JSON.
    written = set(wording.phrases(reply))
    if len(written & _phrases_in(block)) >= max(2, 0.7 * len(written)):
        return wording.labelled(text) or (reply if block.kind == "system" else text)
    return None
