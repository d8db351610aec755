"""What the words of a prompt tell: that it is a summary, asks for one, quotes a message, or is another's like."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count
from operator import ne

from holdover.readers.harnesses.calls.history import Block
from holdover.readers.harnesses.claude_code import wrappers as claude_code

_TALK = r"(?:conversation|chat|history|context|discussion|dialog(?:ue)?|messages|session|turns|exchanges?|work)"
_EARLIER = r"(?:earlier|previous|prior|older|past|preceding|compacted|condensed|compressed|summari[sz]ed)"
_LABEL = re.compile(
    rf"(?i)(?:summary|recap) of (?:\w+ ){{0,3}}(?:{_TALK}|{_EARLIER})\b[^:\n]{{0,80}}[:\n]"
    rf"|(?:{_TALK}|{_EARLIER}|running|rolling|current)[ _-]summary\W{{0,3}}?(?:so far)?[:\n\]>]"
    rf"|^\W*(?:summary|recap)(?: so far| to date)?[*\s]*[:\]]|^#* ?summary(?: so far)?\n"
    rf"|{_TALK} (?:\w+ ){{0,5}}(?:summari[sz]ed|compacted|condensed)\b[^:\n]{{0,80}}[:\n\]]"
    r"|<(?:[\w-]*summary|state_snapshot)>"
    r"|Another language model started to solve this problem[^\n]*\n"
    rf"|{claude_code.SUMMARY_OPENING}"
)
_IMPERATIVE = re.compile(
    r"(?i)\b(?:write|create|give|provide|produce|make|generate|update|extend|need|want|summari[sz]e)\b[^.\n]*\Z"
    r"|\bsummari[sz]e\b"
)
_ASKS = re.compile(r"(?i)summar|compact|condens|compress|recap\b|hand-?off|snapshot|context extraction|résum|zusammenf")
_ENCLOSED = re.compile(r"<([\w-]*summary|state_snapshot)>(.*)</\1>", re.DOTALL)
_SCRATCH = re.compile(r"\A\s*<(analysis|think|thinking|scratchpad)>.*?</\1>", re.DOTALL)
_NOTICE = re.compile(r"(?i)truncat|omitted|removed|dropped|trimmed|cleared")
# LangChain's, where it has given the summariser nothing.
_NO_SUMMARY = ("Previous conversation was too long to summarize.", "Error generating summary", "(no summary available)")
_BREAK = re.compile(r'[\n.:<>\[\]"\\。]')
_WORD = re.compile(r"\w{4,}")
_HEAD = 400
_ENDS_ALIKE = 30


def labelled(text: str) -> str | None:
    """The summary, less its wrapper, if the text says that it is one."""
    label = _LABEL.search(text[:_HEAD])
    if not label or _IMPERATIVE.search(text, 0, label.start()):
        return None
    if label[0] == claude_code.SUMMARY_OPENING:
        return claude_code.unwrap_summary(text[label.start() :]).strip()
    enclosed = _ENCLOSED.search(text)
    summary = (enclosed[2] if enclosed else text[label.end() :].lstrip("*]:")).strip()
    return "" if summary.startswith(_NO_SUMMARY) else summary


def label_in(fragment: str) -> str | None:
    """How a summary begins in what is left of a request, if there is one."""
    text = fragment[:20_000].replace("\\n", "\n")
    label = _LABEL.search(text)
    if not label or _IMPERATIVE.search(text[max(0, label.start() - _HEAD) : label.start()].rpartition('"')[2]):
        return None
    return re.split(r'["\\]', text[label.end() :].lstrip())[0][:80]


def without_scratch(reply: str) -> str:
    """The part of a summariser's reply that clients keep."""
    reply = _SCRATCH.sub("", reply)
    return (enclosed[2] if "</" in reply and (enclosed := _ENCLOSED.search(reply)) else reply).strip()


def asks_for_summary(prompt: str) -> bool:
    return bool(_ASKS.search(prompt[: 5 * _HEAD]) or _ASKS.search(prompt[-5 * _HEAD :]))


def is_notice(text: str) -> bool:
    """Whether it only says that messages are gone."""
    return len(text) < _HEAD / 2 and bool(_NOTICE.search(text))


def phrases(text: str) -> list[str]:
    """Pieces that stay the same when the text is quoted, wrapped or escaped."""
    return [phrase[-32:] for phrase in map(str.strip, _BREAK.split(text)) if len(phrase) >= 8]


def ends(text: str) -> list[str]:
    """Its first and last phrases, by which to find it in another text."""
    return list(dict.fromkeys(phrases(text[:_HEAD])[:1] + phrases(text[-_HEAD:])[-1:]))


def long_words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def joined(blocks: Sequence[Block]) -> str:
    return "\n".join(block.text for block in blocks)


def same_start(ours: Sequence[object], theirs: Sequence[object]) -> int:
    return next(compress(count(), map(ne, ours, theirs)), min(len(ours), len(theirs)))


@lru_cache(maxsize=256)
def alike(earlier: tuple[Block, ...], later: tuple[Block, ...]) -> bool:
    """Whether two system prompts are one agent's. Dates, memories and summaries in them come and go."""
    if earlier == later or not earlier:
        return True
    ours, theirs = joined(earlier), joined(later)
    shorter = min(len(ours), len(theirs))
    same_ends = same_start(ours[:99], theirs[:99]) + same_start(ours[:-99:-1], theirs[:-99:-1])
    same_lines = sum(map(len, set(ours.splitlines()) & set(theirs.splitlines())))
    return bool(shorter) and (same_ends >= min(_ENDS_ALIKE, 0.7 * shorter) or same_lines > shorter / 2)
