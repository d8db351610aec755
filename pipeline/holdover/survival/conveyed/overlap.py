"""How much of a statement's wording a summary holds, and how close together.

Weights are small integers, so sums are exact: no score depends on the order of ids, and so not on the batch.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.survival.encoding import Encoded
from holdover.text.bags import Bags, Ints, ranges

Floats = NDArray[np.float64]

OVERLAPS = (
    "best_overlap",
    "closest",
    "nested",
    "terms",
    "anywhere",
    "first",
    "second",
    "third",
    "near",
    "around",
)
RUN = 8
USUAL_STEMS = 1400
STOP_WORD_WEIGHT = 0.7
BLOCK_CELLS = 1 << 21
# To index a summary costs about as much as to compare this many statements with it.
_INDEX_COST = 64


def measure_overlap(passages: pl.DataFrame, pairs: pl.DataFrame, encoded: Encoded) -> pl.DataFrame:
    """A row for each pair, in order.

    `closest` is the row of the closest passage, null if none shares a stem. `nested` is the share of the shorter of the
    two that the longer holds, and `terms` counts the statement's stems.
    The rest are shares of the statement, with a stem weighing less the more often this summary uses it: the share
    found `anywhere`; in the `first`, `second` and `third` best sentence; in the best run of 8 stems (`near`), and
    in the best two runs in a row (`around`).
    """
    statement = pairs["statement"].to_numpy().astype(np.int64)
    first_passage = len(encoded.tokens.sizes) - passages.height
    summaries = max(frame["round_row"].to_numpy().astype(np.int64).max(initial=-1) for frame in (passages, pairs)) + 1
    sentences_of, pairs_of = (_rows_by_summary(frame, summaries) for frame in (passages, pairs))
    stems = np.bincount(passages["round_row"].to_numpy(), encoded.stems.sizes[first_passage:], summaries)
    cells = np.maximum(stems.astype(np.int64), sentences_of.sizes)
    measured = np.zeros((len(OVERLAPS), pairs.height))
    for group in _groups(cells, pairs_of.sizes):
        summary, sentences = sentences_of.take(group)
        index = _Summaries(encoded, summary, sentences + first_passage)
        summary, rows = pairs_of.take(group)
        # A summary can be as long as its span, so the statements go through in blocks.
        step = max(1, BLOCK_CELLS // cells[group].max())
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            measured[:, rows[block]] = index.compare(statement[rows[block]], summary[block])
    closest = pl.when(pl.col("anywhere") > 0).then(pl.col("closest") - first_passage).cast(pl.UInt32)
    return pl.DataFrame(dict(zip(OVERLAPS, measured, strict=True))).with_columns(closest=closest)


def _rows_by_summary(frame: pl.DataFrame, summaries: int) -> Bags:
    summary = frame["round_row"].to_numpy().astype(np.int64)
    order = summary.argsort(kind="stable")
    return Bags.of(summary[order], order, summaries)


def _groups(cells: Ints, pairs: Ints) -> list[Ints]:
    """The summaries with something to compare. Those of like length go together, or calls would cost more than work."""
    wanted = np.flatnonzero(cells * pairs)
    wanted = wanted[cells[wanted].argsort(kind="stable")]
    work = (cells * (pairs + _INDEX_COST))[wanted].cumsum()
    group = work // BLOCK_CELLS + np.log2(cells[wanted]).astype(np.int64)
    return np.split(wanted, np.flatnonzero(np.diff(group, prepend=-1)))[1:]


def _places(owner: Ints) -> Ints:
    """Each row's place among the rows of its owner, which are together."""
    sizes = np.bincount(owner)
    return ranges(np.zeros_like(sizes), sizes)


class _Postings:
    """For each summary and id, the places that hold it. One less than `apart` after another is left out."""

    def __init__(self, summary: Ints, ids: Ints, place: Ints, shape: tuple[int, int], apart: int = 0) -> None:
        summaries, vocabulary = shape
        # The ids that these summaries use are numbered from 1, as a table of all the batch's would be mostly empty.
        self._local = np.zeros(vocabulary, np.int32)
        self._local[ids] = 1
        used = np.flatnonzero(self._local)
        self._local[used], self._width = np.arange(1, len(used) + 1), len(used) + 1
        keys = self.keys(summary, ids)
        # A stable sort of 16 bits or fewer is by radix, and several times as quick.
        order = keys.astype(np.min_scalar_type(summaries * self._width)).argsort(kind="stable")
        keys, self._place = keys[order], place[order]
        if apart:
            kept = np.flatnonzero(np.diff(keys << 32 | self._place, prepend=-apart) >= apart)
            keys, self._place = keys[kept], self._place[kept]
        self.counts = np.bincount(keys, minlength=summaries * self._width)
        self._starts = self.counts.cumsum() - self.counts

    def keys(self, summary: Ints, ids: Ints) -> Ints:
        return summary * self._width + self._local.take(ids)

    def places(self, keys: Ints) -> tuple[Ints, Ints]:
        """How many places each key has, and all those places."""
        counts = self.counts[keys]
        return counts, self._place[ranges(self._starts[keys], counts)]

    def shared(self, row: Ints, keys: Ints, shape: tuple[int, int], weights: Floats | None = None) -> Floats:
        """Statements by places: the count, or the weight, of the ids that both hold."""
        counts, cell = self.places(keys)
        cell += np.repeat(row * shape[1], counts)
        each = None if weights is None else np.repeat(weights, counts)
        return np.bincount(cell, each, shape[0] * shape[1]).reshape(shape).astype(np.float64, copy=False)


