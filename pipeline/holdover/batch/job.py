"""One run: read what is new, score it, and commit as it goes."""

import json
import os
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import closing
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import polars as pl

from holdover import files, readers
from holdover.batch import engines, plan, runs, tasks
from holdover.batch.method import choose_settings, keeping_summaries_scored, method_changes, rescore_store
from holdover.batch.plan import Input
from holdover.batch.runs import Clock, Run
from holdover.errors import UsageError
from holdover.score import method
from holdover.settings import Settings, check_choice
from holdover.store.draft import Draft, open_draft
from holdover.store.erased import Erased
from holdover.store.folder import check_free
from holdover.store.history import RUNNING
from holdover.store.intake import Delivery, take_in
from holdover.store.parts import SEEN
from holdover.store.replacement import REMARK
from holdover.store.state import is_store, locate
from holdover.store.tags import check_tags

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


class _Found(NamedTuple):
    inputs: Sequence[Input] = ()
    looked_in: Sequence[str] = ()
    # How many of the named paths are not there.
    missing: int = 0


def run_job(job: Job) -> Run:
    """Do the run. If the store exists, `runs` tells afterwards how it ended."""
    root, clock = locate(job.store), Clock()
    try:
        run, refusal = _open_and_run(root, job, clock)
    except Exception as error:
        runs.try_to_record(root, clock, job.tags, error)
        raise
    if refusal:
        raise refusal
    return run


def _open_and_run(root: str, job: Job, clock: Clock) -> tuple[Run, UsageError | None]:
    check_tags(job.tags)
    check_choice("engine", job.engine, engines.ENGINES)
    if job.workers is not None and job.workers < 1:
        raise UsageError("there must be at least one worker")
    found, new = _discover(job, root), None
    if not is_store(root):
        check_free(root)
        if not found.inputs:
            raise _no_logs(found.looked_in or [root], 0)
        new = (first := Settings(**job.chosen), method(first))

    with open_draft(root, job.warn, new) as draft:
        files.write(f"{root}/{RUNNING}", b"")
        if not job.rescore and upgrade(draft, job):
            clock = Clock()
        run = _run(draft, job, found, clock)
        nothing = run.skipped + run.failed == run.files and not job.rescore
        refusal = _no_logs(found.looked_in, run.files) if nothing else None
        runs.record(draft, run, job.tags, refusal)
        files.remove(f"{root}/{RUNNING}")
    return run, refusal


def upgrade(draft: Draft, job: Job) -> bool:
    """Score the store again, as a run of its own, if another version's rules or models scored it. True if so."""
    kept = draft.settings
    changes = method_changes(draft.state.method, kept)
    # A run that names other settings is about to be refused, and must leave the store's rows as they are.
    if not (changes and draft.state.parts and replace(kept, **job.chosen) == kept):
        return False
    job.warn(f"{draft.root} was scored by another version ({'; '.join(changes)}), so all of it is scored again first")
    again = Job(rescore=True, workers=job.workers, engine=job.engine, warn=job.warn)
    runs.record(draft, _run(draft, again, _Found(), Clock()), {})
    return True


def _run(draft: Draft, job: Job, found: _Found, clock: Clock) -> Run:
    if settings := choose_settings(draft, job.chosen, job.rescore):
        workers = job.workers or engines.cores(job.engine)
        rescore_store(draft, settings, job.engine, workers, mask=bool(job.chosen.get("redact")))
    settings, rounds_before = draft.settings, draft.count("rounds")
    inputs = {tasks.stored_path(item.path, settings): item for item in found.inputs}
    paths = pl.Series("source_path", list(inputs), pl.String)

    def theirs(folder: str) -> pl.LazyFrame:
        return draft.scan_parts(draft.parts_with(paths), folder).filter(pl.col("source_path").is_in(paths.implode()))

    known, siblings = theirs(SEEN).select("source_path", "fingerprint", "siblings").collect(), plan.Siblings()
    stale = [described for described in known["siblings"].drop_nulls().unique() if siblings.have_changed(described)]
    fingerprints = dict(known.remove(pl.col("siblings").is_in(stale)).drop("siblings").rows())
    fresh = [item for path, item in inputs.items() if fingerprints.get(path) != item.fingerprint]
    new_sessions = _convert_and_commit(draft, job, fresh, inputs)

    seen = theirs(SEEN).collect()
    _report_files(seen, inputs, job.warn)
    statuses, unchecked = dict(seen["status"].value_counts().rows()), seen.drop_nulls("unchecked_version")
    return Run(
        started=clock.started,
        seconds=clock.seconds(),
        rescored=job.rescore,
        files=len(inputs),
        files_read=len(fresh),
        damaged=statuses.get("damaged", 0),
        skipped=statuses.get("skipped", 0),
        failed=statuses.get("failed", 0),
        sessions=theirs("sessions").select(pl.col("store_id").n_unique()).collect().item(),
        new_sessions=new_sessions,
        new_rounds=max(0, draft.count("rounds") - rounds_before),
        missing=found.missing,
        unchecked=unchecked.height,
        unchecked_versions=sorted(set(unchecked["harness"] + " " + unchecked["unchecked_version"])),
    )


