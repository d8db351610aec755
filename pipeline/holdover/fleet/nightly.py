"""The nightly report's figures. `views.report` adds its examples and round pages, which need `session` too."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import polars as pl

from holdover.fleet import rates
from holdover.fleet.alarms import MUST_SHOW, Change, Changes, check_for_drops, with_details
from holdover.fleet.audit import find_audit
from holdover.fleet.chance import chance_floor
from holdover.fleet.details import detail_rates, tally_details
from holdover.fleet.factors import rank_factors
from holdover.fleet.feed import CLOCK_SLACK, Feed, check_feed
from holdover.fleet.overview import AuditNote, Row, describe_audit
from holdover.fleet.rates import Coverage
from holdover.fleet.recurring import recurring_losses
from holdover.fleet.rework import rework_rates
from holdover.fleet.why import LostWhys, kept_what_lost_why
from holdover.fleet.worst import WorstRound, worst_rounds
from holdover.stats.contrast import ALL
from holdover.store.tables import Tables

TREND_DAYS, ROUNDS_SHOWN = 90, 6
# The report picks its examples of lost reasons, and of recurring losses, from this many.
_CANDIDATES = 20


@dataclass(frozen=True)
class Request:
    since: rates.When = None
    until: rates.When = None
    days: int | None = None
    baseline_days: int | None = None
    stale_after: float = 2
    judge: str | None = None
    redact: bool = True
    numbers_only: bool = False


class Period(msgspec.Struct):
    since: rates.When
    until: rates.When


class Recurring(msgspec.Struct):
    text: str
    classes: list[str]
    address: str
    sessions: int
    projects: int
    losses: int
    sessions_searched: int


class Loss(msgspec.Struct):
    text: str
    # The question or heading that it stood under.
    lead: str | None
    role: str
    classes: list[str]
    speaker: str
    p_conveyed: float | None
    passage: str | None
    address: str
    # Who confirmed that it was lost.
    judge: str | None


class LostDetail(msgspec.Struct):
    kind: str
    text: str
    address: str
    page: str


class Report(msgspec.Struct, kw_only=True):
    """`report.json`. A `Row` is one of the table that `holdover rates` or the Python API gives."""

    status: str
    generated_at: datetime
    feed: Feed
    rounds: Coverage
    # The cuts that left no summary, or an empty one.
    total_losses: int = 0
    # The statements that the summariser's logged call did not hold.
    never_shown: int = 0
    audit: AuditNote | None = None
    rates: list[Row] = []
    gap: Row | None = None
    chance_floor: list[Row] = []
    details: list[Row] = []
    rework: list[Row] = []
    alarms: list[Change] = []
    change: Changes = msgspec.field(default_factory=Changes)
    factors: list[Row] = []
    by_round: list[Row] = []
    by_age: list[Row] = []
    by_day: list[Row] = []
    worst_rounds: list[WorstRound] = []
    kept_what_lost_why: LostWhys = msgspec.field(default_factory=lambda: LostWhys(0, 0, 0, []))
    recurring: list[Recurring] = []
    lost: list[Loss] = []
    lost_details: list[LostDetail] = []
    # For each quoted statement's address, the link to it in its round page.
    links: dict[str, str] = {}
    period: Period
    # Empty where the store could not be read.
    settings: dict[str, Any] = {}
    redacted: bool
    numbers_only: bool


def nightly(store: Tables, every_round: pl.DataFrame, request: Request) -> Report:
    """Of the period's `select_rounds`. The caller masks it, once it is whole."""
    now, rounds = datetime.now(UTC), rates.own_work(every_round)
    end = min(now, rates.moment(request.until, end=True)) if request.until else now
    redacted = request.redact or request.numbers_only
    feed = check_feed(store, end, request.stale_after, redact=redacted)
    audit = find_audit(store, every_round, request.judge)
    tallied, details = rates.tally_rounds(store, rounds), tally_details(store, rounds, ["round_id", "kind"])
    alarms, changes = check_for_drops(rounds, with_details(tallied, details), now, request.days, request.baseline_days)
    by_class = tallied.filter(pl.col("class") != ALL)

    def by(column: str, theirs: pl.DataFrame) -> list[Row]:
        placed = by_class.join(theirs.select("round_id", column), on="round_id")
        return rates.table(store, theirs, placed, ["class", column], audit).to_dicts()

    dated = rounds.filter(pl.col("day") <= (now + CLOCK_SLACK).date(), status="scored")
    aged = rates.tally(store, rounds, ["class", "age"])
    recurring = [] if request.numbers_only else recurring_losses(store, rounds, _CANDIDATES).to_dicts()
    worst = worst_rounds(rounds, tallied, details)
    unnamed = [msgspec.structs.replace(row, round_id=None, store_id=None) for row in worst]
    return Report(
        status=_status(feed, alarms, changes),
        generated_at=now,
        feed=feed,
        rounds=rates.coverage(every_round),
        total_losses=every_round.filter(status="scored", summary_chars=0).height,
        never_shown=_never_shown(store, rounds),
        audit=audit and describe_audit(store, rounds, audit),
        rates=rates.table(store, rounds, by_class, ["class"], audit).to_dicts(),
        gap=next(iter(rates.gap_table(store, rounds, by_class, [], audit).to_dicts()), None),
        chance_floor=chance_floor(store, rounds).to_dicts(),
        details=detail_rates(store, rounds, ["kind"]).to_dicts(),
        rework=rework_rates(rounds).to_dicts(),
        alarms=alarms,
        change=changes,
        factors=rank_factors(store, rounds).to_dicts(),
        by_round=by("round", rounds.filter(pl.col("round") <= ROUNDS_SHOWN)),
        by_age=rates.table(store, rounds, aged, ["class", "age"], audit).to_dicts(),
        by_day=by("day", dated.filter(pl.col("day") > pl.col("day").max() - timedelta(days=TREND_DAYS))),
        worst_rounds=unnamed if request.numbers_only else worst,
        kept_what_lost_why=kept_what_lost_why(store, rounds, 0 if request.numbers_only else _CANDIDATES),
        recurring=msgspec.convert(recurring, list[Recurring]),
        period=Period(request.since, request.until),
        settings={name: value for name, value in asdict(store.settings).items() if name != "cue_words"},
        redacted=redacted,
        numbers_only=request.numbers_only,
    )


def beyond_reading(request: Request) -> Report:
    """Of a store that cannot be read until it is repaired."""
    return Report(
        status="dead_feed",
        generated_at=datetime.now(UTC),
        feed=Feed(["store_needs_repair"], 0, None, None, None, []),
        rounds=Coverage(total=0, scored=0, unknown={}, assisted=0, unjudged_text=0),
        period=Period(request.since, request.until),
        redacted=True,
        numbers_only=request.numbers_only,
    )


def _never_shown(store: Tables, rounds: pl.DataFrame) -> int:
    unseen = store.scan("statements").filter(~pl.col("shown")).join(rounds.lazy(), on="round_id", how="semi")
    return int(unseen.select(pl.len()).collect().item())


def _status(feed: Feed, alarms: list[Change], changes: Changes) -> str:
    if feed.is_dead:
        return "dead_feed"
    if alarms:
        return "regression"
    return "ok" if changes.could_show is not None and changes.could_show <= MUST_SHOW else "too_little_data"
