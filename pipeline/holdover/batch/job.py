"""One run: read what is new, score it, and commit as it goes."""

import json
import os
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

import polars as pl

from holdover import files, readers, schema
from holdover.batch import engines, plan, tasks
from holdover.batch.method import check_tags, choose_settings, method_changes, rescore_store, versions
from holdover.batch.plan import Input
from holdover.errors import UsageError
from holdover.score import method
from holdover.settings import Settings, check_choice
from holdover.store import commits, manifest
from holdover.store.commits import Receipt
from holdover.store.draft import Draft, check_free, open_draft

# A killed run loses about this much work. Commits are spaced further apart where they take long.
COMMIT_SECONDS = 20.0


@dataclass(frozen=True)
class Job:
    paths: Sequence[str | os.PathLike[str]] = ()
    store: str | os.PathLike[str] | None = None
    # The settings that the user named. The others are the store's, or the defaults.
    chosen: Mapping[str, Any] = field(default_factory=dict)
    rescore: bool = False
    tags: Mapping[str, str] = field(default_factory=dict)
    workers: int | None = None
    engine: str = "local"
    warn: Callable[[str], None] = lambda message: None
    # Told the bytes done, and the bytes to do.
    progress: Callable[[int, int], None] = lambda done, total: None


def run_job(job: Job) -> dict[str, Any]:
    """Do the run, and give its row of `runs`."""
    root = manifest.locate(job.store)
    check_tags(job.tags)
    check_choice("engine", job.engine, engines.ENGINES)
    if job.workers is not None and job.workers < 1:
        raise UsageError("there must be at least one worker")
    start = _now()
    inputs, looked_in = _discover(job, root)
    new = None
    if not manifest.is_store(root):
        check_free(root)
        if not inputs:
            raise _no_logs(looked_in or [root], 0)
        new = (first := Settings(**job.chosen), method(first))

    with open_draft(root, job.warn, new) as draft:
        if not job.rescore and upgrade(draft, job):
            start = _now()
        record, seen = _run(draft, job, inputs, start)
    _report_files(seen, job.warn)
    if record["skipped"] + record["failed"] == len(inputs) and not job.rescore:
        raise _no_logs(looked_in, len(inputs))
    return record


def upgrade(draft: Draft, job: Job) -> bool:
    """Score the store again, as a run of its own, if another version's rules or models scored it. True if so."""
    kept = draft.settings
    changes = method_changes(draft.state.method, kept)
    # A run that names other settings is about to be refused, and must leave the store as it is.
    if not (changes and draft.state.parts and replace(kept, **job.chosen) == kept):
        return False
    job.warn(f"{draft.root} was scored by another version ({'; '.join(changes)}), so all of it is scored again first")
    _run(draft, Job(rescore=True, workers=job.workers, engine=job.engine, warn=job.warn), [], _now())
    return True


def _now() -> tuple[datetime, float]:
    """The time of day, and a clock that nobody can set."""
    return datetime.now(UTC), time.monotonic()


def _run(
    draft: Draft, job: Job, inputs: list[Input], start: tuple[datetime, float]
) -> tuple[dict[str, Any], pl.DataFrame]:
    """Gives the run's row of `runs`, and the inputs' rows of `sources`."""
    started, clock = start
    if settings := choose_settings(draft, job.chosen, job.rescore):
        workers = job.workers or engines.cores(job.engine)
        rescore_store(draft, settings, job.engine, workers, mask=bool(job.chosen.get("redact")))
    sessions_before, rounds_before = _totals(draft)
    known = draft.read("_sources")
    fingerprints = dict(zip(known["source_path"].to_list(), known["fingerprint"].to_list(), strict=True))
    fresh = [item for item in inputs if fingerprints.get(tasks.printable(item.path)) != item.fingerprint]
    _convert_and_commit(draft, job, fresh)

    paths = pl.DataFrame({"source_path": [tasks.printable(item.path) for item in inputs]}, {"source_path": pl.String})
    seen = draft.read("sources").join(paths, on="source_path", how="semi")
    statuses = dict(seen["status"].value_counts().rows())
    sessions, rounds = _totals(draft)
    record = {
        "started": started,
        "seconds": time.monotonic() - clock,
        "settings": json.dumps(draft.state.settings),
        "versions": json.dumps(versions(draft.settings)),
        "tags": json.dumps(dict(job.tags)),
        "rescored": job.rescore,
        "files": len(inputs),
        "files_read": len(fresh),
        **{status: statuses.get(status, 0) for status in ("damaged", "skipped", "failed")},
        "sessions": draft.read("sessions").join(paths, on="source_path", how="semi")["store_id"].n_unique(),
        "new_sessions": sessions - sessions_before,
        "new_rounds": rounds - rounds_before,
    }
    draft.replace("runs", pl.concat([draft.read("runs"), pl.DataFrame([record], schema.RUNS.schema)]))
    draft.commit()
    return record, seen


