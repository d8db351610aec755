"""Sentences to the terms that the `learned` model reads: English words, punctuation, and one term for a code span.

The shared `words` lack punctuation, which says a lot here. A second regular expression would cost more than the whole
model, so terms are cut from the bytes with numpy and found by a hash, never built as strings.
"""

from string import ascii_lowercase, ascii_uppercase, digits
from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl

Integers = npt.NDArray[np.int64]

# Ids below those of the vocabulary. A word outside it is known by its ending alone.
EDGE, UNKNOWN = 0, 1
ENDINGS = ("ed", "ng", "ly", "on", "er", "le", "ts", "es", "ns", "rs")
FIRST_KNOWN = 2 + len(ENDINGS)

# Every byte is read as a lower-case letter, a space, or a mark that sorts below the letters. So `|` becomes `@`.
_READ_AS = {char: char for char in ascii_lowercase + "\n`'\"(),:;.!?*/=<>-_#+"} | {"|": "@", "\\": "/"}
_READ_AS |= dict(zip(ascii_uppercase, ascii_lowercase, strict=True)) | dict.fromkeys(digits, "0")
_PLAIN = bytes(ord(_READ_AS.get(chr(byte), " ")) for byte in range(256))
# In UTF-8 each of these is three bytes, the first 0xE2.
_WIDE_MARKS = {"’": "'", "—": "%", "–": "%", "→": "^", "“": '"', "”": '"', "✅": "+", "✓": "+"}
WIDE_SPELLING = {"%": "—", "^": "→", "@": "|"}

_HEAD_MASKS = np.array([(1 << 8 * size) - 1 for size in range(9)], np.uint64)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)
_SLOT_BITS = 20


def _pair(data: bytes) -> int:
    return int.from_bytes(data, "little")


_BY_ENDING = np.full(1 << 16, UNKNOWN, np.uint16)
_BY_ENDING[[_pair(ending.encode()) for ending in ENDINGS]] = range(2, FIRST_KNOWN)
_BY_WIDE_TAIL = np.full(1 << 16, ord(" "), np.uint8)
_BY_WIDE_TAIL[[_pair(wide.encode()[1:]) for wide in _WIDE_MARKS]] = [ord(mark) for mark in _WIDE_MARKS.values()]


class Terms(NamedTuple):
    """The terms of many sentences in a row. A line break stands before the first sentence and after each."""

    data: bytearray
    starts: Integers
    ends: Integers

    def slots(self) -> npt.NDArray[np.int64]:
        """A hash of each term's first eight bytes, with its last byte and its length if it is longer."""
        sizes = self.ends - self.starts
        keys = _overlapping(self.data, "<u8")[self.starts]
        keys &= _HEAD_MASKS.take(sizes, mode="clip")
        long = np.flatnonzero(sizes > 8)
        last = np.frombuffer(self.data, np.uint8)[self.ends[long] - 1]
        keys[long] += (sizes[long] << 8 | last).view(np.uint64) * _SPREAD
        keys *= _SPREAD
        keys >>= np.uint64(64 - _SLOT_BITS)
        return keys.view(np.int64)

    def spelled(self) -> list[str]:
        """The terms as text that `cut_terms` reads back."""
        found = (self.data[start:end].decode() for start, end in zip(self.starts, self.ends, strict=True))
        return [term.translate(str.maketrans(WIDE_SPELLING)) for term in found]


def cut_terms(texts: pl.Series) -> Terms:
    """Cut one or more sentences, which hold no line break, into runs of letters, of digits, or of one mark."""
    prose = texts.str.join(" \n ").str.replace_all(r"`[^`\n]*`", "`").cast(pl.Binary).item()
    # The spaces keep line breaks apart around a sentence with no terms, and let eight bytes be read at any term.
    raw = bytearray().join([b" \n ", prose, b" \n        "])
    data = raw.translate(_PLAIN)
    plain = np.frombuffer(data, np.uint8)
    wide = np.flatnonzero(np.frombuffer(raw, np.uint8) == 0xE2)
    plain[wide] = _BY_WIDE_TAIL[_overlapping(raw, "<u2")[wide + 1]]
    kinds = plain.clip(max=ord("a"))
    changes, filled = kinds[1:] != kinds[:-1], kinds != ord(" ")
    return Terms(data, np.flatnonzero(changes & filled[1:]) + 1, np.flatnonzero(changes & filled[:-1]) + 1)


def _overlapping(data: bytearray, dtype: str) -> npt.NDArray[np.uint64]:
    """The integer that begins at each byte."""
    return np.ndarray(len(data) - 7, dtype, data, strides=(1,))


class Vocabulary:
    """Gives terms their ids. Of two words with the same hash, the earlier one stands for both."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        slots, first = np.unique(cut_terms(pl.Series(words).str.join(" ")).slots()[:-1], return_index=True)
        self._ids = np.full(1 << _SLOT_BITS, UNKNOWN, np.uint16)
        self._ids[slots] = np.where(first == 0, EDGE, first + FIRST_KNOWN - 1)

    def ids(self, terms: Terms) -> npt.NDArray[np.uint16]:
        ids = self._ids.take(terms.slots())
        unknown = np.flatnonzero(ids == UNKNOWN)
        ids[unknown] = _BY_ENDING[_overlapping(terms.data, "<u2")[terms.ends[unknown] - 2]]
        # An unknown word can share the line break's hash, and must not end its sentence.
        edges = np.flatnonzero(ids == EDGE)
        ids[edges[np.frombuffer(terms.data, np.uint8)[terms.starts[edges]] != ord("\n")]] = UNKNOWN
        return ids
