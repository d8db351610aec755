"""Sentences as arrays of integer ids: the form in which they are compared with summaries."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.lemmas import describe_words
from holdover.text.tokens import STOP_WORDS

Ints = NDArray[np.int64]


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The ranges `start, ..., start + size - 1`, one after another."""
    found: Ints = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    found += np.arange(len(found))
    return found


@dataclass(frozen=True)
class Bags:
    """A list of ids for each sentence, stored end to end."""

    ids: Ints
    sizes: Ints
    starts: Ints

    @classmethod
    def of(cls, sentence: Ints, ids: Ints, sentences: int) -> "Bags":
        """Group ids that are already in the order of their sentences."""
        sizes = np.bincount(sentence, minlength=sentences)
        return cls(ids, sizes, sizes.cumsum() - sizes)

    def take(self, sentences: Ints) -> tuple[Ints, Ints]:
        """The ids of some sentences, each beside its sentence's place in `sentences`."""
        sizes = self.sizes[sentences]
        return np.repeat(np.arange(len(sentences)), sizes), self.ids[ranges(self.starts[sentences], sizes)]


@dataclass(frozen=True)
class Encoded:
    """Four views of the same sentences. All but `phrases` leave out the token rule's stop words."""

    tokens: Bags
    """Distinct words: the sets that Jaccard compares."""
    terms: Bags
    """Distinct stems, each as twice its id, plus one for a stop word of the language."""
    stems: Bags
    """Stems in order."""
    phrases: Bags
    """Each two adjacent stems."""
    vocabulary: int
    """Every word's and stem's id is below this."""


def encode(words: pl.Series, stop_words: Collection[str] | None) -> Encoded:
    """Encode each sentence's list of words."""
    count = len(words)
    word, vocabulary = _number(words.explode(empty_as_null=False, keep_nulls=False))
    described = describe_words(vocabulary, stop_words)
    stem_of, _ = _number(described["stem"])
    term_of = 2 * stem_of + described["stop"].to_numpy()
    sentence = np.repeat(np.arange(count), words.list.len().fill_null(0).to_numpy())

    stem = stem_of[word]
    adjacent = np.flatnonzero(sentence[1:] == sentence[:-1])
    phrases = Bags.of(sentence[adjacent], (stem[:-1] << 32 | stem[1:])[adjacent], count)

    kept = np.flatnonzero((~vocabulary.is_in(STOP_WORDS)).to_numpy()[word])
    sentence, word = sentence[kept], word[kept]
    return Encoded(
        tokens=_distinct(sentence, word, count, flag_bits=0),
        terms=_distinct(sentence, term_of[word], count, flag_bits=1),
        stems=Bags.of(sentence, stem[kept], count),
        phrases=phrases,
        vocabulary=len(vocabulary),
    )


def _number(strings: pl.Series) -> tuple[Ints, pl.Series]:
    """An id for each string, and the distinct strings by id."""
    # Categories of our own are freed afterwards; the global ones would grow with every batch.
    coded = strings.cast(pl.Categorical(pl.Categories.random()))
    ids = coded.to_physical().to_numpy().astype(np.int64)
    example = np.zeros(ids.max(initial=-1) + 1, np.int64)
    example[ids] = np.arange(len(ids))
    return ids, strings.gather(example)


def _distinct(sentence: Ints, ids: Ints, sentences: int, flag_bits: int) -> Bags:
    """Each sentence's ids once. Of ids that differ only in their flag, the lowest stays."""
    keys = np.sort(sentence << 32 | ids)
    keys = keys[np.diff(keys >> flag_bits, prepend=-1) != 0]
    return Bags.of(keys >> 32, keys & 0xFFFFFFFF, sentences)
