"""The record of a run, however it ended."""

import json
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import msgspec
import polars as pl

from holdover import files, schema
from holdover.batch.method import redact_errors, versions
from holdover.batch.tasks import printable
from holdover.errors import HoldoverError, UsageError
from holdover.store.draft import Draft, open_draft
from holdover.store.history import RUNNING
from holdover.store.state import is_store

# A user who is about to be told of a mistake does not wait for another run to end.
_WAIT_SECONDS = 3


class Run(msgspec.Struct, kw_only=True):
    """What a run that got to its end did. `schema.RUNS` describes the fields."""

    started: datetime
    seconds: float
    rescored: bool
    files: int
    files_read: int
    damaged: int
    skipped: int
    failed: int
    sessions: int
    new_sessions: int
    new_rounds: int
    missing: int
    unchecked: int
    # Each harness and version that is newer than any checked, and has records of unknown types.
    unchecked_versions: list[str]


class Clock:
    """The time of day at the start, and a clock that nobody can set."""

    def __init__(self) -> None:
        self.started, self._zero = datetime.now(UTC), time.monotonic()

    def seconds(self) -> float:
        return time.monotonic() - self._zero


def record(draft: Draft, run: Run, tags: Mapping[str, str], error: Exception | None = None) -> None:
    _commit(draft, msgspec.structs.asdict(run), tags, error)


def try_to_record(root: str, clock: Clock, tags: Mapping[str, str], error: Exception) -> None:
    """What stopped the run, a full disk for one, may stop this too. The user then hears of the first error."""
    with suppress(HoldoverError, OSError):
        if is_store(root):
            with open_draft(root, lambda message: None, wait=_WAIT_SECONDS) as draft:
                _commit(draft, {"started": clock.started, "seconds": clock.seconds(), "rescored": False}, tags, error)
                files.remove(f"{root}/{RUNNING}")


def _commit(draft: Draft, fields: Mapping[str, Any], tags: Mapping[str, str], error: Exception | None) -> None:
    row = {
        **fields,
        "settings": json.dumps(draft.state.settings),
        "versions": json.dumps(versions(draft.settings)),
        "tags": json.dumps(dict(tags)),
        "status": "ok" if error is None else "refused" if isinstance(error, UsageError) else "failed",
        "error": error and printable(str(error) or type(error).__name__),
    }
    runs = pl.DataFrame([{name: row.get(name) for name in schema.RUNS.schema}], schema.RUNS.schema)
    draft.append("runs", redact_errors(runs) if draft.settings.redact else runs)
    draft.commit()