def _discover(job: Job, root: str) -> _Found:
    if not job.paths:
        # Scoring a fleet's store again must not add this machine's own sessions to it.
        if job.rescore:
            return _Found()
        usual = [files.absolute(path) for path in readers.usual_files()]
        return _Found(plan.discover(usual, root), [str(folder) for folder in readers.usual_folders()])
    named, present = {files.absolute(path): path for path in job.paths}, []
    for path, given in named.items():
        if files.is_pipe(given):
            job.warn(f"{given}: {files.PIPE_REFUSED}")
        elif not files.exists(path):
            job.warn(f"{path}: no such file or folder")
        else:
            present.append(path)
    return _Found(plan.discover(present, root), list(named), len(named) - len(present))


def _no_logs(looked_in: Sequence[str], others: int) -> UsageError:
    places = "".join(f"\n  {place}" for place in looked_in[:20])
    among = f" among {others} file{'s' * (others != 1)}" if others else ""
    return UsageError(f"found no readable log of a known harness{among}. Looked in:{places}")


def _convert_and_commit(draft: Draft, job: Job, fresh: list[Input], inputs: Mapping[str, Input]) -> int:
    """Gives the number of new sessions. `inputs` has all the run's files, by what the store calls them."""
    waiting: list[Delivery] = []
    new_sessions, due = 0, time.monotonic() + COMMIT_SECONDS
    # A redacted store has no paths to look at, so there a file exists if this run found it.
    exists = inputs.__contains__ if draft.settings.redact else files.exists

    def commit() -> int:
        with keeping_summaries_scored(draft, [delivery.part for delivery in waiting]):
            intake = take_in(draft, waiting, exists)
        draft.commit(forget=intake.erased)
        waiting.clear()
        for path in intake.cut_short:
            job.warn(f"{inputs[path].path}: {REMARK}")
        return intake.new_sessions

    with closing(_deliveries(draft, job, fresh)) as deliveries:
        for delivery in deliveries:
            waiting.append(delivery)
            if (now := time.monotonic()) >= due:
                new_sessions += commit()
                due = time.monotonic() + max(COMMIT_SECONDS, 20 * (time.monotonic() - now))
    return new_sessions + (commit() if waiting else 0)


def _deliveries(draft: Draft, job: Job, inputs: list[Input]) -> Generator[Delivery]:
    workers, total, done = job.workers or engines.cores(job.engine), sum(item.size for item in inputs), 0
    if job.engine == "local" and job.workers is None and sum(map(plan.cost, inputs)) < plan.POOL_FROM_BYTES:
        workers = 0 if plan.is_safe_here(inputs) else 1
    tags = json.dumps(dict(sorted(job.tags.items())))
    settings, erased = draft.settings, Erased(draft.state.erased)

    def conversion(batch: list[Input]) -> tasks.Conversion:
        paths = pl.Series([tasks.stored_path(item.path, settings) for item in batch])
        # Copies, as a commit changes a part while its task still waits.
        earlier = [copy(draft.state.parts[name]) for name in draft.parts_with(paths)]
        return tasks.Conversion(draft.root, settings, tags, erased, batch, earlier)

    batches = plan.batches(inputs, workers or 1)
    while batches:
        job.progress(done, total)
        planned, batches = list(map(conversion, batches)), []
        with closing(engines.map_tasks(job.engine, tasks.convert, planned, workers)) as results:
            for task, result in results:
                if not isinstance(result, engines.Crash):
                    yield result
                elif middle := len(task.inputs) // 2:
                    # Halving finds the one file that kills its worker.
                    batches += [task.inputs[:middle], task.inputs[middle:]]
                    continue
                else:
                    cause = f"its worker died ({result.cause}), perhaps for want of memory"
                    yield tasks.failure(task.inputs[0], cause, task.settings)
                done += sum(item.size for item in task.inputs)
                job.progress(done, total)


def _report_files(seen: pl.DataFrame, inputs: Mapping[str, Input], warn: Callable[[str], None], most: int = 20) -> None:
    for status in ("failed", "damaged"):
        troubled = seen.filter(pl.col("status") == status).sort("source_path")
        for path, detail in troubled.select("source_path", "detail").head(most).rows():
            warn(f"{tasks.printable(inputs[path].path)}: {status}: {detail}")
        if troubled.height > most:
            warn(f"{troubled.height - most} more files {status}; the `sources` table lists them")
    skipped = seen.filter(pl.col("status") == "skipped").group_by("detail").agg(pl.len(), pl.col("source_path").min())
    for detail, count, example in skipped.sort("len", "detail", descending=True).head(most).rows():
        warn(f"{tasks.printable(inputs[example].path)}{f' and {count - 1} more' * (count > 1)}: skipped: {detail}")
