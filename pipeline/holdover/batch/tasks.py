"""What a worker does. Paths go in, Parquet files are written, and their names come out."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.batch.plan import READERS_VERSION, Input, Siblings
from holdover.extract import is_read
from holdover.memo import Memo
from holdover.memory import give_back
from holdover.privacy.tables import path_alias, redact_remarks, redact_sessions, without_paths
from holdover.readers import Outcome, read_log
from holdover.readers.actions import with_actions
from holdover.readers.frames import Frames, to_frames
from holdover.readers.model import Session
from holdover.score import Scored, memo_of, score
from holdover.settings import Settings
from holdover.slices import by_size
from holdover.store import parquet
from holdover.store.erased import Erased
from holdover.store.intake import Delivery
from holdover.store.parts import COLUMNS, COPIES, SEEN, reading_key
from holdover.store.state import Part

# Scoring takes some thirty times the memory of the text that it reads. Most batches have less than this.
SLICE_TEXT_BYTES = 7 << 20


class Conversion(NamedTuple):
    root: str
    settings: Settings
    tags: str
    erased: Erased
    inputs: list[Input]
    # The parts that may hold what earlier runs made of these files.
    earlier: list[Part]


class Rescoring(NamedTuple):
    root: str
    settings: Settings
    name: str
    part: Part
    # The part's text is to be masked first.
    mask: bool


def convert(task: Conversion) -> Delivery:
    rows: list[tuple[object, ...]] = []
    passed_over: list[str] = []
    siblings = Siblings()

    def is_erased(session: Session) -> bool:
        return session.store_id in task.erased or f"{session.harness}:{session.parent or ''}" in task.erased

    def sessions() -> Iterator[tuple[str, Session]]:
        for item in task.inputs:
            outcome = Outcome("failed", item.error) if item.error else read_log(item.path)
            kept = [session for session in outcome.sessions if not is_erased(session)]
            passed_over.extend(session.store_id for session in outcome.sessions if is_erased(session))
            if kept or not outcome.sessions:
                rows.append(_source_row(item, outcome, siblings.describe(outcome.depends_on)))
            yield from ((stored_path(item.path, task.settings), session) for session in kept)

    # First, so that the store's rows are gone before the logs' own take their room.
    memo = _earlier_memo(task)
    found = to_frames(sessions())
    give_back(found.events)
    if task.settings.redact:
        found = Frames(*redact_sessions(*found))
        give_back(found.events)
    rounds = found.rounds.with_columns(tags=pl.lit(task.tags))
    scored = score_in_slices(found.events, rounds, task.settings, memo)
    written = parquet.write_all(task.root, {"events": found.events, **scored._asdict()})
    return Delivery(Part(written, READERS_VERSION), found.sessions, _sources(rows, task.settings), passed_over)


def _earlier_memo(task: Conversion) -> Memo | None:
    """From the store's rows for these files. A fork's share of history lies among the copies."""

    def read(parts: list[Part], table: str, paths: pl.Series) -> pl.DataFrame:
        held = (file for part in parts for folder, file in part.files.items() if folder in (table, COPIES.get(table)))
        return (
            parquet.scan(task.root, held, table).filter(pl.col(reading_key(table)[0]).is_in(paths.implode())).collect()
        )

    if not task.earlier:
        return None
    paths = pl.Series([stored_path(item.path, task.settings) for item in task.inputs])
    if (paths := read(task.earlier, "rounds", paths)["source_path"].unique()).is_empty():
        return None
    scored = Scored(*(read(task.earlier, table, paths) for table in Scored._fields))
    return memo_of(read(task.earlier, "events", paths), scored, task.settings)


def rescore(task: Rescoring) -> Part:
    """The part, scored again from its events. Shared history is back in the tables, until owners are settled."""

    def read(*folders: str) -> pl.DataFrame:
        held = (task.part.files[folder] for folder in folders if folder in task.part.files)
        return parquet.scan(task.root, held, folders[0]).collect()

    events, rounds, changed = read("events"), read("rounds", COPIES["rounds"]), {}
    if task.settings.redact:
        found = Frames(read("sessions"), events, rounds)
        sessions, events, rounds = map(without_paths, redact_sessions(*found) if task.mask else found)
        changed = {"sessions": sessions, "events": events, SEEN: _masked(read(SEEN))}
    scored = score_in_slices(with_actions(events), rounds, task.settings)
    kept = {folder: file for folder, file in task.part.files.items() if folder not in (*COPIES, *COPIES.values())}
    return Part(kept | parquet.write_all(task.root, changed | scored._asdict()), task.part.readers)


def score_in_slices(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings, memo: Memo | None = None) -> Scored:
    """Score some sessions at a time, so that memory does not depend on how much of a batch is prose."""
    is_split = pl.col("cut_round").is_not_null() & is_read(settings) | (pl.col("kind") == "summary")
    size = pl.col("size") * is_split
    even_share = size.sum() // (size.sum() // SLICE_TEXT_BYTES + 1) + 1
    slices = by_size(events, size, events.select(even_share).item(), together=(pl.col("sequence") == 1).cum_sum())
    if len(slices) == 1:
        return score(events, rounds, settings, memo)
    scored = [score(part, rounds.join(part, on=schema.READING, how="semi"), settings, memo) for part in slices]
    return Scored(*map(pl.concat, zip(*scored, strict=True)))


def failure(item: Input, cause: str, settings: Settings) -> Delivery:
    sources = _sources([_source_row(item, Outcome("failed", cause), None)], settings)
    return Delivery(Part({}, READERS_VERSION), schema.SESSIONS.empty(), sources)


def _source_row(item: Input, outcome: Outcome, siblings: str | None) -> tuple[object, ...]:
    return (
        *(printable(item.path), outcome.harness, outcome.status, outcome.detail and printable(outcome.detail)),
        *(item.size, outcome.bad_lines, outcome.unknown_records, outcome.unchecked_version),
        # A file that failed is tried again by the next run.
        None if outcome.status == "failed" else item.fingerprint,
        siblings,
    )


def _sources(rows: Iterable[tuple[object, ...]], settings: Settings) -> pl.DataFrame:
    sources = pl.DataFrame(rows, COLUMNS[SEEN], orient="row")
    return _masked(sources) if settings.redact else sources


def _masked(sources: pl.DataFrame) -> pl.DataFrame:
    """With no sibling's path to look at, each run must read again a log that has any."""
    fingerprint = pl.when(pl.col("siblings").is_null()).then("fingerprint")
    return redact_remarks(sources.with_columns(fingerprint, siblings=pl.lit(None, pl.String)))


def stored_path(path: str, settings: Settings) -> str:
    """What the store calls a file."""
    return path_alias(printable(path)) if settings.redact else printable(path)


def printable(text: str) -> str:
    """A file's name need not be UTF-8, but a column must be."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
