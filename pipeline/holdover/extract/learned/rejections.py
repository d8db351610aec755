"""A second look at the statements that may be rejections, by a recurrent network that reads them from both ends.

Whether "instead of" turns an option down or describes a bug depends on words far from it, which the first model's short
window cannot relate. Reading in order costs too much for every sentence, so only the likely ones get it.
"""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt
import polars as pl

from holdover.extract.learned.network import OUTPUTS, Floats, hidden_units
from holdover.extract.learned.terms import EDGE, Integers, Vocabulary, cut_terms

REJECTED = OUTPUTS.index("rejected")
# A statement is read again if the first model's margin for `rejected` is above this.
LIKELY_FROM = -1
_BATCH_SENTENCES = 512
# States are rounded to this many steps a unit, so that their products with the weights sum exactly in any batch.
_STATE_STEPS = 128


class RejectionWeights(NamedTuple):
    """A GRU in each direction. Its gates are reset, update and new, and its term ids are the first model's."""

    embeddings: npt.NDArray[np.int8]  # term id × dimension
    from_terms: Floats  # gate × direction × dimension × unit
    from_states: Floats  # gate × direction × unit × unit
    from_peaks: Floats  # direction × unit × hidden unit
    from_places: Floats  # cue × value × hidden unit
    to_odds: Floats  # hidden unit
    to_margin: Floats  # the weights of these odds and of the first model's margin; the bias, less the threshold

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(*(arrays[name] for name in cls._fields))

    def save(self, path: Path) -> None:
        np.savez_compressed(path, **self._asdict())


def likely_rejections(margins: Floats) -> Integers:
    return np.flatnonzero((margins[:, 0] >= 0) & (margins[:, REJECTED] > LIKELY_FROM))


class RejectionNetwork:
    def __init__(self, weights: RejectionWeights, vocabulary: Vocabulary) -> None:
        self._weights, self._vocabulary = weights, vocabulary
        # A sigmoid is (1 + tanh(x / 2)) / 2. The inner halves, and the reset gate's outer one, go into the weights.
        from_terms = weights.from_terms * np.array([0.5, 0.5, 1], np.float32)[:, None, None, None]
        self._from_states = weights.from_states * np.float32(0.5)
        tables = weights.embeddings.astype(np.float32) @ from_terms
        # The backward direction's rows follow the forward one's.
        self._tables = tables.reshape(len(tables), -1, tables.shape[-1])
        self._first_rows = np.array([[0], [len(weights.embeddings)]])

    def revise(self, margins: Floats, texts: pl.Series, places: npt.NDArray[np.uint8]) -> Floats:
        """The first model's `margins`, with a better one for `rejected` where that is in question."""
        rows, revised = likely_rejections(margins), margins.copy()
        if len(rows):
            own, first, bias = self._weights.to_margin
            odds = self.odds(texts.gather(rows), places[rows])
            revised[rows, REJECTED] = own * odds + first * margins[rows, REJECTED] + bias
        return revised

    def odds(self, texts: pl.Series, places: npt.NDArray[np.uint8]) -> Floats:
        """For each sentence, the log odds that it is a rejection, less a constant."""
        weights, odds = self._weights, np.empty(len(texts), np.float32)
        ids = self._vocabulary.ids(cut_terms(texts))
        edges = np.flatnonzero(ids == EDGE)
        longest_first = np.argsort(-np.diff(edges), kind="stable")
        for start in range(0, len(texts), _BATCH_SENTENCES):
            rows = longest_first[start : start + _BATCH_SENTENCES]
            sums = (self._peaks(ids, edges[rows], edges[rows + 1]) @ weights.from_peaks).sum(axis=0)
            odds[rows] = hidden_units(sums, weights.from_places, places[rows]) @ weights.to_odds
        return odds

    def _peaks(self, ids: npt.NDArray[np.uint16], starts: Integers, ends: Integers) -> Floats:
        """The highest state of each direction, sentence and unit. The sentences come longest first."""
        steps = np.arange(ends[0] - starts[0] + 1)
        terms = ids.take(np.stack([starts + steps[:, None], ends - steps[:, None]], axis=1), mode="clip")
        unfinished = np.searchsorted(starts - ends, -steps, side="right")
        states = np.zeros((2, len(starts), self._tables.shape[-1]), np.float32)
        peaks = np.full_like(states, -1)
        for rows, count in zip(terms + self._first_rows, unfinished, strict=True):
            states = _step(states[:, :count], self._tables.take(rows[:, :count], axis=1), self._from_states)
            np.maximum(peaks[:, :count], states, out=peaks[:, :count])
        return peaks


def _step(states: Floats, inputs: Floats, from_states: Floats) -> Floats:
    """The states after one more term. It works in place, as new arrays would cost as much as the arithmetic."""
    sums = states @ from_states
    gates = sums[:2]
    new: Floats = sums[2]
    gates += inputs[:2]
    np.tanh(gates, out=gates)
    gates += 1
    reset, update = gates
    new *= reset
    new += inputs[2]
    np.tanh(new, out=new)
    states -= new
    update *= states
    update *= 0.5
    new += update
    new *= _STATE_STEPS
    np.rint(new, out=new)
    new *= 1 / _STATE_STEPS
    return new
