"""How much of what was cut the summariser's own call had in it."""

import html
import re
from bisect import bisect_left
from collections.abc import Callable

from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.history import Block
from holdover.readers.harnesses.calls.turns import Turn
from holdover.readers.model import Event

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_SENTENCE_END = re.compile(r"[.!?]\W*?(?=\s)|[\n。]")
_FEWEST_WORDS = 4


def mark_shown(cut: list[tuple[Block, Event]], writers: list[Turn]) -> None:
    # A long history is summarised in pieces, and the pieces then together.
    pieces = (summary.writer for writer in writers if not writer.transcript for summary in writer.offered)
    given = [block for writer in (*writers, *filter(None, pieces)) for block in writer.call.blocks]
    if not writers or any(writer.call.previous_id for writer in writers) or any(block.clipped for block in given):
        return
    whole, joined, texts = set(given), wording.joined(given), list[str]()
    for block, event in cut:
        if event.kind not in ("text", "thinking") or not (text := event.text):
            continue
        if block in whole or text in joined:
            start, end = 0, len(text)
        else:
            texts = texts or _spellings(joined)
            start, end = max((_part_in(text, prompt) for prompt in texts), key=lambda part: part[1] - part[0])
        event.shown_from, event.shown_to = len(text[:start].encode()), len(text[:end].encode())


def _spellings(prompt: str) -> list[str]:
    """Its words alone. A transcript may be escaped as XML or as JSON, or not at all."""
    unescaped = html.unescape(_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", prompt))
    return [f" {' '.join(_WORD.findall(text))} " for text in {prompt: None, unescaped: None}]


def _part_in(text: str, prompt: str) -> tuple[int, int]:
    """The text, or the longer of its beginning and its end, as far as the prompt has it."""
    words = _WORD.findall(text)

    def lacks(part: list[str]) -> bool:
        return f" {' '.join(part)} " not in prompt

    if not lacks(words):
        return 0, len(text)

    def longest(part: Callable[[int], list[str]]) -> int:
        sizes = range(_FEWEST_WORDS, len(words))
        if not sizes or lacks(part(sizes[0])):
            return 0
        return sizes[bisect_left(sizes, True, key=lambda size: lacks(part(size))) - 1]

    head, tail = longest(lambda size: words[:size]), longest(lambda size: words[-size:])
    if not head and not tail:
        return 0, 0
    places = [word.span() for word in _WORD.finditer(text)]
    # Sentences begin and end in the same few words by chance, so only whole ones count.
    end = max((found.end() for found in _SENTENCE_END.finditer(text, 0, places[head][0])), default=0)
    after = _SENTENCE_END.search(text, places[-tail - 1][1]) if tail else None
    start = after.end() if after else len(text)
    return (start, len(text)) if len(text) - start > end else (0, end if head else 0)
