"""The `quoted` measure: the best Jaccard overlap of a statement with any sentence of a summary."""

import polars as pl

from holdover.settings import Settings
from holdover.survival.encoding import Encoded
from holdover.text.bags import Bags
from holdover.text.minhash import propose_pairs

# All-pairs scoring goes through this many pairs at a time.
_BLOCK = 1 << 18


def best_jaccard(pairs: pl.DataFrame, passages: pl.DataFrame, encoded: Encoded, settings: Settings) -> pl.DataFrame:
    """The best `jaccard` among the candidates of each `statement` and `summary` that has any.

    `statement`, and each `summary`'s `passage`, are rows of `encoded`.
    """
    sets = encoded.tokens
    left, right = pairs.select(left="statement", group="summary"), passages.select(right="passage", group="summary")
    if settings.candidates == "lsh":
        return _best(sets, propose_pairs(sets, encoded.vocabulary, left, right, settings.threshold))
    step = max(1, _BLOCK // max(1, right["group"].value_counts()["count"].to_numpy().max(initial=0)))
    blocks = [left.slice(at, step) for at in range(0, left.height or 1, step)]
    return pl.concat(_best(sets, block.join(right, on="group")) for block in blocks)


def _best(sets: Bags, candidates: pl.DataFrame) -> pl.DataFrame:
    exact = sets.jaccard(candidates["left"].to_numpy(), candidates["right"].to_numpy())
    return (
        candidates.with_columns(jaccard=exact).group_by(statement="left", summary="group").agg(pl.col("jaccard").max())
    )
