"""What a worker does. Paths go in, Parquet is staged, and a small receipt comes out."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.batch.plan import Input
from holdover.extract import is_read
from holdover.privacy.tables import redact_sessions
from holdover.readers import Outcome, read_log
from holdover.readers.frames import Frames, to_frames
from holdover.readers.model import Session
from holdover.score import Scored, score
from holdover.settings import Settings
from holdover.store import parts
from holdover.store.commits import Receipt, is_erased
from holdover.store.draft import CATALOGUES
from holdover.store.manifest import Part

# Scoring takes some thirty times the memory of the text that it reads. Most batches have less than this.
SLICE_TEXT_BYTES = 7 << 20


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
    scored = score_in_slices(found.events, found.rounds.with_columns(tags=pl.lit(task.tags)), task.settings)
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
    return parts.stage(task.root, redacted | score_in_slices(events, rounds, task.settings)._asdict()), sessions


def score_in_slices(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings) -> Scored:
    """Score some sessions at a time, so that memory does not depend on how much of a batch is prose."""
    is_split = pl.col("cut_round").is_not_null() & is_read(settings) | (pl.col("kind") == "summary")
    size = pl.col("size") * is_split
    even_share = size.sum() // (size.sum() // SLICE_TEXT_BYTES + 1) + 1
    starts = (
        events.select(pl.int_range(pl.len()).alias("row"), "sequence", slice=(size.cum_sum() - size) // even_share)
        .filter(sequence=1)
        .unique("slice", keep="first", maintain_order=True)["row"]
    )
    if len(starts) < 2:
        return score(events, rounds, settings)
    slices = (events[start:end] for start, end in pairwise([*starts, events.height]))
    scored = [score(part, rounds.join(part, on=schema.READING, how="semi"), settings) for part in slices]
    return Scored(*map(pl.concat, zip(*scored, strict=True)))


def failure(item: Input, cause: str) -> Receipt:
    return Receipt(Part({}, 0), schema.SESSIONS.empty(), source_rows([(item, Outcome("failed", cause))]))


def source_rows(outcomes: Iterable[tuple[Input, Outcome]]) -> pl.DataFrame:
    rows = [
        (
            *(printable(item.path), outcome.harness, outcome.status, outcome.detail and printable(outcome.detail)),
            *(item.size, outcome.bad_lines, outcome.unknown_records, outcome.unchecked_version),
            # A file that failed is tried again by the next run.
            None if outcome.status == "failed" else item.fingerprint,
        )
        for item, outcome in outcomes
    ]
    return pl.DataFrame(rows, CATALOGUES["_sources"], orient="row")


def printable(text: str) -> str:
    """A file's name need not be UTF-8, but a column must be."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
