"""`redundancy`: how much of a statement the rest of its span also says."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.bags import maybe_among
from holdover.text.tokens import STOP_WORDS

# A word takes some 60 bytes here, so a long session's rounds go through about this many sentences at a time.
SLICE_SENTENCES = 1 << 17
_ODD = np.uint64(0x9E3779B97F4A7C15)


def redundancy(sentences: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """For each of these rows, the share of its adjacent token pairs that another sentence of its round also has."""
    wanted = np.zeros(sentences.height, np.bool_)
    wanted[rows.to_numpy()] = True
    found, rounds = np.zeros(sentences.height), sentences["round_row"].to_numpy()
    slices = sentences.height // SLICE_SENTENCES + 1
    for part in (rounds % slices == number for number in range(slices)):
        found[part] = _repeated_share(sentences["words"].filter(pl.Series(part)), rounds[part], wanted[part])
    return pl.Series("redundancy", found).gather(rows)


def _repeated_share(words: pl.Series, rounds: NDArray[np.uint32], wanted: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For every sentence, but right only for those `wanted`."""
    row, word = _hashed(words)
    adjacent = np.flatnonzero(row[1:] == row[:-1])
    row = row[adjacent]
    pair = (word[adjacent] * _ODD + word[adjacent + 1]) * _ODD + rounds[row]
    order = maybe_among(pair, pair[wanted[row]])
    order = order[pl.Series(pair[order]).arg_sort().to_numpy()]
    pair, row = pair[order], row[order]
    firsts = np.flatnonzero(np.diff(pair, prepend=~pair[:1]))
    elsewhere = np.minimum.reduceat(row, firsts) != np.maximum.reduceat(row, firsts)
    repeated = np.bincount(row, np.repeat(elsewhere, np.diff(firsts, append=len(row))), len(words))
    return np.asarray(repeated / np.bincount(row, minlength=len(words)).clip(1))


def _hashed(words: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The row and the hash of every word but the stop words, in order. Hashes are only compared, never stored."""
    hashes = words.explode(empty_as_null=False, keep_nulls=False).hash()
    kept = np.flatnonzero(~hashes.is_in(pl.Series(list(STOP_WORDS), dtype=pl.String).hash().implode()).to_numpy())
    return np.repeat(np.arange(len(words)), words.list.len().fill_null(0).to_numpy())[kept], hashes.to_numpy()[kept]
