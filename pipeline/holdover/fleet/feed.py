"""Whether logs still arrive and runs still end well. Where they do not, quiet numbers prove nothing."""

from datetime import UTC, datetime, timedelta

import msgspec
import polars as pl

from holdover.privacy.tables import redact_remarks
from holdover.store.tables import Tables

# A time further ahead than this comes from a wrong clock.
CLOCK_SLACK = timedelta(days=2)


class LastRun(msgspec.Struct):
    """`schema.RUNS` describes the fields."""

    started: datetime
    files: int
    files_read: int
    damaged: int
    skipped: int
    failed: int
    sessions: int
    new_sessions: int
    new_rounds: int
    status: str | None
    error: str | None
    missing: int
    unchecked: int


class Unchecked(msgspec.Struct):
    """A version that is newer than any checked, and whose logs have records of unknown types."""

    harness: str
    version: str
    files: int


class Feed(msgspec.Struct):
    problems: list[str]
    sessions: int
    newest_log: datetime | None
    days_since_newest_log: int | None
    last_run: LastRun | None
    unchecked_versions: list[Unchecked]

    @property
    def is_dead(self) -> bool:
        return bool(set(self.problems) - {"failed_files"})


def check_feed(store: Tables, now: datetime, stale_after: float, *, redact: bool) -> Feed:
    last = _last_run(store, redact)
    broke = bool(last and last.status in ("refused", "failed"))
    ended = pl.col("ended").filter(pl.col("ended") <= datetime.now(UTC) + CLOCK_SLACK)
    sessions, newest = store.scan("sessions").select(pl.col("store_id").n_unique(), ended.max()).collect().row(0)
    limit = now - timedelta(days=stale_after)
    problems = {
        "no_logs": not sessions,
        "store_needs_repair": store.disagreement() is not None,
        "last_run_killed": store.last_run_was_killed(),
        "last_run_failed": broke,
        "missing_paths": last and last.missing,
        "last_run_saw_no_log": sessions and last and not last.sessions and not broke,
        "no_recent_run": sessions and (last is None or last.started < limit),
        "no_recent_log": sessions and (newest is None or newest < limit),
        "failed_files": last and last.failed,
    }
    unchecked = store.scan("sources").group_by("harness", version="unchecked_version").len("files").drop_nulls()
    return Feed(
        problems=[name for name, found in problems.items() if found],
        sessions=sessions,
        newest_log=newest,
        days_since_newest_log=newest and max(0, (now - newest).days),
        last_run=last,
        unchecked_versions=[Unchecked(*row) for row in unchecked.sort("harness", "version").collect().rows()],
    )


def _last_run(store: Tables, redact: bool) -> LastRun | None:
    # Scoring the store again says nothing of the feed, and must not hide a run that failed before it.
    read_nothing = pl.col("rescored") & (pl.col("files") == 0) & pl.col("status").fill_null("ok").eq("ok")
    runs = store.scan("runs").filter(~read_nothing.fill_null(False)).top_k(1, by="started")
    last = runs.select(LastRun.__struct_fields__).with_columns(pl.selectors.integer().fill_null(0)).collect()
    # An error can name a folder that no session of the store is in, so its paths go whole.
    return LastRun(*(redact_remarks(last) if redact else last).row(0)) if last.height else None
