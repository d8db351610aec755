"""The `quoted` measure. MinHash-LSH proposes pairs of a statement and a summary sentence, and exact Jaccard decides."""

from collections.abc import Iterator

import polars as pl

from holdover.settings import Settings
from holdover.survival.encoding import Encoded
from holdover.text.bags import Bags
from holdover.text.minhash import propose_pairs

# All-pairs scoring goes through this many pairs at a time.
_BLOCK = 1 << 18


def score_quoted(pairs: pl.DataFrame, passages: pl.DataFrame, encoded: Encoded, settings: Settings) -> pl.DataFrame:
    """`jaccard` and `quoted` for each pair of a `statement` and a `round_row`. The passages end `encoded`."""
    sets = encoded.tokens
    left = pairs.select("round_row", left="statement")
    right = passages.select("round_row").with_row_index("right", len(sets.sizes) - passages.height)
    if settings.candidates == "lsh":
        proposed = propose_pairs(sets, encoded.vocabulary, left, right, settings.threshold, within="round_row")
        # Which pairs below the threshold the bands propose is chance, so their overlap says nothing.
        best = _best(sets, proposed).filter(pl.col("jaccard") >= settings.threshold)
    else:
        best = pl.concat(_best(sets, block) for block in _all_pairs(left, right))
    found = left.join(best, on=["left", "round_row"], how="left", maintain_order="left")
    return found.select("jaccard", quoted=(pl.col("jaccard") >= settings.threshold).fill_null(False))


def _all_pairs(left: pl.DataFrame, right: pl.DataFrame) -> Iterator[pl.DataFrame]:
    step = max(1, _BLOCK // max(1, right["round_row"].value_counts()["count"].to_numpy().max(initial=0)))
    return (left.slice(at, step).join(right, on="round_row") for at in range(0, left.height or 1, step))


def _best(sets: Bags, candidates: pl.DataFrame) -> pl.DataFrame:
    exact = sets.jaccard(candidates["left"].to_numpy(), candidates["right"].to_numpy())
    return candidates.with_columns(jaccard=exact).group_by("left", "round_row").agg(pl.col("jaccard").max())
