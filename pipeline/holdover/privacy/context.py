"""Finds secrets by the words around them: near a cue such as `password`, whatever could be one."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

import polars as pl

from holdover.privacy import cues
from holdover.privacy.guesses import could_be_password, could_be_secret, is_plain_value, looks_random
from holdover.privacy.words import Place, mask_places, odd_words, trimmed

NEAR_WORDS, NEAR_CHARS = 12, 160
_KINDS = {
    "password": cues.PASSWORD,
    "login": cues.LOGIN,
    "secret": cues.SECRET,
    "doubtful": cues.DOUBTFUL,
    "code": cues.CODE,
}
_MASK = r"\[(?:secret|password|key|token|card|private key)\]"
_CUE = re.compile(
    f"(?P<mask>{_MASK})|" + "|".join(f"(?P<{kind}>{cues.for_lower_case(pattern)})" for kind, pattern in _KINDS.items())
)
# The dotted capital I is the one letter whose lower case is longer.
_DOTTED = "İ", "I"
_NUMBER = re.compile(r"(?<![\w.,#:/-])\d{3,}(?:[ -]\d{2,})*(?![\w%/]|[.,]\d)")

_QUOTES = "\"'`*“”„«»「」"
_FILLER = r"(?:now|still|just|actually|really|literally|simply|currently|always|set to|changed to|reset to)"
_IS = r"(?:is|was|stays|remains|(?:should|will|must) be|ist|lautet|est|es|é|è|är|er|[:=]|是|为|：|は|는)"
# What leads from a cue to its value: "for the admin user is now".
_LEADS_TO = rf"\w*[{_QUOTES}]*(?: (?:for|of|on|to|für|de|do|del|от)(?: [\w.@-]+){{1,4}}?)?(?:'s| ?{_IS})(?: {_FILLER})*"
_STATED = re.compile(rf"{_LEADS_TO}(?:(?<![A-Za-z])| )\s*[{_QUOTES}]*(?P<value>[!#-&(-)+-Z^_a-~À-ɏ]{{3,}})")
_PHRASE = re.compile(rf"{_LEADS_TO} (?P<value>[a-z]+(?: [a-z]+){{3,}})")
_QUOTED = re.compile(
    rf"""(?:{_LEADS_TO} |\w*["'`]?(?: to |, ?| value=| ))"""
    r"""(?P<quote>["'`])(?P<value>[^"'`\n\[]{3,60})(?P=quote)(?!\w)"""
)
_QUOTED_BEFORE = re.compile(r"""["'`](?P<value>[^\s"'`\[]{3,})["'`] (?:as|is|for) (?:[\w-]+ ){1,3}$""")
_BARE = re.compile(r"(?: to)? (?P<value>[^\s\[\"'`]{3,}?)(?:[.,;]?[ \t]*$|[.,;] | (?:because|and|for|on|so|since) )")
_GIVES = re.compile(r"(?:\b(?:with|using|and|login \S+|(?:set|reset|changed?)(?: \w+){1,2})|,|^) ?$")
_PAIR = re.compile(
    r"""\w*(?: (?:as|with|are|is|using)|:)+ [`*]*[\w.@-]+`?(?: / |[/:])`?(?P<value>[^\s/`*\[]{3,})(?!\S*/)"""
)
_CALLED_AN_ID = re.compile(r"""(?:(?i:(?:\b|_)id|uuid|commit|\bsha|hash|branch|session)|Id)[\\"'`:= (]+$""")
_ODD_QUOTATION = re.compile(r"""(["'`])((?=\S{0,30}[!@#%^&*])[^\s"'`/\[]{8,32})\1""")
_INTRODUCES = re.compile(r"[:：=>|?*][ \t]*$")
_ASKS_FOR_IT = re.compile(
    r"(?i)\bwh(?:at|ich)(?:'s| is)? (?:[\w-]+ ){0,3}pass(?:word|phrase)\b[^.?]*\?|pass(?:word|phrase)(?: is)?:\W*$"
)
_ALONE = re.compile(r"[ `*]*(\w{6,})[\s`*]*")
_PASS_AS_FIELD = re.compile(r"(?i)(?:^\s+|(?:login|user).*)pass[:=]$")
_SEPARATORS = "|\t,;"


def cue_starts(line: pl.Expr) -> pl.Expr:
    """The characters of a line at which a cue or a mask starts. `re` is far slower to find them."""
    lower = line.str.replace_all(*_DOTTED, literal=True).str.to_lowercase()
    pieces = lower.str.replace_all(cues.with_ascii_edges(f"{_MASK}|{cues.ANY}"), "\n$0").str.split("\n")
    return pieces.list.eval(pl.element().str.len_chars().cum_sum().shift().drop_nulls())


def mask_near_cues(text: str, cued_lines: Iterable[tuple[int, Sequence[int]]]) -> str:
    """`cued_lines` has the number, from 0, of each line that may hold a cue, and its `cue_starts`."""
    lines = text.split("\n")
    places: dict[int, list[Place]] = {}
    for number, starts in cued_lines:
        for row, place in _secrets_of(lines, number, starts):
            places.setdefault(row, []).append(place)
    for row, theirs in places.items():
        lines[row] = mask_places(lines[row], theirs)
    return "\n".join(lines)


def _secrets_of(lines: Sequence[str], number: int, starts: Sequence[int]) -> Iterator[tuple[int, Place]]:
    """What the cues of this line point to, in it and in the lines below."""
    line = lines[number]
    lower = line.replace(*_DOTTED).lower()
    found = [cue for start in starts if (cue := _CUE.match(lower, start)) and cue.lastgroup != "mask"]
    words = sorted([*odd_words(line), *_odd_quotations(line)]) if found else []
    for cue in found:
        near = words[
            bisect_left(words, (cue.start() - NEAR_CHARS, 0)) : bisect_left(words, (cue.end() + NEAR_CHARS, 0))
        ]
        for start, end in near:
            between = line[min(end, cue.end()) : max(start, cue.start())]
            if between.count(" ") <= NEAR_WORDS and _is_enough(cue, line, start, end):
                yield number, (start, end)
        yield from ((number, place) for place in _stated_values(line, cue))
    if found:
        yield from _in_columns(lines, number, found)
        if (_INTRODUCES.search(line[-9:]) and len(line) - found[-1].end() < 40) or len(line.split()) <= 2:
            yield from _introduced(lines, number, found[-1])
        for cue in [cue for cue in found if cue.lastgroup == "password"][-1:]:
            yield from _over_the_line_end(lines, number, NEAR_WORDS - line.count(" ", cue.end()))


def _odd_quotations(line: str) -> Iterator[Place]:
    """A made-up password may hold brackets and stops, which elsewhere end a word."""
    return (quoted.span(2) for quoted in _ODD_QUOTATION.finditer(line) if could_be_secret(re.sub(r"\W", "", quoted[2])))


def _is_enough(cue: re.Match[str], line: str, start: int, end: int) -> bool:
    """Whether this cue makes a secret of a word that could be a password."""
    if cue.lastgroup == "password":
        return True
    if _CALLED_AN_ID.search(line, max(0, start - 20), start):
        return False
    return (could_be_secret if cue.lastgroup in ("login", "secret") else looks_random)(line[start:end])


def _stated_values(line: str, cue: re.Match[str]) -> Iterator[Place]:
    """Plain words and numbers, which are secrets only where the sentence gives them as the value."""
    kind, before = cue.lastgroup, line[max(0, cue.start() - 80) : cue.start()]
    after = (cue.end(), cue.end() + 2 * NEAR_CHARS)
    if kind in ("code", "password") and (number := _NUMBER.search(line, *after)):
        fewest = 12 if cue[0].endswith("card") else 3 if cue[0].startswith(("cv", "security")) else 4
        if len(number[0]) >= fewest and line.count(" ", cue.end(), number.start()) <= 4:
            yield number.span()
    if kind == "login" and (pair := _PAIR.match(line, *after)):
        yield trimmed(line, *pair.span("value"))
    phrase = _PHRASE.match(line, *after) if cue[0].endswith(("phrase", "mnemonic")) else None
    if phrase and is_plain_value(phrase["value"].split()[0]):
        yield phrase.span("value")
    if (
        kind == "password"
        or cue[0] == "secret"
        or (cue[0] == "pass" and _PASS_AS_FIELD.search(before + line[cue.start() : cue.end() + 1]))
    ):
        bare = _BARE.match(line, *after) if kind == "password" and _GIVES.search(before) else None
        for value in filter(None, (_STATED.match(line, *after), _QUOTED.match(line, *after), bare)):
            start, end = value.span("value")
            word = line[start:end].rstrip(".,;:)")
            if is_plain_value(word):
                yield start, start + len(word)
        if (named := _QUOTED_BEFORE.search(before)) and is_plain_value(named["value"]):
            shift = cue.start() - len(before)
            yield shift + named.start("value"), shift + named.end("value")


def _introduced(lines: Sequence[str], number: int, cue: re.Match[str]) -> Iterator[tuple[int, Place]]:
    below = range(number + 1, min(number + 5, len(lines)))
    for row in islice((row for row in below if lines[row].strip() and "```" not in lines[row]), 1):
        alone = _ALONE.fullmatch(lines[row]) if cue.lastgroup == "password" else None
        if alone and _ASKS_FOR_IT.search(lines[number][-NEAR_CHARS:]) and is_plain_value(alone[1]):
            yield row, alone.span(1)
        for start, end in odd_words(lines[row]):
            if start < NEAR_CHARS and _is_enough(cue, lines[row], start, end):
                yield row, (start, end)


def _over_the_line_end(lines: Sequence[str], number: int, words: int) -> Iterator[tuple[int, Place]]:
    """The next line may go on with the sentence or the list. As it may not, its word has to look random."""
    below = range(number + 1, min(number + 3, len(lines)))
    for row in islice((row for row in below if lines[row].strip()), 1):
        line = lines[row][: 2 * NEAR_CHARS]
        for start, end in odd_words(line):
            is_near = start < NEAR_CHARS and line.count(" ", 0, start) <= words
            if is_near and looks_random(line[start:end]) and not _CALLED_AN_ID.search(line, max(0, start - 20), start):
                yield row, (start, end)


def _in_columns(lines: Sequence[str], number: int, found: list[re.Match[str]]) -> Iterator[tuple[int, Place]]:
    """The cells under a cue, if this line heads a table."""
    head = lines[number]
    separator = next((sign for sign in _SEPARATORS if sign in head), None)
    if separator is None or len(head) > 2 * NEAR_CHARS:
        return
    count, titles = head.count(separator), head.split(separator)
    if (number and lines[number - 1].count(separator) == count) or any(len(title.split()) > 3 for title in titles):
        return
    columns = {head.count(separator, 0, cue.start()): cue for cue in reversed(found)}
    for row in takewhile(lambda row: lines[row].count(separator) == count, range(number + 1, len(lines))):
        cells = lines[row].split(separator)
        for column, cue in columns.items():
            value = cells[column].strip(f" \r{_QUOTES}")
            is_stated = cue.lastgroup in ("password", "code") and value.isalnum() and is_plain_value(value)
            if is_stated or (" " not in value and could_be_password(value) and _is_enough(cue, value, 0, len(value))):
                start = sum(len(cell) + 1 for cell in cells[:column]) + cells[column].index(value)
                yield row, (start, start + len(value))
