"""Cuts text into the words that could be secrets, and masks a known secret wherever it stands."""

import re
from collections import Counter
from collections.abc import Collection

from holdover.privacy.guesses import could_be_password, could_be_secret

Place = tuple[int, int]

# Scripts without spaces end a word too. In JSON a line break is a backslash and a letter.
_WORD = re.compile(r"""\\[nrt]|([!#-&*+\-./0-9?-Z^_a-z~À-ɏ]{5,}(?:=+(?![\w"'`$\[{(\\]))?)""")
_PARAMETER = re.compile(r"[?&][\w-]+$")


def odd_words(text: str) -> list[Place]:
    """Where each word stands that could be a password, in order."""
    places = (trimmed(text, *word.span()) for word in _WORD.finditer(text) if word[1] and not _is_plain(word[1]))
    return [(start, end) for start, end in places if could_be_password(text[start:end])]


def _is_plain(word: str) -> bool:
    return word.isalpha() and word[1:].islower()


def trimmed(text: str, start: int, end: int) -> Place:
    """Without the emphasis and the stops around it, or the name of a URL's next parameter."""
    word = text[start:end]
    if text[end : end + 1] == "=":
        word = _PARAMETER.sub("", word)
    kept = word.rstrip(".*?,;")
    if kept.rstrip("!").isalpha():
        kept = kept.rstrip("!")
    return start + len(kept) - len(kept.lstrip("*")), start + len(kept)


def mask_places(text: str, places: list[Place]) -> str:
    pieces, done = [], 0
    for start, end in sorted(places):
        if start >= done:
            pieces += [text[done:start], "[secret]"]
        done = max(done, end)
    return "".join(pieces) + text[done:]


def secrets_gone(text: str, masked: str) -> set[str]:
    """The words that masking took from a text, if they are odd enough to be known again without their cue."""
    lines, masked_lines = Counter(text.split("\n")), Counter(masked.split("\n"))
    before, after = ("\n".join(changed.elements()) for changed in (lines - masked_lines, masked_lines - lines))
    had, has = (Counter(side[start:end] for start, end in odd_words(side)) for side in (before, after))
    # A word can run on past its secret, as in `user:secret@host`, and a detail can be a piece of one.
    pieces = {piece for word in had - has for piece in re.split(r"[\W_]+", word) if piece not in after}
    gone = pieces.union(had - has)
    return {word for word in gone if len(word) > 5 and could_be_secret(word) and any(map(str.isdigit, word))}


def mask_known(text: str, secrets: Collection[str]) -> str:
    # Looking for each of a few is far quicker than cutting a long text into words.
    if len(secrets) < 100 and not any(secret in text for secret in secrets):
        return text
    return mask_places(text, [(start, end) for start, end in odd_words(text) if text[start:end] in secrets])