def _discover(job: Job, root: str) -> tuple[list[Input], list[str]]:
    """The input files, and where they were looked for."""
    if not job.paths:
        # Scoring a fleet's store again must not add this machine's own sessions to it.
        if job.rescore:
            return [], []
        usual = [files.absolute(path) for path in readers.usual_files()]
        return plan.discover(usual, root), [str(folder) for folder in readers.usual_folders()]
    named, present = {files.absolute(path): path for path in job.paths}, []
    for path, given in named.items():
        if files.is_pipe(given):
            job.warn(f"{given}: {files.PIPE_REFUSED}")
        elif not files.exists(path):
            job.warn(f"{path}: no such file or folder")
        else:
            present.append(path)
    return plan.discover(present, root), list(named)


def _no_logs(looked_in: list[str], others: int) -> UsageError:
    places = "".join(f"\n  {place}" for place in looked_in[:20])
    among = f" among {others} file{'s' * (others != 1)}" if others else ""
    return UsageError(f"found no readable log of a known harness{among}. Looked in:{places}")


def _totals(draft: Draft) -> tuple[int, int]:
    return draft.read("sessions")["store_id"].n_unique(), draft.scan("rounds").select(pl.len()).collect().item()


def _convert_and_commit(draft: Draft, job: Job, inputs: list[Input]) -> None:
    waiting: list[Receipt] = []
    due = time.monotonic() + COMMIT_SECONDS

    def commit() -> None:
        for path, remark in commits.take_in(draft, waiting).items():
            job.warn(f"{path}: {remark}")
        waiting.clear()

    with closing(_receipts(draft, job, inputs)) as receipts:
        for receipt in receipts:
            waiting.append(receipt)
            if (now := time.monotonic()) >= due:
                commit()
                due = time.monotonic() + max(COMMIT_SECONDS, 20 * (time.monotonic() - now))
    if waiting:
        commit()


def _receipts(draft: Draft, job: Job, inputs: list[Input]) -> Generator[Receipt]:
    workers, total, done = job.workers or engines.cores(job.engine), sum(item.size for item in inputs), 0
    small = job.engine == "local" and job.workers is None and sum(map(plan.cost, inputs)) < plan.POOL_FROM_BYTES
    tags = json.dumps(dict(sorted(job.tags.items())))
    template = tasks.Conversion(draft.root, draft.settings, tags, frozenset(draft.state.erased), [])
    batches = plan.batches(inputs, 1 if small else workers)
    while batches:
        job.progress(done, total)
        planned, batches = [template._replace(inputs=batch) for batch in batches], []
        with closing(engines.map_tasks(job.engine, tasks.convert, planned, 0 if small else workers)) as results:
            for task, result in results:
                if not isinstance(result, engines.Crash):
                    yield result
                elif middle := len(task.inputs) // 2:
                    # Halving finds the one file that kills its worker.
                    batches += [task.inputs[:middle], task.inputs[middle:]]
                    continue
                else:
                    yield tasks.failure(task.inputs[0], f"its worker died ({result.cause}), perhaps for want of memory")
                done += sum(item.size for item in task.inputs)
                job.progress(done, total)


def _report_files(seen: pl.DataFrame, warn: Callable[[str], None], most: int = 20) -> None:
    for status in ("failed", "damaged"):
        troubled = seen.filter(pl.col("status") == status)
        for path, detail in troubled.select("source_path", "detail").head(most).rows():
            warn(f"{path}: {status}: {detail}")
        if troubled.height > most:
            warn(f"{troubled.height - most} more files {status}; the `sources` table lists them")
    skipped = seen.filter(pl.col("status") == "skipped").group_by("detail").agg(pl.len(), pl.col("source_path").min())
    for detail, count, example in skipped.sort("len", "detail", descending=True).head(most).rows():
        warn(f"{example}{f' and {count - 1} more' * (count > 1)}: skipped: {detail}")
