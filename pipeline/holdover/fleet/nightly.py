"""All that the nightly report says, as one JSON-like document."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec
import polars as pl

from holdover.fleet import rates
from holdover.fleet.alarms import check_for_drops
from holdover.fleet.audit import find_audit
from holdover.fleet.chance import chance_floor
from holdover.fleet.rates import tally_rounds
from holdover.fleet.recurring import recurring_losses
from holdover.fleet.redacted import redact_for_fleet
from holdover.fleet.why import kept_what_lost_why
from holdover.privacy.tables import project_aliases
from holdover.stats.contrast import ALL
from holdover.store.tables import Tables
from holdover.survival.fates import LOST

EXAMPLES, TREND_DAYS, ROUNDS_SHOWN = 4, 90, 6
_ROUNDS_FOR_EXAMPLES = 40


@dataclass(frozen=True)
class Request:
    since: rates.When = None
    until: rates.When = None
    days: int | None = None
    baseline_days: int | None = None
    stale_after: float = 2
    redact: bool = True
    numbers_only: bool = False


def nightly(store: Tables, request: Request) -> dict[str, Any]:
    now = datetime.now(UTC)
    rounds = rates.select_rounds(store, request.since, request.until)
    if request.redact or request.numbers_only:
        rounds = rounds.with_columns(pl.col("project").replace(project_aliases(rounds["project"])))
    tallied = tally_rounds(store, rounds)
    by_class = tallied.filter(pl.col("class") != ALL)
    placed = by_class.join(rounds.select("round_id", "round", "day"), on="round_id")
    feed = _feed(store, min(now, rates.moment(request.until, end=True)) if request.until else now, request.stale_after)
    changes = check_for_drops(rounds, tallied, now, request.days, request.baseline_days)
    dated = placed.filter(pl.col("day") <= now.date() + timedelta(days=2))
    recent = dated.filter(pl.col("day") > pl.col("day").max() - timedelta(days=TREND_DAYS))
    quotations = 0 if request.numbers_only else EXAMPLES
    audit = find_audit(store, rounds)
    document = {
        "status": _status(feed, changes),
        "generated_at": now,
        "feed": feed,
        "rounds": msgspec.to_builtins(rates.coverage(rounds)),
        "rates": rates.table(store, rounds, by_class, ["class"], audit).to_dicts(),
        "gap": next(iter(rates.gap_table(store, rounds, by_class, [], audit).to_dicts()), None),
        "chance_floor": chance_floor(store, rounds).to_dicts(),
        "alarms": changes.pop("alarms"),
        "change": changes,
        "by_round": rates.summarise(placed.filter(pl.col("round") <= ROUNDS_SHOWN), ["class", "round"]).to_dicts(),
        "by_age": rates.summarise(rates.tally(store, rounds, ["class", "age"]), ["class", "age"]).to_dicts(),
        "by_day": rates.summarise(recent, ["class", "day"]).to_dicts(),
        "kept_what_lost_why": msgspec.to_builtins(kept_what_lost_why(store, rounds, quotations)),
        "recurring": recurring_losses(store, rounds, quotations).to_dicts() if quotations else [],
        "lost": _lost_statements(store, rounds, quotations),
        "period": {"since": request.since, "until": request.until},
        "settings": {name: value for name, value in asdict(store.settings).items() if name != "cue_words"},
        "redacted": request.redact or request.numbers_only,
        "numbers_only": request.numbers_only,
    }
    return redact_for_fleet(store, document) if document["redacted"] else document


def _feed(store: Tables, now: datetime, stale_after: float) -> dict[str, Any]:
    """The last run, and the newest log. Each `problem` means that quiet numbers prove nothing."""
    # Scoring the store again says nothing of the feed, and must not hide a run that failed before it.
    read_nothing = pl.col("rescored") & (pl.col("files") == 0) & pl.col("status").eq_missing("ok")
    runs = (
        store.scan("runs")
        .sort(~read_nothing.fill_null(False), "started")
        .last()
        .with_columns(pl.selectors.integer().fill_null(0))
        .collect()
    )
    last = next(iter(runs.to_dicts()), None)
    broke = bool(last and last["status"] in ("refused", "failed"))
    ended = pl.col("ended").filter(pl.col("ended") <= datetime.now(UTC) + timedelta(days=2))
    sessions, newest = store.scan("sessions").select(pl.col("store_id").n_unique(), ended.max()).collect().row(0)
    limit = now - timedelta(days=stale_after)
    problems = {
        "no_logs": not sessions,
        "no_recent_run": bool(sessions) and (last is None or last["started"] < limit),
        "no_recent_log": bool(sessions) and (newest is None or newest < limit),
        "last_run_saw_no_log": bool(sessions and last and not last["sessions"] and not last["rescored"] and not broke),
        "store_needs_repair": store.disagreement() is not None,
        "last_run_killed": store.last_run_was_killed(),
        "last_run_failed": broke,
        "missing_paths": bool(last and last["missing"]),
        "failed_files": bool(last and last["failed"]),
    }
    counts = (
        "started",
        "files",
        "files_read",
        "damaged",
        "skipped",
        "failed",
        "sessions",
        "new_sessions",
        "new_rounds",
        "status",
        "error",
        "missing",
        "unchecked",
    )
    return {
        "problems": [name for name, found in problems.items() if found],
        "sessions": sessions,
        "newest_log": newest,
        "days_since_newest_log": newest and max(0, (now - newest).days),
        "last_run": last and {name: last[name] for name in counts},
    }


def _status(feed: dict[str, Any], changes: dict[str, Any]) -> str:
    if set(feed["problems"]) - {"failed_files"}:
        return "dead_feed"
    return "regression" if changes["alarms"] else "ok" if changes["tested"] else "too_little_data"


def _lost_statements(store: Tables, rounds: pl.DataFrame, limit: int) -> list[dict[str, Any]]:
    """Recent losses, one a session: first those that someone had to say again, then the most surely lost."""
    newest = rounds.filter(status="scored").top_k(_ROUNDS_FOR_EXAMPLES, by=["timestamp", "round_id"])
    theirs = pl.col("round_id").is_in(newest["round_id"].implode())
    lost = store.scan_around("fates", newest).filter(theirs, LOST, age=0).select("item_id", "p_conveyed", "passage")
    return (
        store.scan_around("statements", newest)
        .filter(theirs, pl.col("text").str.len_chars().is_between(30, 220))
        .join(lost, on="item_id")
        .sort(pl.col("passage").is_null(), "p_conveyed", "item_id")
        .unique("store_id", keep="first", maintain_order=True)
        .unique("text", keep="first", maintain_order=True)
        .head(limit)
        .select("text", "classes", "speaker", "p_conveyed", "passage", "address")
        .collect()
        .to_dicts()
    )
