"""What a worker does. Paths go in, Parquet is staged, and a small receipt comes out."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.batch.plan import Input
from holdover.readers import Outcome, frames, read_log
from holdover.readers.frames import Frames
from holdover.readers.model import Session
from holdover.settings import Settings
from holdover.stages.redact import redact_sessions
from holdover.stages.score import score
from holdover.store import parts
from holdover.store.commits import Receipt, is_erased
from holdover.store.draft import CATALOGUES
from holdover.store.manifest import Part

# Events are turned into frames this many at a time, as Python objects take several times the room.
EVENTS_AT_ONCE = 40_000


class Conversion(NamedTuple):
    root: str
    settings: Settings
    tags: str
    erased: frozenset[str]
    inputs: list[Input]


class Rescoring(NamedTuple):
    root: str
    settings: Settings
    name: str
    part: Part
    # Given if the part is to be redacted too.
    sessions: pl.DataFrame | None


def convert(task: Conversion) -> Receipt:
    outcomes: list[tuple[Input, Outcome]] = []
    read: list[Frames] = []
    waiting: list[tuple[str, Session]] = []
    waiting_events = 0
    for item in task.inputs:
        outcome = Outcome("failed", item.error) if item.error else read_log(item.path)
        sessions = [session for session in outcome.sessions if not is_erased(session.store_id, task.erased)]
        if sessions or not outcome.sessions:
            outcomes.append((item, outcome._replace(sessions=())))
        waiting += [(printable(item.path), session) for session in sessions]
        waiting_events += sum(len(session.events) for session in sessions)
        if waiting_events >= EVENTS_AT_ONCE:
            read.append(frames.to_frames(waiting))
            waiting, waiting_events = [], 0
    found = frames.concat([*read, frames.to_frames(waiting)] if waiting or not read else read)
    if task.settings.redact:
        found = Frames(*redact_sessions(*found))
    scored = score(found.events, found.rounds.with_columns(tags=pl.lit(task.tags)), task.settings)
    staged = parts.stage(task.root, {"events": found.events, **scored._asdict()})
    return Receipt(Part(staged, found.events.height), found.sessions, source_rows(outcomes))


def rescore(task: Rescoring) -> tuple[dict[str, str], pl.DataFrame | None]:
    """Score a part again from its events. Gives the staged files, and its sessions if they were redacted."""
    events = parts.scan_parts(task.root, [task.part], "events").collect()
    rounds = parts.scan_parts(task.root, [task.part], "rounds", parts.COPIES["rounds"]).collect()
    sessions, redacted = task.sessions, {}
    if sessions is not None:
        sessions, events, rounds = redact_sessions(sessions, events, rounds)
        redacted["events"] = events
    return parts.stage(task.root, redacted | score(events, rounds, task.settings)._asdict()), sessions


def failure(item: Input, cause: str) -> Receipt:
    return Receipt(Part({}, 0), schema.SESSIONS.empty(), source_rows([(item, Outcome("failed", cause))]))


def source_rows(outcomes: Iterable[tuple[Input, Outcome]]) -> pl.DataFrame:
    rows = [
        (
            *(printable(item.path), outcome.harness, outcome.status, outcome.detail and printable(outcome.detail)),
            *(item.size, outcome.bad_lines, outcome.unknown_records),
            # A file that failed is tried again by the next run.
            None if outcome.status == "failed" else item.fingerprint,
        )
        for item, outcome in outcomes
    ]
    return pl.DataFrame(rows, CATALOGUES["_sources"], orient="row")


def printable(text: str) -> str:
    """A file's name need not be UTF-8, but a column must be."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
