"""Where LSH overtakes scoring all pairs, and how many of the pairs at the threshold it proposes.

usage: python benchmarks/candidates.py STORE      its statements are the sentences
"""

import sys
import time

import numpy as np
import polars as pl

import holdover
from holdover.settings import Settings
from holdover.survival.encoding import encode
from holdover.survival.quoted import score_quoted
from holdover.text.bags import to_bags
from holdover.text.minhash import propose_pairs
from holdover.text.tokens import words


def seconds(sentences: pl.DataFrame, size: int, candidates: str) -> float:
    """For rounds of `size` statements and `size` passages, with 3,000 of each in all."""
    ours, theirs = (sentences.sample(3000, with_replacement=True, seed=seed) for seed in (1, 2))
    encoded, row = encode(ours, theirs), pl.int_range(3000, dtype=pl.UInt32)
    pairs, passages = pl.select(statement=row, round_row=row // size), pl.select(round_row=row // size)
    taken = []
    for _ in range(3):
        start = time.perf_counter()
        score_quoted(pairs, passages, encoded, Settings(candidates=candidates))
        taken.append(time.perf_counter() - start)
    return min(taken)


def proposed_at_threshold(pairs: int) -> int:
    """Of this many pairs that share 6 words of 10, an overlap of exactly 0.6."""
    drawn = np.arange(10) + np.random.default_rng(0).choice(1 << 20, pairs, replace=False)[:, None] * 10
    sets = pl.Series(np.vstack([drawn[:, :8], drawn[:, 2:]])).cast(pl.List(pl.String))
    row = pl.int_range(pairs, dtype=pl.UInt32)
    return propose_pairs(
        *to_bags(sets), pl.select(left=row, group=row), pl.select(right=row + pairs, group=row), 0.6, within="group"
    ).height


if __name__ == "__main__":
    found = holdover.open(sys.argv[1]).statements.select("text", words=words(pl.col("text"))).collect()
    for size in (3, 10, 30, 100, 300, 1000):
        lsh, exact = (1000 * seconds(found, size, candidates) for candidates in ("lsh", "exact"))
        print(f"{size:5} sentences a side: lsh {lsh:6.1f} ms, all pairs {exact:7.1f} ms")
    print(f"recall at the threshold: {proposed_at_threshold(200_000):,} of 200,000")
