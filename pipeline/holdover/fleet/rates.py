"""Survival rates for any slice of a store. The command line, the report and the notebooks all count here."""

import json
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

import polars as pl

from holdover.errors import UsageError
from holdover.extract.cues import CUES
from holdover.schema import unjudged_share
from holdover.settings import CLASSES, SURVIVAL_RULES
from holdover.stats import intervals
from holdover.stats.contrast import ALL
from holdover.stats.intervals import THIN_SESSIONS, THIN_STATEMENTS
from holdover.store.tables import Tables

When = str | date | datetime | None

OF_STATEMENTS = ("class", "speaker", "age")
# Below either, an interval says little and the rate is marked as thin.


def select_rounds(store: Tables, since: When = None, until: When = None) -> pl.DataFrame:
    """The rounds of a period, with `day` (in UTC) and a column for each tag. A bare `until` day is included."""
    rounds = store.scan("rounds").with_columns(day=pl.col("timestamp").dt.date()).collect()
    keys = sorted({key for tags in rounds["tags"].unique() for key in json.loads(tags)} - set(rounds.columns))
    rounds = rounds.with_columns(pl.col("tags").str.json_path_match(f"$['{key}']").alias(key) for key in keys)
    if since is not None:
        rounds = rounds.filter(pl.col("timestamp") >= moment(since))
    if until is not None:
        rounds = rounds.filter(pl.col("timestamp") < moment(until, end=True))
    return rounds


def moment(when: str | date | datetime, *, end: bool = False) -> datetime:
    """A day, a time (UTC unless it says), or `7d` for seven days ago. With `end`, the first moment after it."""
    if isinstance(when, str):
        try:
            if when[-1:] == "d" and when[:-1].isdecimal():
                return datetime.now(UTC) - timedelta(days=int(when[:-1]))
            when = date.fromisoformat(when) if len(when) <= 10 else datetime.fromisoformat(when)
        except (ValueError, OverflowError):
            raise UsageError(f"{when!r} is not a date; write 2026-03-31, 2026-03-31T14:00 or 7d") from None
    if isinstance(when, datetime):
        return when.replace(tzinfo=when.tzinfo or UTC).astimezone(UTC) + timedelta(microseconds=end)
    return datetime(when.year, when.month, when.day, tzinfo=UTC) + timedelta(days=end)


def group_columns(by: str | Sequence[str], rounds: pl.DataFrame) -> list[str]:
    names = [name.strip() for entry in ([by] if isinstance(by, str) else by) for name in entry.split(",")]
    choices = [*OF_STATEMENTS, *rounds.columns]
    for name in filter(None, names):
        if name not in choices:
            raise UsageError(f"cannot group by {name!r}; choose from {', '.join(choices)}")
    return list(dict.fromkeys(filter(None, names)))


