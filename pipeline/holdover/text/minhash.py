"""MinHash signatures for many token sets at once, and the LSH join that proposes similar pairs."""

import math
from hashlib import sha1

import numpy as np
import polars as pl
from numpy.typing import NDArray

PERMUTATIONS = 128
# datasketch's own banding for 0.6 misses 60% of the pairs at 0.6, and exact scoring cannot bring them back.
RECALL = 0.9999
_ODD = np.uint64(0x9E3779B97F4A7C15)
# Signatures are made for this many sets at a time, which keeps them in the processor's cache.
_BLOCK = 1024


def banding(threshold: float) -> tuple[int, int]:
    """Bands and rows: the most selective that still propose a pair at the threshold with probability RECALL."""
    for rows in range(16, 0, -1):
        bands = PERMUTATIONS // rows
        if 1 - (1 - threshold**rows) ** bands >= RECALL:
            return bands, rows
    return math.ceil(math.log(1 - RECALL) / math.log(1 - threshold)), 1


def signatures(tokens: pl.Series, permutations: int = PERMUTATIONS) -> NDArray[np.uint32]:
    """A row for each list of tokens, equal bit for bit to `datasketch.MinHash(permutations)` of its UTF-8 tokens."""
    flat = tokens.explode(empty_as_null=False, keep_nulls=False)
    vocabulary = flat.unique()
    ids = flat.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
    table = _permuted_hashes(vocabulary, permutations)
    sizes = tokens.list.len().fill_null(0).to_numpy().astype(np.int64)
    starts = sizes.cumsum() - sizes
    result = np.full((len(sizes), permutations), np.iinfo(np.uint32).max, np.uint32)
    longest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    for at in range(0, len(longest_first), _BLOCK):
        sets = longest_first[at : at + _BLOCK]
        first, size = starts[sets], sizes[sets]
        least = table[ids[first]]
        for place, longer in enumerate(np.searchsorted(-size, -np.arange(1, size[0])), 1):
            np.minimum(least[:longer], table[ids[first[:longer] + place]], out=least[:longer])
        result[sets] = least
    return result


def _permuted_hashes(vocabulary: pl.Series, permutations: int) -> NDArray[np.uint32]:
    """datasketch's `affine32` scheme with its default seed. Importing it would cost each worker a second."""
    digests = b"".join([sha1(word).digest() for word in vocabulary.cast(pl.Binary).to_list()])
    hashes = np.frombuffer(digests, "<u4")[::5].copy()
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        hashes = (hashes ^ (hashes >> shift)) * np.uint32(factor)
    hashes ^= hashes >> 16
    random = np.random.RandomState(1)
    slopes = random.randint(0, 1 << 31, permutations, dtype=np.uint32) * np.uint32(2) + np.uint32(1)
    table: NDArray[np.uint32] = hashes[:, None] * slopes
    table += random.randint(0, 1 << 32, permutations, dtype=np.uint32)
    return table


def band_keys(tokens: pl.Series, threshold: float) -> NDArray[np.uint64]:
    """For each list of tokens, a key for each band. Two sets are proposed if they share a key."""
    bands, rows = banding(threshold)
    signed = signatures(tokens, max(PERMUTATIONS, bands))
    keys = np.tile(np.arange(bands, dtype=np.uint64), (len(signed), 1))
    for row in range(rows):
        keys *= _ODD
        keys += signed[:, row : bands * rows : rows]
    return keys


def propose_pairs(tokens: pl.Series, left: pl.DataFrame, right: pl.DataFrame, threshold: float) -> pl.DataFrame:
    """The `left`, `right` and `group` of the pairs within a group that LSH proposes, each once.

    `left` has the columns `left` and `group`, and `right` has `right` and `group`. The first of each is a row of
    `tokens`. Groups are integers.
    """
    keys = band_keys(tokens, threshold)
    filled = tokens.list.len().to_numpy() > 0

    def banded(side: pl.DataFrame, name: str) -> pl.LazyFrame:
        side = side.filter(filled[side[name].to_numpy()])
        grouped = keys[side[name].to_numpy()] * _ODD + side["group"].to_numpy().astype(np.uint64)[:, None]
        columns = {column: np.repeat(side[column].to_numpy(), keys.shape[1]) for column in (name, "group")}
        return pl.LazyFrame({"key": grouped.ravel(), **columns})

    return (
        banded(left, "left")
        .join(banded(right, "right"), on="key")
        .filter(pl.col("group") == pl.col("group_right"))
        .select("left", "right", "group")
        .unique()
        .collect()
    )


def jaccard(ours: pl.Expr, theirs: pl.Expr) -> pl.Expr:
    """The exact overlap of two token sets; 0 if both are empty."""
    shared = ours.list.set_intersection(theirs).list.len()
    return shared / (ours.list.len() + theirs.list.len() - shared).clip(1)
