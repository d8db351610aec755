"""The secrets that whole messages give away, to be masked in texts that lack the words which gave them away.

A piece of a message, such as a sentence or a value, loses what the message loses in that place. A secret that is odd
enough to be known again also goes wherever else it stands.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from operator import eq
from secrets import randbits
from typing import NamedTuple

import polars as pl

from holdover.privacy import cues
from holdover.privacy.guesses import could_be_secret, is_plain_value
from holdover.privacy.rules import MAIL
from holdover.privacy.secrets import mask_secrets
from holdover.privacy.words import Place, mask_places, secrets_gone

MASK = r"\[(?:secret|key|token|password|card|private key|email)\]"
# The columns of `events` that `messages` reads.
SAID = ("speaker", "kind", "text", "question", "tasks")
# A text that agrees with a message for this many characters beside a secret is quoting it.
_BESIDE = 12
_PART = re.compile(r"[^\W_]{3,}")
_RUN = re.compile(r"\S*")
_JOINED = re.compile(r"[a-z][A-Z]|[A-Za-z][_.!#%^&@+-]+[A-Za-z]")
_CODE = re.compile(r"[\s(\[{<$]")
# Code that hands a secret on is named after it, as in `token = next_token`.
_NAMED = re.compile(r"(?i)pass|pwd|secret|token|key|cred|auth|^[A-Z_]+$(?-i:(?<![a-z]))")
_ITEM_OPENS, _ITEM_CLOSES = re.compile(r"(?:[,;:] |`)$"), re.compile(r"[,;`\n]|$")


class _Sighting(NamedTuple):
    """A secret with what stands beside it on its line, and where one of its parts begins."""

    line: str
    start: int
    end: int
    part: int


def messages(events: pl.DataFrame) -> pl.Series:
    """What each of these events, which are in order, says. A reply comes with the line that asked for it."""
    prose = pl.when(kind="text").then(pl.col("text").str.tail(400)).forward_fill().shift()
    end = pl.when(speaker="user").then(prose.str.strip_chars_end())
    last_line = end.str.extract(r"[^\n]*$", 0)
    asked = pl.coalesce(
        "question",
        pl.when(last_line.str.tail(50).str.contains(cues.for_polars(cues.ANY))).then(last_line),
        # The request need not be the last thing that was said.
        pl.when(end.str.contains(cues.for_polars(rf"(?:{cues.PASSWORD}|{cues.SECRET})(?s:.*)\?"))).then(
            pl.lit("secret?")
        ),
    )
    return events.select(pl.concat_str(asked, "text", "tasks", separator="\n", ignore_nulls=True)).to_series()


class Scanner:
    """Looks through no text twice, as a server reads a session again whenever it has grown."""

    def __init__(self) -> None:
        # With a seed of its own, nobody can write a secret that passes for a text which had none.
        self._seed = randbits(64)
        self._seen = pl.Series(dtype=pl.UInt64)
        self._masked: dict[str, str] = {}

    def with_secrets(self, texts: pl.Series) -> pl.Series:
        digests = texts.hash(self._seed)
        is_new = ~digests.is_in(self._seen.implode())
        masked = _changed(new := texts.filter(is_new), mask_secrets)
        changed = masked != new
        self._masked |= zip(new.filter(changed), masked.filter(changed), strict=True)
        self._seen.append(digests.filter(is_new).unique())
        return texts.filter(texts.is_in(pl.Series(list(self._masked), dtype=pl.String).implode()))

    def mask(self, text: pl.Expr) -> pl.Expr:
        """For texts that it has looked through."""
        return text.replace(self._masked)


class KnownSecrets:
    def __init__(
        self, whole: Iterable[str | None] | pl.Series = (), mask: Callable[[pl.Expr], pl.Expr] = mask_secrets
    ) -> None:
        texts = pl.Series(whole if isinstance(whole, pl.Series) else list(whole), dtype=pl.String)
        # Each with the first row that tells of it.
        self.odd: dict[str, int] = {}
        self._sightings: dict[str, set[_Sighting]] = defaultdict(set)
        self._with_mail = texts.filter(texts.str.contains("@", literal=True))
        masked = _changed(texts, mask)
        for row in (masked != texts).arg_true().reverse():
            self._learn(texts[row], masked[row], row)

    def _learn(self, text: str, masked: str, row: int) -> None:
        self.odd |= dict.fromkeys(secrets_gone(text, masked), row)
        # A command that fetches a secret does not hold it.
        for start, end in (place for place in _taken(text, masked) if not text.startswith("$(", place[0])):
            secret = text[start:end].rstrip(".,;:)").rpartition(":")[2]
            is_all_that_was_said = text[start - 1 : start] == "\n" and not text[end:].strip() and len(secret) > 5
            if (_is_odd(secret) or is_all_that_was_said) and secret not in masked:
                self.odd[secret] = row
            before = text[max(0, start - _BESIDE) : start].rpartition("\n")[2]
            line = before + text[start:end] + text[end : end + _BESIDE].partition("\n")[0]
            place = len(before), len(before) + end - start
            for part in _PART.finditer(line, *place):
                self._sightings[part[0]].add(_Sighting(line, *place, part.start()))

    def hide(self, texts: pl.Series, mask: Callable[[pl.Expr], pl.Expr] = mask_secrets) -> pl.Series:
        """The texts without these secrets, and without what `mask` finds in each by itself."""
        pieces = _masked_at(texts.cast(pl.String), list(self._sightings), self._quoted)
        return self.without_repeats(_changed(pieces, mask))

    def without_parts_of_mail(self, texts: pl.Series) -> pl.Series:
        """Without the pieces of the messages' mail addresses, such as a name that is quoted as a value."""
        return _masked_at(texts, list(self._mail._sightings), self._mail._quoted)

    @cached_property
    def _mail(self) -> "KnownSecrets":
        return KnownSecrets(self._with_mail, lambda text: text.str.replace_all(MAIL, "[email]"))

    def without_repeats(self, texts: pl.Series, rows: pl.Series | None = None) -> pl.Series:
        """With `rows`, each text loses only what had been told by its row."""

        def repeats(text: str, secret: str, at: int) -> Iterator[Place]:
            if rows is None or self.odd[secret] <= rows[at]:
                # A short one may by chance be part of a name.
                pattern = re.escape(secret) if len(secret) > 8 else rf"(?a)(?<!\w){re.escape(secret)}(?!\w)"
                yield from (found.span() for found in re.finditer(pattern, text))

        return _masked_at(texts, list(self.odd), repeats)

    def _quoted(self, text: str, part: str, _: int) -> Iterator[Place]:
        for found in re.finditer(re.escape(part), text):
            yield from filter(None, (_overlap(text, found.start(), seen) for seen in self._sightings[part]))


