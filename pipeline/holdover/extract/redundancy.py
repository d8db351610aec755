"""`redundancy`: how much of a statement the rest of its span also says."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.bags import maybe_among
from holdover.text.tokens import STOP_WORDS

_ODD = np.uint64(0x9E3779B97F4A7C15)


def redundancy(sentences: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """For each of these rows, the share of its adjacent token pairs that another sentence of its round also has."""
    row, word = _hashed(sentences["words"])
    adjacent = np.flatnonzero(row[1:] == row[:-1])
    row = row[adjacent]
    pair = (word[adjacent] * _ODD + word[adjacent + 1]) * _ODD + sentences["round_row"].to_numpy()[row]
    wanted = np.zeros(sentences.height, np.bool_)
    wanted[rows.to_numpy()] = True
    order = maybe_among(pair, pair[wanted[row]])
    order = order[pl.Series(pair[order]).arg_sort().to_numpy()]
    pair, row = pair[order], row[order]
    firsts = np.flatnonzero(np.diff(pair, prepend=~pair[:1]))
    elsewhere = np.minimum.reduceat(row, firsts) != np.maximum.reduceat(row, firsts)
    repeated = np.bincount(row, np.repeat(elsewhere, np.diff(firsts, append=len(row))), sentences.height)
    return pl.Series("redundancy", repeated / np.bincount(row, minlength=sentences.height).clip(1)).gather(rows)


def _hashed(words: pl.Series) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The row and the hash of every word but the stop words, in order. Hashes are only compared, never stored."""
    hashes = words.explode(empty_as_null=False, keep_nulls=False).hash()
    kept = np.flatnonzero(~hashes.is_in(pl.Series(list(STOP_WORDS), dtype=pl.String).hash().implode()).to_numpy())
    return np.repeat(np.arange(len(words)), words.list.len().fill_null(0).to_numpy())[kept], hashes.to_numpy()[kept]
