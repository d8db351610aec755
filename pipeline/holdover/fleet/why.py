"""How often a summary kept a decision or rejection and lost the reason for it."""

import msgspec
import polars as pl

from holdover.extract.halves import halves
from holdover.fleet.audit import COUNTED
from holdover.store.tables import Tables
from holdover.survival.fates import is_conveyed

# Repeats and very long sentences make poor examples, so more are fetched than shown.
_CANDIDATES = 10
_KEPT_WHAT = is_conveyed("p_what")
_LOST_WHY = _KEPT_WHAT & ~is_conveyed("p_why")


class WhyCounts(msgspec.Struct):
    # The pairs of a what and its why; those of them whose what was conveyed; and those of these whose why was not.
    pairs: int
    kept_what: int
    lost_why: int


class LostWhy(msgspec.Struct):
    what: str
    why: str
    # The summary's closest to the what.
    passage: str | None
    # The reason's.
    address: str
    p_what: float
    p_why: float


class LostWhys(WhyCounts):
    examples: list[LostWhy]


def count_lost_whys(store: Tables, rounds: pl.DataFrame) -> WhyCounts:
    counts = _linked(store, rounds).select(pairs=pl.len(), kept_what=_KEPT_WHAT.sum(), lost_why=_LOST_WHY.sum())
    return WhyCounts(*counts.collect(engine="streaming").row(0))


def kept_what_lost_why(store: Tables, rounds: pl.DataFrame, limit: int = 10) -> LostWhys:
    """The counts, and the surest cases."""
    surest = (
        _linked(store, rounds)
        .filter(_LOST_WHY)
        .select("item_id", "round_id", "p_what", "p_why", doubt=1 - pl.col("p_what") * (1 - pl.col("p_why")))
        .bottom_k(_CANDIDATES * limit, by=["doubt", "item_id"])
        .collect(engine="streaming")
    )
    theirs = rounds.join(surest, on="round_id", how="semi")
    in_rounds = pl.col("round_id").is_in(theirs["round_id"].implode())
    statements = store.scan_around("statements", theirs).filter(in_rounds).collect()
    fates = store.scan_around("fates", theirs).filter(in_rounds, pl.col("age") == 0)
    passages = fates.select("passage", explains="item_id").collect()
    reasons = surest.join(statements.select("item_id", "explains", "text", "address"), on="item_id")
    itself = pl.col("explains") == pl.col("item_id")
    examples = (
        reasons.hstack(halves(reasons["text"]))
        .join(statements.select(explains="item_id", explained="text"), on="explains")
        .join(passages, on="explains", how="left")
        .sort("doubt", "item_id")
        .select(
            pl.when(itself).then("what").otherwise("explained").alias("what"),
            pl.when(itself).then("why").otherwise("text").alias("why"),
            *("passage", "address", "p_what", "p_why"),
        )
        # A store that an earlier version scored may have halved a sentence that this one leaves whole.
        .drop_nulls("why")
        .unique(["what", "why"], keep="first", maintain_order=True)
        .sort(~pl.all_horizontal(pl.col("what", "why").str.len_chars().is_between(30, 200)), maintain_order=True)
        .head(limit)
    )
    counts = msgspec.structs.asdict(count_lost_whys(store, rounds))
    return LostWhys(**counts, examples=[LostWhy(*row) for row in examples.rows()])


def _linked(store: Tables, rounds: pl.DataFrame) -> pl.LazyFrame:
    linked = store.scan("fates").filter(pl.col("p_why").is_not_null(), COUNTED)
    return linked.join(rounds.lazy().select("round_id"), on="round_id", how="semi")
