"""Sentences as arrays of integer ids: the form in which they are compared with summaries."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from holdover.text.bags import Bags, Ints, number, sorted_keys, to_bags
from holdover.text.lemmas import describe_words
from holdover.text.tokens import STOP_WORDS, words_of_lines

_HUMP = "([a-z])([A-Z])"
# Line numbers, counts, the `ll` of "we'll" and the `py` of a file's name: a faithful summary often leaves them out.
_SCRAP = "^(?:[0-9]+|[a-z0-9]{1,2})$"


@dataclass(frozen=True)
class Encoded:
    """Three views of the same sentences, all without the token rule's stop words."""

    tokens: Bags
    """Distinct words: the sets that Jaccard compares."""
    terms: Bags
    """Distinct stems, each as twice its id, plus one for a stop word of the language or a scrap."""
    stems: Bags
    """Stems in order."""
    vocabulary: pl.Series
    """The words by id. No stem's id is higher."""


def encode(statements: pl.DataFrame, passages: pl.DataFrame, stop_words: Collection[str] | None = None) -> Encoded:
    """The statements' `words`, then the passages'. For stems, a name such as `parseConfig` is its two words."""
    sentences = pl.concat(side.select("text", "words") for side in (statements, passages))
    humped = sentences["text"].str.contains(_HUMP).arg_true() if stop_words is None else pl.Series(dtype=pl.UInt32)
    apart = sentences["text"].gather(humped).str.replace_all(_HUMP, "$1 $2").str.replace_all("\n", " ", literal=True)
    listed = pl.concat([sentences["words"], words_of_lines(apart)])
    count, own = len(listed), np.arange(sentences.height)
    own[humped.to_numpy()] = np.arange(sentences.height, count)

    bags, vocabulary = to_bags(listed)
    described = describe_words(vocabulary, stop_words)
    stem_of, _ = number(described["stem"])
    term_of = 2 * stem_of + (described["stop"] | vocabulary.str.contains(_SCRAP)).to_numpy()
    kept = np.flatnonzero((~vocabulary.is_in(STOP_WORDS)).to_numpy()[bags.ids])
    sentence, word = np.repeat(np.arange(count), bags.sizes)[kept], bags.ids[kept]
    return Encoded(
        tokens=_distinct(sentence, word, count, flag_bits=0).rows(np.arange(sentences.height)),
        terms=_distinct(sentence, term_of[word], count, flag_bits=1).rows(own),
        stems=Bags.of(sentence, stem_of[word], count).rows(own),
        vocabulary=vocabulary,
    )


def _distinct(sentence: Ints, ids: Ints, sentences: int, flag_bits: int) -> Bags:
    """Each sentence's ids once. Of ids that differ only in their flag, the lowest stays."""
    keys = sorted_keys(sentence << 32 | ids)
    keys = keys[np.diff(keys >> flag_bits, prepend=-1) != 0]
    return Bags.of(keys >> 32, keys & 0xFFFFFFFF, sentences)