class _Summaries:
    """An index of some summaries, from their `sentences` and the number of the `summary` that each belongs to."""

    def __init__(self, encoded: Encoded, summary: Ints, sentences: Ints) -> None:
        self.encoded = encoded
        place, shape = _places(summary), (summary[-1] + 1, len(encoded.vocabulary))
        self.first = np.flatnonzero(place == 0)
        self.sentences = sentences
        self.sizes = np.zeros((shape[0], place.max() + 1))
        self.sizes[summary, place] = encoded.tokens.sizes[sentences]
        row, tokens = encoded.tokens.take(sentences)
        self.tokens = _Postings(summary[row], tokens, place[row], shape)
        row, terms = encoded.terms.take(sentences)
        self.terms = _Postings(summary[row], terms >> 1, place[row], shape)
        row, stems = encoded.stems.take(sentences)
        # No run may count a stem twice.
        self.stems = _Postings(summary[row], stems, _places(summary[row]), shape, apart=RUN)
        self.lengths = np.bincount(summary[row], minlength=shape[0])

    def compare(self, statements: Ints, summary: Ints) -> list[Floats | Ints]:
        """The OVERLAPS of some statements, each with its `summary`."""
        count, _ = shape = len(statements), self.sizes.shape[1]
        row, terms = self.encoded.terms.take(statements)
        keys = self.terms.keys(summary[row], terms >> 1)
        uses = self.terms.counts[keys]
        scale = USUAL_STEMS / self.lengths.clip(USUAL_STEMS)
        rarity = 6.4 * np.log1p(60 / (np.arange(uses.max(initial=0) + 1) * scale[:, None] + 1)) ** 0.6
        weights = np.rint(rarity[summary[row], uses] * np.where(terms & 1, STOP_WORD_WEIGHT, 1)).clip(1)
        total = np.bincount(row, weights, count).clip(1)
        found = np.flatnonzero(uses)
        row, keys, weights = row[found], keys[found], weights[found]

        covered = self.terms.shared(row, keys, shape, weights)
        of, tokens = self.encoded.tokens.take(statements)
        shared = self.tokens.shared(of, self.tokens.keys(summary[of], tokens), shape)
        ours = self.encoded.tokens.sizes[statements].clip(1)
        jaccard = shared / (ours[:, None] + self.sizes[summary] - shared)
        closest = (covered + jaccard * total[:, None]).argmax(axis=1)
        # Terms and stems have the same ids, and so the same keys.
        counts, places = self.stems.places(keys)
        in_order = np.zeros((self.lengths.max() + 2 * RUN, count), np.uint8)
        in_order.ravel()[places * count + np.repeat(row, counts)] = np.repeat(weights.astype(np.uint8), counts)
        anywhere, runs = np.bincount(row, weights, count), _runs(in_order)
        # A stem that stands in both runs counts twice, so their sum needs a ceiling.
        around = np.minimum(_highest(runs[:-RUN] + runs[RUN:]), anywhere)
        shares = [anywhere, *_largest(covered, 3), _highest(runs), around]
        return [
            jaccard.max(axis=1),
            self.sentences[self.first[summary] + closest],
            shared[np.arange(count), closest] / np.minimum(ours, self.sizes[summary, closest]).clip(1),
            self.encoded.terms.sizes[statements],
            *(share / total for share in shares),
        ]


def _runs(weights: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The sum of each RUN adjacent rows. No weight passes 15, so two such sums fit a byte."""
    width = 1
    while width < RUN:
        weights = weights[:-width] + weights[width:]
        width *= 2
    return weights


def _highest(values: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each column's largest value. Folding the rows in half is twice as quick as `max` over short rows."""
    while len(values) > 1:
        half = (len(values) + 1) // 2
        values = np.maximum(values[:half], values[-half:])
    highest: NDArray[np.uint8] = values[0]
    return highest


def _largest(values: Floats, count: int) -> Iterator[Floats]:
    """Each row's largest value, then its next largest, and so on. Those values are set to zero."""
    rows = np.arange(len(values))
    for _ in range(count):
        best = values.argmax(axis=1)
        yield values[rows, best]
        values[rows, best] = 0
