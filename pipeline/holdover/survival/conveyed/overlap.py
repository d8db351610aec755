"""How much of a statement's wording a summary holds, and how close together.

Weights are small integers, so sums are exact: no score depends on the order of ids, and so not on the batch.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.survival.encoding import Encoded
from holdover.text.bags import Ints, ranges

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


def measure_overlap(passages: pl.DataFrame, pairs: pl.DataFrame, encoded: Encoded) -> pl.DataFrame:
    """A row for each pair, in order.

    `closest` is the row of the closest passage, null if none shares a stem. `nested` is the share of the shorter of the
    two that the longer holds, and `terms` counts the statement's stems.
    The rest are shares of the statement, with a stem weighing less the more often this summary uses it: the share
    found `anywhere`; in the `first`, `second` and `third` best sentence; in the best run of 8 stems (`near`), and
    in the best two runs in a row (`around`).
    """
    sentences_of = dict(_rows_by_summary(passages))
    statement = pairs["statement"].to_numpy().astype(np.int64)
    first_passage = len(encoded.tokens.sizes) - passages.height
    measured = np.zeros((len(OVERLAPS), pairs.height))
    for summary, rows in _rows_by_summary(pairs):
        if summary not in sentences_of:
            continue
        index = _Summary(encoded, sentences_of[summary] + first_passage)
        # A summary can be as long as its span, so the statements go through in blocks.
        step = max(1, BLOCK_CELLS // index.cells)
        for block in (rows[start : start + step] for start in range(0, len(rows), step)):
            measured[:, block] = index.compare(statement[block])
    closest = pl.when(pl.col("anywhere") > 0).then(pl.col("closest") - first_passage).cast(pl.UInt32)
    return pl.DataFrame(dict(zip(OVERLAPS, measured, strict=True))).with_columns(closest=closest)


def _rows_by_summary(frame: pl.DataFrame) -> Iterator[tuple[int, Ints]]:
    summary = frame["round_row"].to_numpy()
    order = summary.argsort(kind="stable")
    names, starts = np.unique(summary[order], return_index=True)
    return zip(names.tolist(), np.split(order, starts)[1:], strict=True)


def _order(values: Ints, most: int) -> Ints:
    """A stable sort of 16 bits or fewer is by radix, and several times as quick."""
    return values.astype(np.min_scalar_type(most)).argsort(kind="stable")


class _Postings:
    """For each id, the sentences of one summary that hold it."""

    def __init__(self, sentence: Ints, ids: Ints, vocabulary: int, sentences: int) -> None:
        self.counts = np.bincount(ids, minlength=vocabulary)
        self.starts = self.counts.cumsum() - self.counts
        self.sentence = sentence[_order(ids, vocabulary)]
        self.sentences = sentences

    def shared(self, row: Ints, ids: Ints, rows: int, weights: Floats | None = None) -> Floats:
        """Statements by sentences: the count, or the weight, of the ids that both hold."""
        counts = self.counts[ids]
        cell = np.repeat(row * self.sentences, counts) + self.sentence[ranges(self.starts[ids], counts)]
        each = None if weights is None else np.repeat(weights, counts)
        return np.bincount(cell, each, rows * self.sentences).reshape(rows, -1).astype(np.float64, copy=False)


class _Summary:
    def __init__(self, encoded: Encoded, sentences: Ints) -> None:
        self.encoded, self.sentences = encoded, sentences
        self.tokens = _Postings(*encoded.tokens.take(sentences), len(encoded.vocabulary), len(sentences))
        sentence, terms = encoded.terms.take(sentences)
        self.terms = _Postings(sentence, terms >> 1, len(encoded.vocabulary), len(sentences))
        _, stems = encoded.stems.take(sentences)
        self.scale = USUAL_STEMS / max(USUAL_STEMS, len(stems))
        self.cells = max(len(stems), len(sentences))
        # A stem's place in the postings serves as its row in a table of weights; one more row stays zero.
        self.blank = len(terms)
        self.slots = _without_repeats(self.terms.starts[stems], self.blank)

    def compare(self, statements: Ints) -> list[Floats | Ints]:
        """The OVERLAPS of some statements."""
        count = len(statements)
        row, terms = self.encoded.terms.take(statements)
        stems = terms >> 1
        uses = self.terms.counts[stems]
        rarity = 6.4 * np.log1p(60 / (np.arange(uses.max(initial=0) + 1) * self.scale + 1)) ** 0.6
        weights = np.rint(rarity[uses] * np.where(terms & 1, STOP_WORD_WEIGHT, 1)).clip(1)
        total = np.bincount(row, weights, count).clip(1)
        found = np.flatnonzero(uses)
        row, stems, weights = row[found], stems[found], weights[found]

        covered = self.terms.shared(row, stems, count, weights)
        tokens = self.encoded.tokens
        shared = self.tokens.shared(*tokens.take(statements), count)
        ours, theirs = tokens.sizes[statements].clip(1), tokens.sizes[self.sentences]
        jaccard = shared / (ours[:, None] + theirs - shared)
        closest = (covered + jaccard * total[:, None]).argmax(axis=1)
        table = np.zeros((self.blank + 1, count), np.uint8)
        table[self.terms.starts[stems], row] = weights
        anywhere, runs = np.bincount(row, weights, count), _runs(table.take(self.slots, axis=0))
        # A stem that stands in both runs counts twice, so their sum needs a ceiling.
        around = np.minimum(_highest(runs[:-RUN] + runs[RUN:]), anywhere)
        shares = [anywhere, *_largest(covered, 3), _highest(runs), around]
        return [
            jaccard.max(axis=1),
            self.sentences[closest],
            shared[np.arange(count), closest] / np.minimum(ours, theirs[closest]).clip(1),
            self.encoded.terms.sizes[statements],
            *(share / total for share in shares),
        ]


def _without_repeats(slots: Ints, blank: int) -> Ints:
    """Blank each stem that also stands just before, so that no run counts it twice, and pad the last runs."""
    order = _order(slots, blank)
    keys = slots[order] << 32 | order
    padded = np.concatenate([slots, np.full(2 * RUN, blank)])
    padded[keys[1:][keys[1:] - keys[:-1] < RUN] & 0xFFFFFFFF] = blank
    return padded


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
