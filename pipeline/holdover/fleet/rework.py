"""The work that cuts made agents do twice: what follows a cut, less what came in as many steps before it."""

from collections.abc import Sequence

import polars as pl

from holdover.errors import UsageError
from holdover.fleet.rates import OF_STATEMENTS, group_columns, in_order, own_work
from holdover.stats import intervals
from holdover.store.tags import untag

MEASURES = {"rereads": "rereads", "reruns": "reruns", "chars": "rework_chars"}


def rework_rates(rounds: pl.DataFrame, by: str | Sequence[str] = ()) -> pl.DataFrame:
    """For each group and `measure`, its mean a round `before` and `after` the cut, and the `excess` with its interval.

    A round counts if its log has steps on both sides of the cut. Its summary need not be known.
    """
    by = group_columns(by, rounds)
    if refused := [name for name in by if name in OF_STATEMENTS]:
        raise UsageError(f"rework has no {refused[0]}; group by day, a column of rounds or a tag's key")
    rounds = own_work(rounds, by)
    count, excess = pl.col("rounds"), pl.col("after") - pl.col("before")
    sides = pl.concat(
        rounds.filter(pl.col("rework_steps") > 0)
        .select(
            *dict.fromkeys(["store_id", *by]),
            measure=pl.lit(measure, pl.Enum(list(MEASURES))),
            before=f"{column}_before",
            after=f"{column}_after",
        )
        .drop_nulls("before")
        for measure, column in MEASURES.items()
    )
    keys = [*by, "measure"]
    grouped = (
        sides.group_by(list(dict.fromkeys(["store_id", *keys])))
        .agg(pl.col("before", "after").sum(), rounds=pl.len().cast(pl.Int64))
        .sort("store_id")
        .group_by(keys)
        .agg(
            count.sum(),
            pl.col("before", "after").sum() / count.sum(),
            sessions=pl.len().cast(pl.Int64),
            error=intervals.jackknife_variance(intervals.leave_one_out(excess, count)).sqrt(),
            thin=intervals.is_thin(count),
            effective=intervals.effective_sessions(count),
        )
    )
    # With no spread between sessions there is nothing to build an interval from.
    has_spread = (pl.col("sessions") > 1) & (pl.col("error") > 1e-9)
    half = pl.when(has_spread).then(pl.col("error") * intervals.t_quantile(pl.col("effective") - 1))
    listed = grouped.select(
        *(*keys, "sessions", "rounds", "before", "after"),
        excess=excess,
        excess_low=excess - half,
        excess_high=excess + half,
        thin="thin",
    )
    return untag(in_order(listed, keys).with_columns(pl.col("measure").cast(pl.String)))
