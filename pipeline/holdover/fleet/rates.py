"""Survival rates for any slice of a store. The command line, the report and the notebooks all count here."""

from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta

import msgspec
import polars as pl

from holdover.errors import UsageError
from holdover.extract.cues import CUES
from holdover.fleet import audit_rates
from holdover.fleet.audit import COUNTED, Audited, find_audit
from holdover.fleet.likely import GAP, likely_range
from holdover.schema import unjudged_share
from holdover.settings import CLASSES, SURVIVAL_RULES
from holdover.stats import audited, intervals
from holdover.stats.contrast import ALL
from holdover.stats.intervals import join_groups
from holdover.store.tables import Tables
from holdover.store.tags import column_for, untag, with_tags

When = str | date | datetime | None

# These three are not in `fates`, and so cost a join.
_PLACES = ("position", "redundancy", "shown")
OF_STATEMENTS = ("class", "speaker", "age", *_PLACES)
# Each is grouped in quarters, which are named by their lower ends.
POSITION, REDUNDANCY = ((pl.col(name) * 4).floor().clip(0, 3) / 4 for name in ("position", "redundancy"))
_SIDES = ("reason", "decision")


class Coverage(msgspec.Struct):
    total: int
    scored: int
    # How many could not be scored, by reason.
    unknown: dict[str, int]
    # Those of the scored rounds that holdover's hook had a hand in.
    assisted: int
    # The share of the prose that is in a language which the extractor does not know.
    unjudged_text: float


def select_rounds(store: Tables, since: When = None, until: When = None) -> pl.DataFrame:
    """The rounds of a period, with `day` (in UTC) and a column for each tag. A bare `until` day is included."""
    rounds = with_tags(store.scan("rounds").with_columns(day=pl.col("timestamp").dt.date()).collect())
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


def own_work(rounds: pl.DataFrame, by: Sequence[str] = ()) -> pl.DataFrame:
    """Less the rounds that holdover's hook had a hand in, unless `by` tells them apart."""
    return rounds if "assisted" in by else rounds.filter(pl.col("assisted").ne_missing(True))


def group_columns(by: str | Sequence[str], rounds: pl.DataFrame) -> list[str]:
    choices = [*OF_STATEMENTS, *rounds.columns]
    typed = (name.strip() for entry in ([by] if isinstance(by, str) else by) for name in entry.split(","))
    names = [column_for(name, choices) for name in typed if name]
    for name in names:
        if name not in choices:
            hint = "kind goes with --of details" if name == "kind" else f"choose from {', '.join(choices)}"
            raise UsageError(f"cannot group by {name!r}; {hint}")
    return list(dict.fromkeys(names))


def tally(store: Tables, rounds: pl.DataFrame, by: Sequence[str], *, assisted: bool = False) -> pl.DataFrame:
    """For each session and group: its `statements`, and how many are `quoted` and `conveyed`.

    A statement with two classes counts in both where `by` has `class`, and once otherwise. A wording that a session
    repeats counts once. Without `assisted`, only the summariser's `own_work` counts.
    """
    if not assisted:
        own = own_work(store.scan("rounds").select("round_id", "assisted").collect(), by)
        rounds = rounds.join(own, on="round_id", how="semi")
    fates = store.scan("fates").filter(COUNTED, *([] if "age" in by else [pl.col("age") == 0]))
    if set(_PLACES) & set(by):
        fates = fates.join(store.scan("statements").select("item_id", POSITION, REDUNDANCY, "shown"), on="item_id")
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
        bits = pl.LazyFrame({"class": list(audit_rates.BITS), "bit": list(audit_rates.BITS.values())})
        counted = counted.join(bits, how="cross").filter((pl.col("class_bits") & pl.col("bit")) > 0)
    sums = pl.col("statements", "quoted", "conveyed").sum()
    return counted.group_by(dict.fromkeys(["store_id", *by]).keys()).agg(sums).collect(engine="streaming")


