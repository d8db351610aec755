"""Whether the newest rounds keep less than those before them, beyond noise, across the fleet or in one slice."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple

import polars as pl

from holdover.settings import CLASSES
from holdover.stats.contrast import ALL, beyond_noise, contrast, stratum
from holdover.stats.intervals import ROUNDED, THIN_SESSIONS

SLICES = ("harness_version", "model", "project", "trigger")
# A new version or model is held against the whole baseline. A new project would differ from it by nature.
_NEW_VALUES_COUNT = ("harness_version", "model")
# Testing all slices at once halves the time of a small fleet, but doubles the memory of a large one.
_ROUNDS_IN_ONE_PASS = 5000
WINDOW_DAYS = (1, 7, 28, 91)
BASELINE_DAYS = 28
# The chance of any false alarm in a report, shared between the fleet's tests and the slices'.
FLEET_ERROR_RATE, SLICE_ERROR_RATE = 0.035, 0.015
MAX_VALUES, SLICES_SHOWN = 20, 6


class Window(NamedTuple):
    days: int
    baseline_start: datetime
    start: datetime
    end: datetime

    @classmethod
    def before(cls, end: datetime, days: int, baseline_days: int | None) -> "Window":
        start = end - timedelta(days=days)
        return cls(days, start - timedelta(days=baseline_days or max(BASELINE_DAYS, 4 * days)), start, end)

    def sided(self, rounds: pl.DataFrame) -> pl.DataFrame:
        time = pl.col("timestamp")
        return rounds.filter(time > self.baseline_start, time <= self.end).with_columns(second=time > self.start)


def check_for_drops(
    rounds: pl.DataFrame,
    tallied: pl.DataFrame,
    now: datetime,
    days: int | None = None,
    baseline_days: int | None = None,
) -> dict[str, Any]:
    """The `alarms`, and the `window` with its `by_class` changes and the `slices` that moved most.

    `tallied` is a `tally_rounds`. Without `days`, the two shortest windows that have enough sessions are tested.
    """
    # A clock that is years ahead must not drag the window with it.
    rounds = rounds.filter(pl.col("timestamp") <= now + timedelta(days=2)).join(tallied, on="round_id", how="semi")
    if rounds.is_empty():
        return {"tested": False, "window": None, "by_class": [], "slices": [], "alarms": []}
    rounds = rounds.select("round_id", "store_id", "timestamp", stratum(), *SLICES)
    end = rounds.select(pl.col("timestamp").max()).item()
    windows = [Window.before(end, length, baseline_days) for length in ([days] if days else WINDOW_DAYS)]
    windows = [window for window in windows if _has_enough(window.sided(rounds))][:2] or windows[:2][-1:]

    found = pl.concat(
        contrast(part.join(tallied, on="round_id"), ["column", "value", "new", "class"]).with_columns(days=window.days)
        for window in windows
        for part in _sliced(window.sided(rounds))
    )
    is_slice = pl.col("column").is_not_null()
    whole = found.filter(~is_slice).with_columns(alarm=beyond_noise(FLEET_ERROR_RATE))
    parts = found.filter(is_slice, ~pl.col("thin")).with_columns(alarm=beyond_noise(SLICE_ERROR_RATE))
    tests = pl.concat([whole, parts]).with_columns(ROUNDED)
    tests = tests.sort("p_worse", "days", "column", "value", "class", nulls_last=True)

    alarms = tests.filter("alarm").sort(is_slice, maintain_order=True)
    window = next(window for window in windows if alarms.is_empty() or window.days == alarms["days"][0])
    shown = tests.filter(days=window.days)
    by_class = shown.filter(~is_slice).drop("column", "value", "new")
    moved = shown.drop_nulls("column").sort(~pl.col("alarm"), -(pl.col("p_worse") - 0.5).abs(), maintain_order=True)
    return {
        "tested": by_class["p_worse"].count() > 0,
        "window": window._asdict(),
        "by_class": by_class.sort(pl.col("class").cast(pl.Enum([ALL, *CLASSES]))).to_dicts(),
        "slices": moved.unique(["column", "value"], keep="first", maintain_order=True).head(SLICES_SHOWN).to_dicts(),
        "alarms": alarms.unique(["column", "value", "class"], keep="first", maintain_order=True).to_dicts(),
    }


def _has_enough(sided: pl.DataFrame) -> bool:
    return all(sided.filter(second=side)["store_id"].n_unique() >= THIN_SESSIONS for side in (False, True))


def _sliced(sided: pl.DataFrame) -> list[pl.DataFrame]:
    """The rounds of each common `value` of each `column`, with those that it is held against; and the fleet's."""
    rounds = sided.unpivot(SLICES, index=["round_id", "store_id", "stratum", "second"], variable_name="column")
    sessions, second, new = pl.col("store_id").filter, pl.col("second"), pl.col("new")
    values = rounds.group_by("column", "value").agg(
        now=sessions(second).n_unique(), new=sessions(~second).n_unique() < THIN_SESSIONS
    )
    common = (
        # With one value, the slice is the fleet.
        values.filter(pl.len().over("column") > 1, pl.col("now") >= THIN_SESSIONS, pl.col("value").is_not_null())
        .sort("now", "value", descending=True)
        .filter(pl.int_range(pl.len()).over("column") < MAX_VALUES, pl.col("column").is_in(_NEW_VALUES_COUNT) | ~new)
        .drop("now")
    )
    fleet = sided.select("round_id", "stratum", "second")
    own = rounds.drop("store_id").join(common, on=["column", "value"]).filter(second | ~new)
    baseline = fleet.filter(~second).join(common.filter(new), how="cross")
    sliced = pl.concat([fleet, own, baseline], how="diagonal")
    return sliced.partition_by("column") if sided.height > _ROUNDS_IN_ONE_PASS else [sliced]
