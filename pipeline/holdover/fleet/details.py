"""How many details summaries keep, for any slice of a store."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from holdover.errors import UsageError
from holdover.fleet import rates
from holdover.fleet.chance import strangers
from holdover.fleet.rates import Coverage
from holdover.fleet.rework import rework_rates
from holdover.schema.details import KINDS, SOON
from holdover.score import kept_against
from holdover.stats import intervals
from holdover.store.tables import Tables
from holdover.store.tags import untag

OF_DETAILS = ("kind", "speaker", "position", "outcome")
_COUNTS = ("details", "kept", "needed", "needed_kept", "followed", "followed_needed")


class Floor(msgspec.Struct):
    kind: str
    details: int
    kept: float


class DetailRates(msgspec.Struct):
    """What `rates --of details` prints. The rows have a key for each of `by`, so they are mappings."""

    by: list[str]
    rates: list[dict[str, Any]]
    rework: list[dict[str, Any]]
    chance_floor: list[Floor]
    rounds: Coverage


def detail_groups(by: str | Sequence[str], rounds: pl.DataFrame) -> list[str]:
    """The columns to group by. Kinds differ too much to be pooled, so `kind` is always the first."""
    names = [name.strip() for entry in ([by] if isinstance(by, str) else by) for name in entry.split(",")]
    for name in names:
        if name in rates.OF_STATEMENTS and name not in OF_DETAILS:
            raise UsageError(f"details have no {name}; group by {', '.join(OF_DETAILS)}, day, or a column of rounds")
    groups = ([name] if name in OF_DETAILS else rates.group_columns(name, rounds) for name in ["kind", *names])
    return list(dict.fromkeys(name for group in groups for name in group))


def detail_overview(store: Tables, rounds: pl.DataFrame, by: Sequence[str]) -> DetailRates:
    rows = detail_rates(store, rounds, by)
    return DetailRates(
        by=rows.columns[: len(by)],
        rates=rows.to_dicts(),
        rework=rework_rates(rounds, [name for name in by if name not in OF_DETAILS]).to_dicts(),
        chance_floor=msgspec.convert(detail_floor(store, rounds).to_dicts(), list[Floor]),
        rounds=rates.coverage(rounds),
    )


def detail_rates(store: Tables, rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each group: its `details` and the share `kept`; those `needed` and the share of these, `needed_kept`.

    `needed_share` counts only rounds whose logs go on long enough to show what was not needed. `unknown_rounds`
    are scored rounds whose events cannot show the kind.
    """
    scored = rates.own_work(rounds, by).filter(status="scored")
    tallied = tally_details(store, scored, by)
    found = tallied.group_by(by).agg(
        pl.col("details", "needed").sum(),
        sessions=pl.len().cast(pl.Int64),
        needed_share=(pl.col("followed_needed").sum() / pl.col("followed").sum()).fill_nan(None),
        thin=intervals.is_thin(pl.col("details")),
    )
    for rate, count in (("kept", "details"), ("needed_kept", "needed")):
        found = intervals.join_groups(found, intervals.rate_by_session(tallied, by, rate, count), by)
    unknown = _unknown_rounds(scored, by)
    found = intervals.join_groups(found, unknown, unknown.columns[:-1], "full").with_columns(
        pl.col("sessions", "details", "needed", "unknown_rounds").fill_null(0)
    )
    listed = found.select(
        *by,
        *("sessions", "details", "^kept.*$", "needed", "needed_share", "^needed_kept.*$", "unknown_rounds"),
        pl.col("thin").fill_null(True),
    )
    return untag(_in_order(listed, by))


def tally_details(store: Tables, rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """The _COUNTS of each session and group."""
    own, kept, needed = [name for name in by if name in OF_DETAILS], pl.col("kept"), pl.col("needed")
    of_rounds = dict.fromkeys(["round_id", "store_id", "steps_after", *(name for name in by if name not in own)])
    followed = pl.col("steps_after") == SOON
    return (
        store.scan("details")
        .with_columns(rates.POSITION)
        .group_by("round_id", *own)
        .agg(details=pl.len(), kept=kept.sum(), needed=needed.sum(), needed_kept=(needed & kept).sum())
        .join(rounds.lazy().select(list(of_rounds)), on="round_id")
        .with_columns(followed=pl.col("details") * followed, followed_needed=needed * followed)
        .group_by(list(dict.fromkeys(["store_id", *by])))
        .agg(pl.col(_COUNTS).cast(pl.Int64).sum())
        .collect(engine="streaming")
    )


def _unknown_rounds(rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    keys = ["kind", *(name for name in by if name not in OF_DETAILS)]
    lacking = rounds.with_columns(kind=pl.col("unknown_kinds").str.split(",")).explode("kind").drop_nulls("kind")
    return lacking.group_by(keys).agg(unknown_rounds=pl.len().cast(pl.Int64))


def detail_floor(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """`kept` for each kind against other sessions' summaries, on a sample. Empty if there is no other session."""
    sample, summaries, pairs = strangers(store, rates.own_work(rounds))
    details = (
        store.scan_around("details", sample)
        .select("round_id", "kind", "text", "terms")
        .join(pairs.lazy(), on="round_id")
        .collect(engine="streaming")
    )
    floor = kept_against(details, summaries).group_by("kind")
    return _in_order(floor.agg(details=pl.len().cast(pl.Int64), kept=pl.col("kept").mean()), ["kind"])


def _in_order(frame: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    return rates.in_order(frame, by).sort(pl.col("kind").cast(pl.Enum(KINDS)), maintain_order=True)
