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
    tokens, terms = _distinct(sentence, word, term_of, count)
    return Encoded(
        tokens=tokens.rows(np.arange(sentences.height)),
        terms=terms.rows(own),
        stems=Bags.of(sentence, stem_of[word], count).rows(own),
        vocabulary=vocabulary,
    )


def _distinct(sentence: Ints, word: Ints, term_of: Ints, sentences: int) -> tuple[Bags, Bags]:
    """Each sentence's words once, and its terms once. Of terms that differ only in their flag, the lowest stays."""
    # With the words ranked by their terms, one sort serves both.
    by_term = pl.Series(term_of).arg_sort().to_numpy().astype(np.int64)
    rank = np.empty_like(by_term)
    rank[by_term] = np.arange(len(by_term))
    keys = sorted_keys(sentence << 32 | rank[word])
    keys = keys[np.diff(keys, prepend=-1) != 0]
    sentence, word = keys >> 32, by_term[keys & 0xFFFFFFFF]
    term = term_of[word]
    new = np.diff(sentence << 32 | term >> 1, prepend=-1) != 0
    return Bags.of(sentence, word, sentences), Bags.of(sentence[new], term[new], sentences)
