"""The recent rounds that lost the most."""

from datetime import datetime

import msgspec
import polars as pl

from holdover.stats.contrast import ALL
from holdover.stats.intervals import ROUNDED, wilson

# Only the newest rounds count, so that a nightly list does not show the same old ones for ever.
RECENT_ROUNDS, WORST_ROUNDS = 500, 12


class WorstRound(msgspec.Struct):
    round_id: str | None
    store_id: str | None
    round: int
    timestamp: datetime | None
    model: str | None
    project: str | None
    summary_chars: int
    statements: int
    conveyed: float
    details: int
    details_kept: int
    # The details that the summary lacked and the agent used again.
    needed_lost: int
    rereads_after: int | None
    page: str | None = None


def recent_rounds(rounds: pl.DataFrame) -> pl.DataFrame:
    newest = rounds.filter(status="scored").sort("timestamp", "round_id", descending=True, nulls_last=True)
    return newest.head(RECENT_ROUNDS)


def worst_rounds(rounds: pl.DataFrame, tallied: pl.DataFrame, details: pl.DataFrame) -> list[WorstRound]:
    """By the most that their share conveyed could plausibly be, so that none is worst for two lost sentences."""
    of_details = details.group_by("round_id").agg(
        pl.sum("details"), details_kept=pl.sum("kept"), needed_lost=pl.sum("needed") - pl.sum("needed_kept")
    )
    share = pl.col("conveyed")
    listed = (
        recent_rounds(rounds)
        .join(tallied.filter(pl.col("class") == ALL).drop("store_id"), on="round_id")
        .join(of_details, on="round_id", how="left")
        .with_columns(share / pl.col("statements"), pl.col("details", "details_kept", "needed_lost").fill_null(0))
        .with_columns(ROUNDED)
        .sort(wilson(share, pl.col("statements"), pl.lit(2))[1], "round_id")
    )
    return [WorstRound(*row) for row in listed.head(WORST_ROUNDS).select(WorstRound.__struct_fields__[:-1]).rows()]
