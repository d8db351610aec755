"""What the words of a prompt tell: that it is a summary, asks for one, quotes a message, or is another's like."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import compress, count, pairwise
from operator import ne

from holdover.readers.harnesses.calls.history import Block
from holdover.readers.harnesses.claude_code import wrappers as claude_code

_TALK = r"(?:conversation|chat|history|context|dialog(?:ue)?|messages|session|turns|exchanges?)"
_EARLIER = r"(?:earlier|previous|prior|older|past|preceding|compacted|condensed|compressed|running|rolling|current)"
_SURE = (
    rf"(?:summary|recap) of (?:\w+ ){{0,3}}{_TALK}\b[^:\n]{{0,80}}[:\n]"
    rf"|{_TALK}[ _-]summary\W{{0,3}}?(?:so far)?[:\n\]]"
    rf"|{_TALK} (?:\w+ ){{0,5}}(?:summari[sz]ed|compacted|condensed)\b[^:\n]{{0,80}}[:\n\]]"
    r"|(?<!<details>)(?<!<details>\n)<(?:[\w-]*summary|state_snapshot)>"
    r"|Another language model started to solve this problem[^\n]*\n"
    rf"|{claude_code.SUMMARY_OPENING}"
)
_SURE_LABEL = re.compile(_SURE, re.IGNORECASE)
# People head their own prompts so too, so these count only where history is seen to have gone.
_LABEL = re.compile(
    rf"{_SURE}|(?:summary|recap) of (?:\w+ ){{0,3}}(?:work|discussion|progress|{_EARLIER})\b[^:\n]{{0,80}}[:\n]"
    rf"|{_EARLIER}[ _-]summary\W{{0,3}}?[:\n\]]|^\W*(?:summary|recap)(?: so far| to date)?[*\s]*[:\]\n]",
    re.IGNORECASE,
)
_IMPERATIVE = re.compile(
    r"(?i)\b(?:write|create|give|provide|produce|make|generate|update|extend|need|want|summari[sz]e)\b[^.\n]*\Z"
    r"|\bsummari[sz]e\b"
)
_ASKS = re.compile(r"(?i)summar|compact|condens|compress|recap\b|hand-?off|snapshot|context extraction|résum|zusammenf")
_OPENING = re.compile(r"(?im)^ *<([\w-]*summary|state_snapshot)>")
_SCRATCH = re.compile(r"\A\s*<(analysis|think|thinking|scratchpad)>.*?</\1>", re.DOTALL)
_NOTICE = re.compile(r"(?i)truncat|omitted|removed|dropped|trimmed|cleared")
# LangChain's, where it has given the summariser nothing.
_NO_SUMMARY = ("Previous conversation was too long to summarize.", "Error generating summary", "(no summary available)")
_BREAK = re.compile(r'[\n.:<>\[\]"\\。]')
_WORD = re.compile(r"\w{4,}")
_HEAD = 400
_ENDS_ALIKE = 30


def labelled(text: str, *, surely: bool = False) -> str | None:
    """The summary, less its wrapper, if the text says that it is one."""
    label = (_SURE_LABEL if surely else _LABEL).search(text[:_HEAD])
    if not label or _IMPERATIVE.search(text, 0, label.start()):
        return None
    if label[0] == claude_code.SUMMARY_OPENING:
        return claude_code.unwrap_summary(text[label.start() :]).strip()
    rest = text[label.end() :].lstrip("*]:")
    summary = _unenclosed(text[label.start() :] if label[0].startswith("<") else rest)
    return "" if summary.startswith(_NO_SUMMARY) else summary


def in_system(text: str, before: str, first: str) -> str | None:
    """A new summary within a system prompt, given the prompt of the call before and of the first call.

    It runs from a label, over lines that have changed, to where the fixed text resumes.
    """
    lines, known, fixed = text.splitlines(), set(before.splitlines()), set(first.splitlines())
    last = max((at for at, line in enumerate(lines) if line.strip() and line not in known), default=-1)
    for at in range(last, -1, -1):
        if "summar" in (line := lines[at].lower()) and labelled(f"{line}\n") is not None:
            end = last + 1
            while end < len(lines) and lines[end].strip() and (lines[end] not in fixed or lines[end][:2] == "</"):
                end += 1
            # Where most of it is fixed text, the label was part of the instructions.
            if sum(line in fixed for line in lines[at + 1 : end] if line.strip()) <= (end - at) // 2:
                return labelled("\n".join(lines[at:end]))
    return None


@lru_cache(maxsize=256)
def has_label(system: tuple[Block, ...]) -> bool:
    return any(_SURE_LABEL.search(f"{line}\n") for line in joined(system).lower().splitlines() if "summar" in line)


def label_in(fragment: str) -> str | None:
    """How a summary begins in what is left of a request, if there is one."""
    text = fragment[:20_000].replace("\\n", "\n")
    label = _SURE_LABEL.search(text)
    if not label or _IMPERATIVE.search(text[max(0, label.start() - _HEAD) : label.start()].rpartition('"')[2]):
        return None
    return re.split(r'["\\]', text[label.end() :].lstrip())[0][:80]


def without_scratch(reply: str) -> str:
    """The part of a summariser's reply that clients keep."""
    return _unenclosed(_SCRATCH.sub("", reply))


def _unenclosed(text: str) -> str:
    """What its tags enclose, if one opens a line near its start. Further on, a summary may only speak of such tags."""
    opening = _OPENING.search(text, 0, _HEAD)
    end = text.rfind(f"</{opening[1]}>") if opening else -1
    return (text[opening.end() : end if end > 0 else None] if opening else text).strip()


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
    found = phrases(text if len(text) < 2 * _HEAD else f"{text[:_HEAD]}\n{text[-_HEAD:]}") if text else []
    return list(dict.fromkeys(found[:1] + found[-1:]))


def turns_of_phrase(text: str) -> set[int]:
    """Hashes of its longer words, alone and in pairs."""
    words = _WORD.findall(text.lower())
    return {*map(hash, words), *map(hash, pairwise(words))}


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
