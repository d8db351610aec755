"""MinHash signatures for many token sets at once, and the LSH join that proposes similar pairs."""

import math
from collections.abc import Iterator
from hashlib import sha1

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.bags import Bags, maybe_among, to_bags

PERMUTATIONS = 128
# datasketch's own banding for 0.6 misses 60% of the pairs at 0.6, and exact scoring cannot bring them back.
RECALL = 0.9999
_ODD = np.uint64(0x9E3779B97F4A7C15)
# Signatures are made for this many sets at a time, which keeps them in the processor's cache.
_BLOCK = 512


def banding(threshold: float) -> tuple[int, int]:
    """Bands and rows: the most selective that still propose a pair at the threshold with probability RECALL."""
    for rows in range(16, 0, -1):
        bands = PERMUTATIONS // rows
        if 1 - (1 - threshold**rows) ** bands >= RECALL:
            return bands, rows
    return math.ceil(math.log(1 - RECALL) / math.log(1 - threshold)), 1


def signatures(tokens: pl.Series, permutations: int = PERMUTATIONS) -> NDArray[np.uint32]:
    """A row for each list of tokens, equal bit for bit to `datasketch.MinHash(permutations)` of its UTF-8 tokens."""
    result = np.full((len(tokens), permutations), np.iinfo(np.uint32).max, np.uint32)
    for sets, least in _sign(*to_bags(tokens), permutations, np.arange(permutations)):
        result[sets] = least
    return result


def _sign(
    tokens: Bags, vocabulary: pl.Series, permutations: int, chosen: NDArray[np.integer]
) -> Iterator[tuple[NDArray[np.intp], NDArray[np.uint32]]]:
    """In blocks, the rows that have a token, and the `chosen` columns of their signatures."""
    sizes, used = tokens.sizes, np.zeros(len(vocabulary), np.bool_)
    _, ids = tokens.take(np.arange(len(sizes)))
    used[ids] = True
    ids, starts = (used.cumsum() - 1)[ids], sizes.cumsum() - sizes
    table = _permuted_hashes(vocabulary.filter(used), permutations, chosen)
    longest_first = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    for at in range(0, len(longest_first), _BLOCK):
        sets = longest_first[at : at + _BLOCK]
        first, size = starts[sets], sizes[sets]
        least = table.take(ids[first], axis=0)
        for place, longer in enumerate(np.searchsorted(-size, -np.arange(1, size[0])), 1):
            np.minimum(least[:longer], table.take(ids[first[:longer] + place], axis=0), out=least[:longer])
        yield sets, least


def _permuted_hashes(vocabulary: pl.Series, permutations: int, chosen: NDArray[np.integer]) -> NDArray[np.uint32]:
    """datasketch's `affine32` scheme with its default seed. Importing it would cost each worker a second."""
    digests = b"".join([sha1(word).digest() for word in vocabulary.cast(pl.Binary).to_list()])
    hashes = np.frombuffer(digests, "<u4")[::5].copy()
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        hashes = (hashes ^ (hashes >> shift)) * np.uint32(factor)
    hashes ^= hashes >> 16
    random = np.random.RandomState(1)
    slopes = random.randint(0, 1 << 31, permutations, dtype=np.uint32) * np.uint32(2) + np.uint32(1)
    table: NDArray[np.uint32] = hashes[:, None] * slopes[chosen]
    table += random.randint(0, 1 << 32, permutations, dtype=np.uint32)[chosen]
    return table


def band_keys(tokens: Bags, vocabulary: pl.Series, threshold: float) -> NDArray[np.uint64]:
    """For each list of tokens, a key for each band, or zeros if it is empty. Sets that share a key are proposed."""
    bands, rows = banding(threshold)
    keys = np.zeros((len(tokens.sizes), bands), np.uint64)
    # Every band's first row, then every band's second, so that each step below reads adjacent columns.
    chosen = np.arange(bands * rows).reshape(bands, rows).T.ravel()
    for sets, least in _sign(tokens, vocabulary, max(PERMUTATIONS, bands), chosen):
        mixed = np.tile(np.arange(1, bands + 1, dtype=np.uint64) * _ODD, (len(sets), 1))
        for row in range(rows):
            mixed += least[:, row * bands : (row + 1) * bands]
            mixed *= _ODD
        keys[sets] = mixed
    return keys


def propose_pairs(
    tokens: Bags, vocabulary: pl.Series, left: pl.DataFrame, right: pl.DataFrame, threshold: float, *, within: str
) -> pl.DataFrame:
    """The pairs that LSH proposes among those that agree in the integer column `within`, each once.

    Beside that column, `left` has `left` and `right` has `right`: rows of `tokens`. The result has all three.
    """
    wanted = np.zeros(len(tokens.sizes), np.bool_)
    wanted[left["left"].to_numpy()] = wanted[right["right"].to_numpy()] = True
    keys = band_keys(Bags(tokens.ids, tokens.sizes * wanted, tokens.starts), vocabulary, threshold)
    sides = [side.filter(keys[side[name].to_numpy(), 0] != 0) for side, name in ((left, "left"), (right, "right"))]
    ours, theirs = (
        _grouped(keys, side[name], side[within]) for side, name in zip(sides, ("left", "right"), strict=True)
    )
    # Nearly every key has no partner. A table of flags weeds those out far faster than the join would.
    places_right = maybe_among(theirs, ours)
    places_left = maybe_among(ours, theirs[places_right])
    met = pl.DataFrame({"key": ours[places_left], "ours": places_left // keys.shape[1]}).join(
        pl.DataFrame({"key": theirs[places_right], "theirs": places_right // keys.shape[1]}), on="key"
    )
    # A pair meets in many bands, and its repeats are quickest to drop as one number.
    pairs = (met["ours"] * (1 << 32) + met["theirs"]).unique().to_numpy()
    found: pl.DataFrame = sides[0].select("left", within)[pairs >> 32]
    found = found.hstack(sides[1].select("right", other=within)[pairs & 0xFFFFFFFF])
    return found.filter(pl.col(within) == pl.col("other")).select("left", "right", within)


def _grouped(keys: NDArray[np.uint64], rows: pl.Series, groups: pl.Series) -> NDArray[np.uint64]:
    """The keys of these rows, in one line, made to differ between groups."""
    grouped = keys.take(rows.to_numpy(), axis=0)
    grouped += groups.to_numpy().astype(np.uint64)[:, None] * _ODD
    return grouped.ravel()


def jaccard(ours: pl.Expr, theirs: pl.Expr) -> pl.Expr:
    """The exact overlap of two token sets; 0 if both are empty."""
    shared = ours.list.set_intersection(theirs).list.len()
    return shared / (ours.list.len() + theirs.list.len() - shared).clip(1)
