"""The `quoted` measure: the best Jaccard overlap of a statement with any sentence of a summary."""

import polars as pl

from holdover.settings import Settings
from holdover.text.minhash import jaccard, propose_pairs
from holdover.text.tokens import tokens

# All-pairs scoring goes through this many pairs at a time.
_BLOCK = 1 << 18


def score_quoted(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """Add `jaccard` and `quoted` to each pair of a `statement` and a `summary`."""
    sets = pl.concat([statements.select("words"), passages.select("words")]).select(tokens(pl.col("words"))).to_series()
    left = pairs.select(left="statement", group="summary")
    right = passages.select(right=pl.int_range(pl.len(), dtype=pl.UInt32) + statements.height, group="summary")
    if settings.candidates == "lsh":
        best = _best(sets, propose_pairs(sets, left, right, settings.threshold))
    else:
        step = max(1, _BLOCK // max(1, right["group"].value_counts()["count"].to_numpy().max(initial=0)))
        blocks = [left.slice(at, step) for at in range(0, left.height or 1, step)]
        best = pl.concat(_best(sets, block.join(right, on="group")) for block in blocks)
    return pairs.join(best, on=["statement", "summary"], how="left", maintain_order="left").with_columns(
        quoted=(pl.col("jaccard") >= settings.threshold).fill_null(False)
    )


def _best(sets: pl.Series, candidates: pl.DataFrame) -> pl.DataFrame:
    return (
        candidates.with_columns(ours=sets.gather(candidates["left"]), theirs=sets.gather(candidates["right"]))
        .with_columns(jaccard=jaccard(pl.col("ours"), pl.col("theirs")))
        .group_by(statement="left", summary="group")
        .agg(pl.col("jaccard").max())
    )