def _is_odd(secret: str) -> bool:
    if len(secret) < 6 or _CODE.search(secret):
        return False
    if any(map(str.isdigit, secret)) and could_be_secret(secret):
        return True
    return len(secret) > 7 and bool(_JOINED.search(secret)) and is_plain_value(secret) and not _NAMED.search(secret)


def _changed(texts: pl.Series, change: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    return texts.to_frame("text").select(change(pl.col("text"))).to_series().alias(texts.name)


def _masked_at(texts: pl.Series, sought: list[str], places: Callable[[str, str, int], Iterable[Place]]) -> pl.Series:
    if not sought or (rows := texts.str.contains_any(sought).arg_true()).is_empty():
        return texts
    holding = texts.gather(rows)
    found = holding.str.extract_many(sought, overlapping=True).list.unique().to_list()
    masked = [
        mask_places(text, [place for one in theirs for place in places(text, one, row)])
        for row, text, theirs in zip(rows, holding, found, strict=True)
    ]
    return texts.clone().scatter(rows, masked)


def _taken(text: str, masked: str) -> Iterator[Place]:
    """Where masking took something from a text, less the quotation marks around it."""
    first, *between = (kept.rstrip(" ") for kept in re.split(MASK, masked))
    done = len(first)
    for number, kept in enumerate(between, 1):
        end = text.rfind(kept, done) if number == len(between) else text.find(kept, done + 1)
        if (kept and end < 0) or not (kept or number == len(between)):
            continue
        taken = text[done:end]
        if not re.fullmatch(MASK, secret := taken.strip(" \t\"'`\\")):
            start = done + taken.find(secret)
            yield start, start + len(secret)
        done = end + len(kept)


def _alike(one: str, other: str) -> int:
    """For how many characters they begin the same."""
    return sum(takewhile(bool, map(eq, one, other)))


def _overlap(text: str, at: int, seen: _Sighting) -> Place | None:
    """What the text has of the secret, if around `at` it quotes the line in which that was seen."""
    line, shift = seen.line, at - seen.part
    start = at - _alike(text[max(0, shift) : at][::-1], line[: seen.part][::-1])
    end = at + _alike(text[at : shift + len(line)], line[seen.part :])
    first, last = max(start, seen.start + shift), min(end, seen.end + shift)
    is_whole = last - first == seen.end - seen.start
    opens = start == shift or text[start - 1 : start] in ("", "\n")
    closes = end == shift + len(line) or text[end : end + 1] in ("", "\n", "…")
    # `user` alone tells nothing of `user_token`.
    piece = text[first:last]
    is_ordinary = not is_whole and piece.isalpha() and piece.islower()
    is_listed = _ITEM_OPENS.search(text, max(0, first - 2), first) and _ITEM_CLOSES.match(text, last)
    if is_listed and not is_ordinary and is_plain_value(piece) and not _NAMED.search(piece):
        return first, last
    if not (
        (opens and closes and not (is_ordinary and piece == text[start:end]))
        or max(first - start, end - last) >= _BESIDE
    ):
        return None
    # Another secret may begin as this one does.
    return first, last if last == seen.end + shift else last + len(_RUN.findall(text[last : last + 200])[0])
