"""Whether the newest rounds keep less than those before them, beyond noise, across the fleet or in one slice."""

from datetime import datetime, timedelta

import msgspec
import polars as pl

from holdover.fleet.feed import CLOCK_SLACK
from holdover.schema.details import KINDS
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
# The 5% chance of any false alarm in a report, by whether the tests are of slices and whether they are of details.
ERROR_RATES = {(False, False): 0.028, (True, False): 0.012, (False, True): 0.007, (True, True): 0.003}
MAX_VALUES, SLICES_SHOWN = 20, 6
# A drop of this many half-widths of its interval raises an alarm four times in five.
_HALF_WIDTHS_TO_SHOW = 1.85
# "No drop" is said only where a drop of this size would have shown.
MUST_SHOW = 0.1
_ENDS = ("first", "second", "change", "low", "high")
_IS_SLICE, _IS_DETAIL = pl.col("column").is_not_null(), pl.col("class").is_in(KINDS)


class Change(msgspec.Struct, rename={"class_": "class"}):
    """The window against its baseline, for one class or kind of detail. Only its own `measure` has figures."""

    class_: str
    # `conveyed` for statements, which have `quoted` too, or `kept` for details.
    measure: str
    # The slice, if it is not the whole fleet, and whether its value is too `new` to have a baseline of its own.
    column: str | None
    value: str | None
    new: bool | None
    sessions_first: int
    sessions_second: int
    statements_first: int
    statements_second: int
    quoted_first: float | None
    quoted_second: float | None
    quoted_change: float | None
    quoted_low: float | None
    quoted_high: float | None
    conveyed_first: float | None
    conveyed_second: float | None
    conveyed_change: float | None
    conveyed_low: float | None
    conveyed_high: float | None
    kept_first: float | None
    kept_second: float | None
    kept_change: float | None
    kept_low: float | None
    kept_high: float | None
    p_worse: float | None
    comparable: float
    thin: bool
    days: int
    alarm: bool

    def figure(self, end: str) -> float | None:
        """Its own measure's `first`, `second`, `change`, `low` or `high`."""
        found: float | None = getattr(self, f"{self.measure}_{end}")
        return found


class Window(msgspec.Struct):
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


class Changes(msgspec.Struct):
    tested: bool = False
    window: Window | None = None
    # The smallest drop in all statements that these data would probably have shown.
    could_show: float | None = None
    by_class: list[Change] = []
    by_kind: list[Change] = []
    # Those that moved beyond noise, either way.
    slices: list[Change] = []


def check_for_drops(
    rounds: pl.DataFrame,
    tallied: pl.DataFrame,
    now: datetime,
    days: int | None = None,
    baseline_days: int | None = None,
) -> tuple[list[Change], Changes]:
    """The alarms, and all that changed in the window. Without `days`, the two shortest that have enough are tested.

    `tallied` is a `tally_rounds`, which may have `with_details`.
    """
    rounds = rounds.filter(pl.col("timestamp") <= now + CLOCK_SLACK).join(tallied, on="round_id", how="semi")
    if rounds.is_empty():
        return [], Changes()
    rounds = rounds.select("round_id", "store_id", "timestamp", stratum(), *SLICES)
    end = rounds.select(pl.col("timestamp").max()).item()
    windows = [Window.before(end, length, baseline_days) for length in ([days] if days else WINDOW_DAYS)]
    windows = [window for window in windows if _has_enough(window.sided(rounds))][:2] or windows[:2][-1:]
    tests = _tested(rounds, tallied, windows)

    alarms = tests.filter("alarm").sort(_IS_SLICE, maintain_order=True)
    half_width = (pl.col("conveyed_high") - pl.col("conveyed_low")) / 2
    of_all = tests.filter(~_IS_SLICE, pl.col("class") == ALL, pl.col("p_worse").is_not_null())
    of_all = of_all.with_columns(could_show=_HALF_WIDTHS_TO_SHOW * half_width)
    # The window to show: an alarm's, else the shortest that could have shown a drop, else the one that came closest.
    clearest = of_all.sort(pl.col("could_show").clip(MUST_SHOW), "days")
    length = [*alarms["days"], *clearest["days"], windows[0].days][0]
    shown = tests.filter(days=length)
    whole = shown.filter(~_IS_SLICE).sort(pl.col("class").cast(pl.Enum([ALL, *CLASSES, *KINDS])))
    moved = shown.filter(_IS_SLICE, pl.col("alarm") | pl.col("rose")).sort(~pl.col("alarm"), maintain_order=True)
    changes = Changes(
        tested=whole["p_worse"].count() > 0,
        window=next(window for window in windows if window.days == length),
        could_show=next(iter(of_all.filter(days=length)["could_show"].round(4)), None),
        by_class=_changes(whole.filter(~_IS_DETAIL)),
        by_kind=_changes(whole.filter(_IS_DETAIL)),
        slices=_changes(moved.unique(["column", "value"], keep="first", maintain_order=True).head(SLICES_SHOWN)),
    )
    return _changes(alarms.unique(["column", "value", "class"], keep="first", maintain_order=True)), changes


def with_details(tallied: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    """Add each round's `details` and those `kept` as if each `kind` were a class, so that one test serves both."""
    like = details.select(
        "store_id", "round_id", pl.col("kind").alias("class"), statements="details", quoted="kept", conveyed="kept"
    )
    return pl.concat([tallied, like.select(tallied.columns)], how="vertical_relaxed")


def _tested(rounds: pl.DataFrame, tallied: pl.DataFrame, windows: list[Window]) -> pl.DataFrame:
    found = pl.concat(
        contrast(part.join(tallied, on="round_id"), ["column", "value", "new", "class"]).with_columns(days=window.days)
        for window in windows
        for part in _sliced(window.sided(rounds))
    )
    # A summary tends to list all of a kind or none, so a few sessions' details would raise too many false alarms.
    found = found.filter(~(_IS_SLICE & pl.col("thin"))).with_columns(
        pl.when(~(_IS_DETAIL & pl.col("thin"))).then("p_worse")
    )
    tests = pl.concat(
        found.filter(_IS_SLICE.eq(is_slice), _IS_DETAIL.eq(is_detail)).with_columns(
            alarm=beyond_noise(error_rate), rose=beyond_noise(error_rate, rise=True)
        )
        for (is_slice, is_detail), error_rate in ERROR_RATES.items()
    )
    return tests.with_columns(ROUNDED).sort("p_worse", "days", "column", "value", "class", nulls_last=True)


def _changes(tests: pl.DataFrame) -> list[Change]:
    named = tests.with_columns(
        *(pl.when(_IS_DETAIL).then(f"conveyed_{end}").alias(f"kept_{end}") for end in _ENDS),
        *(pl.when(~_IS_DETAIL).then(f"{name}_{end}") for name in ("conveyed", "quoted") for end in _ENDS),
        measure=pl.when(_IS_DETAIL).then(pl.lit("kept")).otherwise(pl.lit("conveyed")),
    )
    return msgspec.convert(named.to_dicts(), list[Change])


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
