"""The `learned` model: one convolution over a sentence's terms, a hidden layer that also sees its place, and a
last step that weighs in its neighbours.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt
import polars as pl

from holdover.extract.learned.terms import EDGE, Integers, Vocabulary, cut_terms
from holdover.settings import CLASSES

OUTPUTS = ("any", *CLASSES)
WINDOW = 4
# Each cue about a sentence's place takes one of this many values.
PLACE_VALUES = 18
# A batch of this many terms stays in the processor's cache.
_BATCH_TERMS = 4096
_BATCH_SENTENCES = 1024
# Bounds the memory that the terms take, however large a log is.
_SLICE = 1 << 16
_USUAL_CHANCE = 0.125

Floats = npt.NDArray[np.float32]


class Weights(NamedTuple):
    """Each weight is a small multiple of a power of two. So sums are exact, whatever the batch or the machine."""

    words: list[str]
    embeddings: npt.NDArray[np.int8]  # term id × dimension
    taps: Floats  # place in the window × dimension × channel
    from_channels: Floats  # channel × hidden unit
    from_places: Floats  # cue × value × hidden unit
    to_outputs: Floats  # hidden unit × output
    bias: Floats  # output
    from_context: Floats  # column of `context` × output; the last row is the bias, less the threshold

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            return cls(arrays["words"].tobytes().decode().split(), *(arrays[name] for name in cls._fields[1:]))

    def save(self, path: Path) -> None:
        arrays = self._asdict()
        arrays["words"] = np.frombuffer(" ".join(self.words).encode(), np.uint8)
        np.savez_compressed(path, **arrays)


class Network:
    def __init__(self, weights: Weights) -> None:
        self._weights = weights
        self.vocabulary = Vocabulary(weights.words)
        # What each term adds at each place in the window. The fit scales the taps so that any sum fits in a byte.
        embeddings = weights.embeddings.astype(np.float32)
        self._tables = np.stack([(embeddings @ tap).round().astype(np.int8) for tap in weights.taps])

    def margins(self, texts: pl.Series, places: npt.NDArray[np.uint8], blocks: pl.Series) -> Floats:
        """For each sentence and each of `OUTPUTS`, the log odds above that output's threshold."""
        slices = (slice(start, start + _SLICE) for start in range(0, len(texts), _SLICE))
        odds = np.concatenate([self.odds(texts[rows], places[rows]) for rows in slices])
        return (context(odds, blocks) @ self._weights.from_context).astype(np.float32)

    def odds(self, texts: pl.Series, places: npt.NDArray[np.uint8]) -> Floats:
        """For each sentence and each of `OUTPUTS`, the log odds from that sentence alone."""
        weights = self._weights
        odds = np.empty((len(texts), len(OUTPUTS)), np.float32)
        channels = np.empty((len(texts), self._tables.shape[2]), np.int8)
        for rows, ids in batches(self.vocabulary.ids(cut_terms(texts)), _BATCH_TERMS):
            windows = len(ids) - WINDOW + 1
            sums = self._tables[0].take(ids[:windows], axis=0)
            for place in range(1, WINDOW):
                sums += self._tables[place].take(ids[place : place + windows], axis=0)
            channels[rows] = sums.max(axis=0)
        for start in range(0, len(texts), _BATCH_SENTENCES):
            batch = slice(start, start + _BATCH_SENTENCES)
            sums = channels[batch].astype(np.float32) @ weights.from_channels
            odds[batch] = hidden_units(sums, weights.from_places, places[batch]) @ weights.to_outputs + weights.bias
        return odds


def hidden_units(sums: Floats, from_places: Floats, places: npt.NDArray[np.uint8]) -> npt.NDArray[np.float64]:
    """The hidden layer, from what the sentences' terms add to it and from their places. It changes `sums`."""
    for table, values in zip(from_places, places.T, strict=True):
        sums += table.take(values, axis=0)
    return np.maximum(sums, 0).astype(np.float64)


def context(odds: Floats, blocks: pl.Series) -> npt.NDArray[np.float64]:
    """Each sentence's odds; the chances of the one before, the one after and the rest of its block; and a 1.

    Statements come in runs, and narration too. Chances are rounded to 256ths, so that these sums are exact as well.
    """
    chances = np.rint(256 / (1 + np.exp(-odds.clip(-20, 20).astype(np.float64)))) / 256
    opens = np.diff(blocks.to_numpy().astype(np.int64), prepend=-1) != 0
    before = np.where(opens[:, None], _USUAL_CHANCE, np.roll(chances, 1, axis=0))
    after = np.where(np.roll(opens, -1)[:, None], _USUAL_CHANCE, np.roll(chances, -1, axis=0))
    block = opens.cumsum() - 1
    others = np.add.reduceat(chances, np.flatnonzero(opens))[block] - chances + 2 * _USUAL_CHANCE
    others = np.rint(256 * others / (np.bincount(block)[block, None] + 1)) / 256
    return np.hstack([odds, before, after, others, np.ones((len(odds), 1))])


def batches(ids: npt.NDArray[np.uint16], terms: int) -> Iterator[tuple[Integers, npt.NDArray[np.uint16]]]:
    """Sentences of equal length, about `terms` terms at a time: their rows, and their ids as columns between edges."""
    edges = np.flatnonzero(ids == EDGE)
    sizes = np.diff(edges).astype(np.uint16)
    order = np.argsort(sizes, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1):
        size = int(sizes[rows[0]])
        steps = np.minimum(np.arange(max(size + 2, WINDOW)), size)[:, None]
        count = max(1, terms // size)
        for start in range(0, len(rows), count):
            batch = rows[start : start + count]
            yield batch, ids.take(edges[batch] + steps)


def places(sentences: pl.DataFrame, blocks: pl.DataFrame) -> pl.DataFrame:
    """Small integers that say who wrote each sentence and where it stands. None looks beyond the sentence's block."""
    block, text = pl.col("block"), pl.col("text")
    row = pl.int_range(pl.len(), dtype=pl.UInt32)
    first, last = block.ne_missing(block.shift(1)), block.ne_missing(block.shift(-1))
    before = row - pl.when(first).then(row).forward_fill()
    after = pl.when(last).then(row).backward_fill() - row
    line = pl.col("layout").to_physical() * 3 + pl.col("breaks")
    introduced = pl.when(first | (pl.col("breaks") == 2)).then(~first & text.str.ends_with(":").shift(1)).forward_fill()
    turns = blocks.select((pl.col("speaker") == "user") * 2 + pl.col("next_kind").eq_missing("tool_call")).to_series()
    return sentences.select(
        turn=turns.gather(blocks["block"].search_sorted(sentences["block"])),
        line=line,
        next_line=pl.when(last).then(PLACE_VALUES - 1).otherwise(line.shift(-1)),
        introduced=introduced * 6 + pl.col("layout").to_physical(),
        length=_scale(text.str.len_bytes() // 16, 2.5),
        before=_scale(before, 1),
        after=_scale(after, 1),
    ).cast(pl.UInt8)


def _scale(count: pl.Expr, steps_per_doubling: float) -> pl.Expr:
    bounds = np.ceil(2 ** (np.arange(1, PLACE_VALUES) / steps_per_doubling) - 1)[: int(7 * steps_per_doubling)]
    return pl.lit(pl.Series(bounds, dtype=pl.UInt32)).search_sorted(count.cast(pl.UInt32), side="right")
