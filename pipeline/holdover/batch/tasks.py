"""What a worker does. Paths go in, Parquet is staged, and a small receipt comes out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.batch.plan import Input
from holdover.readers import Outcome, read_log
from holdover.readers.frames import Frames, to_frames
from holdover.readers.model import Session
from holdover.settings import Settings
from holdover.stages.redact import redact_sessions
from holdover.stages.score import score
from holdover.store import parts
from holdover.store.commits import Receipt, is_erased
from holdover.store.draft import CATALOGUES
from holdover.store.manifest import Part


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

    def sessions() -> Iterator[tuple[str, Session]]:
        for item in task.inputs:
            outcome = Outcome("failed", item.error) if item.error else read_log(item.path)
            kept = [session for session in outcome.sessions if not is_erased(session.store_id, task.erased)]
            if kept or not outcome.sessions:
                outcomes.append((item, outcome._replace(sessions=())))
            yield from ((printable(item.path), session) for session in kept)

    found = to_frames(sessions())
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