def tally(store: Tables, rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each session and group: its `statements`, and how many are `quoted` and `conveyed`.

    A statement with two classes counts in both where `by` has `class`, and once otherwise.
    """
    fates = store.scan("fates") if "age" in by else store.scan("fates").filter(pl.col("age") == 0)
    keys = [{"class": "class_bits", "speaker": "said_by"}.get(name, name) for name in by if name in OF_STATEMENTS]
    of_rounds = list(dict.fromkeys(["round_id", "store_id", *(name for name in by if name not in OF_STATEMENTS)]))
    counted = (
        fates.group_by("cut_round_id", *keys)
        .agg(
            statements=pl.len().cast(pl.Int64),
            quoted=pl.col("quoted").sum().cast(pl.Int64),
            conveyed=pl.col("p_conveyed").sum(),
        )
        .rename({"cut_round_id": "round_id", "said_by": "speaker"}, strict=False)
        .join(rounds.lazy().select(of_rounds), on="round_id")
    )
    if "class" in by:
        bits = pl.LazyFrame({"class": CLASSES, "bit": [1 << bit for bit in range(len(CLASSES))]})
        counted = counted.join(bits, how="cross").filter((pl.col("class_bits") & pl.col("bit")) > 0)
    sums = pl.col("statements", "quoted", "conveyed").sum()
    return counted.group_by(dict.fromkeys(["store_id", *by]).keys()).agg(sums).collect(engine="streaming")


def summarise(tallied: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Rates and intervals from a frame like `tally`'s, which may be of finer groups than `by`."""
    count = pl.col("statements")
    per_session = tallied.group_by(dict.fromkeys(["store_id", *by]).keys()).agg(
        pl.col("statements", *SURVIVAL_RULES).sum()
    )
    grouped = (
        per_session.sort("store_id")
        .group_by(*by, _all=pl.lit(0))
        .agg(
            *((pl.col(name).sum() / count.sum()).alias(name) for name in SURVIVAL_RULES),
            *(
                intervals.jackknife_variance(intervals.leave_one_out(pl.col(name), count)).alias(f"_{name}")
                for name in SURVIVAL_RULES
            ),
            statements=count.sum(),
            sessions=pl.len().cast(pl.Int64),
            _effective=intervals.effective_sessions(count),
        )
    )
    grouped = grouped.with_columns(_t=intervals.t_quantile(pl.col("_effective") - 1))
    bounds = []
    for name in SURVIVAL_RULES:
        rate, variance = pl.col(name), pl.col(f"_{name}")
        # Where no session differs from another, each is worth one observation. A count is never surer than a binomial.
        size = pl.when(variance > 1e-18).then(rate * (1 - rate) / variance).otherwise(pl.col("_effective"))
        low, high = intervals.wilson(rate, size.clip(None, count) if name == "quoted" else size, pl.col("_t"))
        several = pl.when(pl.col("sessions") > 1)
        bounds += [rate, several.then(low).alias(f"{name}_low"), several.then(high).alias(f"{name}_high")]
    thin = (pl.col("sessions") < THIN_SESSIONS) | (count < THIN_STATEMENTS)
    return in_order(grouped.select(*by, "sessions", "statements", *bounds, thin=thin), by)


def in_order(frame: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Rounded, and sorted by its groups."""
    keys = [pl.col(name).cast(pl.Enum(CLASSES)) if name == "class" else pl.col(name) for name in by]
    frame = frame.with_columns(intervals.ROUNDED)
    return frame.sort(keys, nulls_last=True) if keys else frame


def rates(store: Tables, by: str | Sequence[str] = "class", since: When = None, until: When = None) -> pl.DataFrame:
    rounds = select_rounds(store, since, until)
    by = group_columns(by, rounds)
    return table(store, rounds, tally(store, rounds, by), by)


def table(store: Tables, rounds: pl.DataFrame, tallied: pl.DataFrame, by: list[str]) -> pl.DataFrame:
    """A row for each group. Under `cues` it has `cue_ratio` too, where the groups are of classes and whole rounds."""
    found = summarise(tallied, by)
    if store.settings.extractor != "cues" or "class" not in by or {"age", "speaker"} & set(by):
        return found
    scored = rounds.filter(pl.col("status") == "scored")
    in_summaries = (
        pl.concat(scored.with_columns(pl.lit(name).alias("class"), cued=f"summary_{name}") for name in CUES)
        .group_by(by)
        .agg(pl.col("cued").sum())
    )
    joined = found.join(in_summaries, on=by, how="left", nulls_equal=True, maintain_order="left")
    return joined.with_columns(cue_ratio=pl.col("cued") / pl.col("statements")).drop("cued")


def gap(tallied: pl.DataFrame, by: Sequence[str] = ()) -> pl.DataFrame:
    """Decisions' rate minus reasons', with its own interval, from a `tally` by `class` and `by`."""

    def of(name: str, column: str) -> pl.Expr:
        return pl.col(column).filter(pl.col("class") == name).sum().alias(f"{name}_{column}")

    sides, columns = ("decision", "reason"), ("statements", *SURVIVAL_RULES)
    per_session = (
        tallied.filter(pl.col("class").is_in(sides))
        .group_by(dict.fromkeys(["store_id", *by]).keys())
        .agg(of(name, column) for name in sides for column in columns)
    )
    decisions, reasons = pl.col("decision_statements"), pl.col("reason_statements")
    measures, bounds = [], []
    for name in SURVIVAL_RULES:
        what, why = pl.col(f"decision_{name}"), pl.col(f"reason_{name}")
        moves = intervals.leave_one_out(what, decisions) - intervals.leave_one_out(why, reasons)
        measures += [
            (what.sum() / decisions.sum() - why.sum() / reasons.sum()).alias(name),
            intervals.jackknife_variance(moves).sqrt().alias(f"_{name}"),
        ]
        # With no spread at all, as when nothing is quoted, there is nothing to build an interval from.
        half = pl.when((pl.col("_fewest") > 1) & (pl.col(f"_{name}") > 1e-9)).then(pl.col("_t") * pl.col(f"_{name}"))
        low, high = (pl.col(name) - half).clip(-1, 1), (pl.col(name) + half).clip(-1, 1)
        bounds += [pl.col(name), low.alias(f"{name}_low"), high.alias(f"{name}_high")]
    grouped = (
        per_session.sort("store_id")
        .group_by(*by, _all=pl.lit(0))
        .agg(
            *measures,
            sessions=pl.len().cast(pl.Int64),
            _fewest=pl.min_horizontal((decisions > 0).sum(), (reasons > 0).sum()),
            _effective=pl.min_horizontal(
                intervals.effective_sessions(decisions), intervals.effective_sessions(reasons)
            ),
        )
    )
    grouped = grouped.filter(pl.col("_fewest") > 0).with_columns(_t=intervals.t_quantile(pl.col("_effective") - 1))
    return in_order(grouped.select(*by, "sessions", *bounds, thin=pl.col("_fewest") < THIN_SESSIONS), by)


def coverage(rounds: pl.DataFrame) -> dict[str, object]:
    """How many of these rounds could be scored, why the others could not, and how much text could not be judged."""
    unknown = dict(rounds["unknown_reason"].drop_nulls().value_counts().sort("unknown_reason").rows())
    return {
        "total": rounds.height,
        "scored": rounds.height - sum(unknown.values()),
        "unknown": unknown,
        "unjudged_text": unjudged_share(rounds),
    }


def tally_rounds(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """A `tally` by round and class, with the class `all` for every statement once."""
    by_class = tally(store, rounds, ["round_id", "class"])
    once = tally(store, rounds, ["round_id"]).with_columns(pl.lit(ALL).alias("class"))
    return pl.concat([by_class, once.select(by_class.columns)])
