"""Sentences as arrays of integer ids: the form in which they are compared with summaries."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.lemmas import describe_words
from holdover.text.tokens import STOP_WORDS, words

Ints = NDArray[np.int64]
_HUMP = "([a-z])([A-Z])"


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

    def rows(self, sentences: Ints) -> "Bags":
        return Bags(self.ids, self.sizes[sentences], self.starts[sentences])

    def take(self, sentences: Ints) -> tuple[Ints, Ints]:
        """The ids of some sentences, each beside its sentence's place in `sentences`."""
        sizes = self.sizes[sentences]
        return np.repeat(np.arange(len(sentences)), sizes), self.ids[ranges(self.starts[sentences], sizes)]


@dataclass(frozen=True)
class Encoded:
    """Three views of the same sentences, all without the token rule's stop words."""

    tokens: Bags
    """Distinct words: the sets that Jaccard compares."""
    terms: Bags
    """Distinct stems, each as twice its id, plus one for a stop word of the language."""
    stems: Bags
    """Stems in order."""
    vocabulary: int
    """Every word's and stem's id is below this."""


def encode(sentences: pl.DataFrame, stop_words: Collection[str] | None) -> Encoded:
    """Encode each sentence's `words`. For stems, a name such as `parseConfig` is the words that it is made of."""
    humped = sentences["text"].str.contains(_HUMP).arg_true() if stop_words is None else pl.Series(dtype=pl.UInt32)
    apart = sentences.select("text")[humped].select(words(pl.col("text").str.replace_all(_HUMP, "$1 $2")))
    listed = pl.concat([sentences["words"], apart.to_series()])
    count, own = len(listed), np.arange(sentences.height)
    own[humped.to_numpy()] = np.arange(sentences.height, count)

    word, vocabulary = _number(listed.explode(empty_as_null=False, keep_nulls=False))
    described = describe_words(vocabulary, stop_words)
    stem_of, _ = _number(described["stem"])
    term_of = 2 * stem_of + described["stop"].to_numpy()
    kept = np.flatnonzero((~vocabulary.is_in(STOP_WORDS)).to_numpy()[word])
    sentence, word = np.repeat(np.arange(count), listed.list.len().fill_null(0).to_numpy())[kept], word[kept]
    return Encoded(
        tokens=_distinct(sentence, word, count, flag_bits=0),
        terms=_distinct(sentence, term_of[word], count, flag_bits=1).rows(own),
        stems=Bags.of(sentence, stem_of[word], count).rows(own),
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
