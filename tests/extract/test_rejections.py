import numpy as np
import polars as pl
import pytest

from holdover.extract import learned
from holdover.extract.learned.network import PLACE_VALUES, Weights
from holdover.extract.learned.rejections import LIKELY_FROM, REJECTED, RejectionNetwork, RejectionWeights
from holdover.extract.learned.terms import Vocabulary, cut_terms

WEIGHTS = RejectionWeights.load(learned.REJECTION_WEIGHTS)
VOCABULARY = Vocabulary(Weights.load(learned.WEIGHTS).words)
NETWORK = RejectionNetwork(WEIGHTS, VOCABULARY)


def invented(count):
    """Sentences of 0 to 80 terms, and their places."""
    random = np.random.default_rng(0)
    words = [*VOCABULARY.words[1:400], "zzyzxed", "渡"]
    texts = [" ".join(random.choice(words, size)) for size in [0, 1, *random.integers(80, size=count - 2)]]
    return pl.Series(texts), random.integers(PLACE_VALUES, size=(count, len(WEIGHTS.from_places)), dtype=np.uint8)


def by_the_book(text, place):
    def sigmoid(value):
        return 1 / (1 + np.exp(-value))

    terms = WEIGHTS.embeddings[VOCABULARY.ids(cut_terms(pl.Series([text])))].astype(float)
    hidden = sum(table[value] for table, value in zip(WEIGHTS.from_places, place, strict=True))
    for direction, ordered in enumerate([terms, terms[::-1]]):
        states = [np.zeros(WEIGHTS.from_states.shape[-1])]
        for term in ordered:
            given, held = term @ WEIGHTS.from_terms[:, direction], states[-1] @ WEIGHTS.from_states[:, direction]
            reset, update = sigmoid(given[:2] + held[:2])
            states.append((1 - update) * np.tanh(given[2] + reset * held[2]) + update * states[-1])
        hidden = hidden + np.max(states[1:], axis=0) @ WEIGHTS.from_peaks[direction]
    return np.maximum(hidden, 0) @ WEIGHTS.to_odds


def test_it_is_a_gru_but_for_rounding():
    texts, places = invented(40)
    expected = [by_the_book(text, place) for text, place in zip(texts, places, strict=True)]
    assert np.std(expected) > 0.5
    assert NETWORK.odds(texts, places) == pytest.approx(expected, abs=0.1)


def test_a_sentence_gets_the_same_odds_in_any_company():
    texts, places = invented(1200)
    together = NETWORK.odds(texts, places)
    assert NETWORK.odds(texts.reverse(), places[::-1])[::-1].tolist() == together.tolist()
    assert [NETWORK.odds(texts[[row]], places[[row]])[0] for row in range(30)] == together[:30].tolist()


def test_it_revises_only_whether_a_likely_rejection_is_one():
    margins = np.ones((3, 5), np.float32)
    margins[0, 0], margins[1, REJECTED] = -0.1, LIKELY_FROM
    texts, places = invented(3)
    assert np.argwhere(NETWORK.revise(margins, texts, places) != margins).tolist() == [[2, REJECTED]]
    assert NETWORK.revise(margins[:2], texts[:2], places[:2]).tolist() == margins[:2].tolist()
