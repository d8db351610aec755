"""Which summaries each statement is held against."""

import polars as pl

from holdover.settings import INJECTION_TAG, MAX_AGE


def pair_with_summaries(statements: pl.DataFrame, rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Each `statement` of a scored round with that `round_row`, at `age` 0, and with the session's next few."""
    scored = rounds.lazy().filter(pl.col("summary").is_not_null())
    followed = (
        scored.select("session", "round", cut_by="round_row", age=pl.int_ranges(0, MAX_AGE + 1))
        .explode("age")
        .with_columns(round_row=(pl.col("cut_by") + pl.col("age")).cast(pl.UInt32))
        .join(scored, on=["session", "round_row"], how="semi")
    )
    # A summary that repeats what the hook handed back shows the hook's work, not the summariser's.
    handed_back = (
        events.lazy()
        .filter((pl.col("kind") == "injected") & pl.col("text").str.contains(f"<{INJECTION_TAG}", literal=True))
        .select("session", "epoch", item_id=pl.col("text").str.extract_all(r"[0-9a-f]{16}\.\d+"))
        .explode("item_id")
        .group_by("session", "item_id")
        .agg(handed_back=pl.col("epoch").min())
    )
    return (
        statements.lazy()
        .select("statement", "item_id", cut_by="round_row")
        .join(followed, on="cut_by")
        .join(handed_back, on=["session", "item_id"], how="left")
        .filter((pl.col("age") == 0) | (pl.col("round") + pl.col("age") <= pl.col("handed_back")).fill_null(True))
        .select("statement", "round_row", "age")
        .sort("statement", "age")
        .collect()
    )