def summarise(tallied: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Rates and sampling intervals from a frame like `tally`'s, which may be of finer groups than `by`."""
    count = pl.col("statements")
    sessions = tallied.group_by(dict.fromkeys(["store_id", *by]).keys()).agg(
        pl.col("statements", *SURVIVAL_RULES).sum()
    )
    found = sessions.group_by(*by, _all=pl.lit(0)).agg(
        sessions=pl.len().cast(pl.Int64), statements=count.sum(), thin=intervals.is_thin(count)
    )
    for name in SURVIVAL_RULES:
        rate = intervals.rate_by_session(sessions, by, name, "statements", binomial=name == "quoted")
        found = join_groups(found, rate, by)
    return in_order(found.select(pl.exclude("thin"), "thin"), by)


def in_order(frame: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Rounded, and sorted by its groups."""
    keys = [pl.col(name).cast(pl.Enum(CLASSES)) if name == "class" else pl.col(name) for name in by]
    frame = frame.with_columns(intervals.ROUNDED)
    return frame.sort(keys, nulls_last=True) if keys else frame


def rates(
    store: Tables, by: str | Sequence[str] = "class", since: When = None, until: When = None, judge: str | None = None
) -> pl.DataFrame:
    return rates_of(store, select_rounds(store, since, until), by, judge)


def rates_of(
    store: Tables, rounds: pl.DataFrame, by: str | Sequence[str] = "class", judge: str | None = None
) -> pl.DataFrame:
    """Every measure, with the likely range and the audited rate, for each group of any of `select_rounds`."""
    by = group_columns(by, rounds)
    return table(store, rounds, tally(store, rounds, by), by, find_audit(store, rounds, judge))


def gap_of(store: Tables, rounds: pl.DataFrame, by: str | Sequence[str] = (), judge: str | None = None) -> pl.DataFrame:
    """The same for decisions minus reasons."""
    by = [name for name in group_columns(by, rounds) if name != "class"]
    return gap_table(store, rounds, tally(store, rounds, ["class", *by]), by, find_audit(store, rounds, judge))


def corrected_totals(store: Tables, rounds: pl.DataFrame, by: Sequence[str], audit: Audited) -> pl.DataFrame:
    """For `stats.audited`: each session's totals by `class` and group, in those of the rounds that the audit covers."""
    covered = rounds.filter(audit.covered())
    tallied = tally(store, covered, by, assisted=True)
    # A judge reads only the summary that replaced the sentence.
    labels = audit.labels.with_columns(POSITION, REDUNDANCY, age=pl.lit(0, pl.Int64))
    return audit_rates.corrected(tallied.filter(age=0) if "age" in by else tallied, labels, covered, by)


def table(
    store: Tables, rounds: pl.DataFrame, tallied: pl.DataFrame, by: list[str], audit: Audited | None = None
) -> pl.DataFrame:
    """`rates_of`, for a caller that has the `tally` and the audit already."""
    rounds, likely = (
        own_work(rounds, by),
        likely_range(store.settings, pl.col("class") if "class" in by else pl.lit(ALL)),
    )
    found = summarise(tallied, by).with_columns(**likely)
    if store.settings.extractor == "cues" and "class" in by and set(OF_STATEMENTS) & set(by) == {"class"}:
        found = _with_cue_ratio(found, rounds, by)
    if audit is None:
        return _finished(found, None, by)
    corrected = audited.ratio(corrected_totals(store, rounds, by, audit), by)
    return _finished(found, audit_rates.where_covered(corrected, rounds, by, audit.covered()), by)


def gap_table(
    store: Tables, rounds: pl.DataFrame, tallied: pl.DataFrame, by: list[str], audit: Audited | None = None
) -> pl.DataFrame:
    """`gap_of`, for a caller that has the audit and a `tally` by class already."""
    rounds, found = own_work(rounds, by), gap(tallied, by).with_columns(**likely_range(store.settings, pl.lit(GAP), -1))
    if audit is None:
        return _finished(found, None, by)
    totals = corrected_totals(store, rounds, ["class", *by], audit).filter(pl.col("class").is_in(_SIDES))
    corrected = audited.difference(totals.with_columns(second=pl.col("class") == _SIDES[1]), by)
    corrected = corrected.select(*by, audited="change", audited_low="low", audited_high="high", labels="labels")
    return _finished(found, audit_rates.where_covered(corrected, rounds, by, audit.covered()), by)


def _finished(found: pl.DataFrame, corrected: pl.DataFrame | None, by: Sequence[str]) -> pl.DataFrame:
    if corrected is None:
        found = found.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in audit_rates.COLUMNS.items())
    else:
        # A judge may find statements where the extractor found none, as in another language.
        found = join_groups(found, corrected, by, "full").filter(pl.coalesce("conveyed", "audited").is_not_null())
        thin = pl.col("thin").fill_null(pl.col("audited_low").is_null())
        found = found.with_columns(pl.col("^(sessions|statements)$").fill_null(0), thin)
    return untag(in_order(found, by))


def _with_cue_ratio(found: pl.DataFrame, rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    scored = rounds.filter(status="scored")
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

    sides, columns = _SIDES, ("statements", *SURVIVAL_RULES)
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
            thin=intervals.is_thin(decisions) | intervals.is_thin(reasons),
            _fewest=pl.min_horizontal((decisions > 0).sum(), (reasons > 0).sum()),
            _effective=pl.min_horizontal(
                intervals.effective_sessions(decisions), intervals.effective_sessions(reasons)
            ),
        )
    )
    grouped = grouped.filter(pl.col("_fewest") > 0).with_columns(_t=intervals.t_quantile(pl.col("_effective") - 1))
    return in_order(grouped.select(*by, "sessions", *bounds, "thin"), by)


def coverage(rounds: pl.DataFrame) -> Coverage:
    unknown = dict(rounds["unknown_reason"].drop_nulls().value_counts().sort("unknown_reason").rows())
    scored = rounds.filter(status="scored")
    return Coverage(rounds.height, scored.height, unknown, int(scored["assisted"].sum()), unjudged_share(rounds))


def tally_rounds(store: Tables, rounds: pl.DataFrame, *, assisted: bool = False) -> pl.DataFrame:
    """A `tally` by round and class, with the class `all` for every statement once."""
    by_class = tally(store, rounds, ["round_id", "class"], assisted=assisted)
    once = tally(store, rounds, ["round_id"], assisted=assisted).with_columns(pl.lit(ALL).alias("class"))
    return pl.concat([by_class, once.select(by_class.columns)])
