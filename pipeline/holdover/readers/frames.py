"""Sessions to frames. This is where Python objects end."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import attrgetter, iadd
from typing import Any, NamedTuple

import polars as pl
from msgspec.structs import astuple
from xxhash import xxh3_64, xxh3_64_hexdigest

from holdover import schema
from holdover.privacy.secrets import masked_head
from holdover.readers.model import Event, Round, Session
from holdover.schema.details import TARGET_CHARS
from holdover.schema.table import TIME
from holdover.settings import NO_SPAN_REASONS

_EVENT_TYPES = {
    name: pl.String() if name == "timestamp" else type_
    for name, type_ in schema.EVENTS.schema.items()
    if name in ("item_id", *Event.__struct_fields__)
}
# A patch can name many files, and each of them counts.
_PATHS_CHARS = 100 * TARGET_CHARS
_EVENTS_AT_ONCE = 1500
_ROUND_FIELDS = ("harness_version", "model", "summariser_model", "trigger", "tokens_before")
_SESSION_KEYS = ("source_path", "reading_id", "session_id", "store_id")


class Frames(NamedTuple):
    """Sessions as read. `rounds` lacks the columns that scoring adds."""

    sessions: pl.DataFrame
    events: pl.DataFrame
    rounds: pl.DataFrame


class _Columns:
    """Events on their way to a frame. They go a few at a time, while the processor's cache still has them."""

    def __init__(self) -> None:
        self._done = {name: pl.Series(name, dtype=type_) for name, type_ in _EVENT_TYPES.items()}
        self._waiting: dict[str, list[object]] = {name: [] for name in _EVENT_TYPES}

    def add(self, session: Session, content: xxh3_64) -> None:
        """Its events' ids, and then their digests, also go into the `content`."""
        events, names, digests = session.events, Event.__struct_fields__, []
        for start in range(0, len(events), _EVENTS_AT_ONCE):
            values = reduce(iadd, map(astuple, events[start : start + _EVENTS_AT_ONCE]), list[Any]())
            own = {name: values[at :: len(names)] for at, name in enumerate(names)}
            own["item_id"] = list(map(xxh3_64_hexdigest, map(str.encode, own["key"]), own["block"]))
            if session.keep_tool_text:
                both = zip(own["text"], own["tool_text"], strict=True)
                own["text"] = [text if of_tool is None else of_tool.decode() for text, of_tool in both]
            content.update("".join(own["item_id"]).encode())
            digests += own["digest"]
            for name, column in self._waiting.items():
                column += own[name]
            if len(self._waiting["item_id"]) >= _EVENTS_AT_ONCE:
                self._convert()
        content.update("".join(digests).encode())

    def frame(self) -> pl.DataFrame:
        self._convert()
        # One at a time, so that only one is held twice.
        return pl.DataFrame([self._done.pop(name).rechunk() for name in _EVENT_TYPES])

    def _convert(self) -> None:
        for name, column in self._waiting.items():
            self._done[name].append(pl.Series(name, column, _EVENT_TYPES[name]))
            column.clear()


def to_frames(found: Iterable[tuple[str, Session]]) -> Frames:
    """The frames of these sessions, each given with its source path. No session is held once it is taken apart."""
    columns = _Columns()
    session_rows, round_rows = [], []
    for path, session in found:
        reasons = _settle_rounds(session)
        columns.add(session, content := xxh3_64(session.store_id.encode()))
        for round_, reason in zip(session.rounds, reasons, strict=True):
            content.update(f"{round_.key}{reason}".encode())
        keys = (path, content.hexdigest(), session.session_id, session.store_id)
        shared = (*keys, session.harness, session.beginning_missing)
        parent_id = session.parent and f"{session.harness}:{session.parent}"
        session_rows.append((*shared, session.project, len(session.events), len(session.rounds), parent_id))
        round_rows += [
            (*shared, round_.project or session.project, number, reason, *_round_values(round_))
            for number, (round_, reason) in enumerate(zip(session.rounds, reasons, strict=True), 1)
        ]
    shared_names = (*_SESSION_KEYS, "harness", "beginning_missing", "project")
    sessions = _frame(session_rows, (*shared_names, "events", "rounds", "parent_id"), schema.SESSIONS)
    rounds = _frame(
        round_rows,
        (*shared_names, "round", "unknown_reason", "round_id", "timestamp", "boundary_line", *_ROUND_FIELDS),
        schema.ROUNDS,
    )
    rounds = rounds.with_columns(
        _time(rounds["timestamp"]),
        status=pl.when(pl.col("unknown_reason").is_null()).then(pl.lit("scored")).otherwise(pl.lit("unknown")),
        tags=pl.lit("{}"),
    )

    places = (
        sessions.select(session=pl.int_range(pl.len()), sequence=pl.int_ranges(1, pl.col("events") + 1))
        .explode("sequence")
        .drop_nulls()
    )
    events = columns.frame()
    # Masking has a fixed cost, so the two columns pay it once.
    masked = pl.select(masked_head(pl.lit(pl.concat([events["error"], events["target"]])), _PATHS_CHARS)).to_series()
    events = events.with_columns(
        *sessions.select(_SESSION_KEYS)[places["session"]],
        places["sequence"],
        _time(events["timestamp"]),
        error=masked[: events.height].str.head(TARGET_CHARS),
        target=masked[events.height :],
    ).with_columns(
        pl.when(pl.col("action").is_in(["read", "edit"]))
        .then("target")
        .otherwise(pl.col("target").str.head(TARGET_CHARS))
    )
    times = (
        places.with_columns(events["timestamp"])
        .group_by("session")
        .agg(started=pl.col("timestamp").min(), ended=pl.col("timestamp").max())
    )
    sessions = sessions.with_columns(session=pl.int_range(pl.len())).join(
        times, on="session", how="left", maintain_order="left"
    )
    return Frames(sessions.drop("session"), events.select(schema.EVENTS.schema.names()), rounds)


def _settle_rounds(session: Session) -> list[str | None]:
    """Each round's unknown reason, by rules that hold for every harness."""
    if not session.rounds:
        return []
    summarised = {event.epoch for event in session.events if event.kind == "summary" and (event.text or "").strip()}
    reasons = [
        round_.unknown_reason or (None if number in summarised or round_.left_nothing else "summary_missing")
        for number, round_ in enumerate(session.rounds, 1)
    ]
    if no_span := {number for number, reason in enumerate(reasons, 1) if reason in NO_SPAN_REASONS}:
        for event in session.events:
            if event.cut_round in no_span:
                event.cut_round = None
    return reasons


def round_id(key: str) -> str:
    return xxh3_64_hexdigest(key.encode())


def _round_values(round_: Round) -> tuple[object, ...]:
    if round_.tokens_before is not None and not 0 <= round_.tokens_before < 1 << 62:
        round_.tokens_before = None
    return round_id(round_.key), round_.timestamp, round_.line, *attrgetter(*_ROUND_FIELDS)(round_)


def _frame(rows: Sequence[tuple[object, ...]], names: Sequence[str], table: schema.Table) -> pl.DataFrame:
    types = {name: pl.String if name == "timestamp" else table.schema[name] for name in names}
    return pl.DataFrame(rows, schema=types, orient="row")


def _time(text: pl.Series) -> pl.Series:
    """An ISO 8601 time, taken as UTC if it names no zone. Anything else is null."""
    # This is what nearly every log has, and is quick. Only the rest go to the general parser.
    usual = text.str.to_datetime("%Y-%m-%dT%H:%M:%S.%3fZ", time_unit="us", strict=False, cache=False)
    usual = usual.cast(pl.Int64).cast(TIME)
    if usual.null_count() == text.null_count():
        return usual
    rest = pl.first().str.replace(" ", "T", literal=True)
    zoned = pl.when(rest.str.contains(r"(Z|[+-]\d\d:?\d\d)$")).then(rest).otherwise(rest + "Z")
    general = text.to_frame().select(zoned.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False))
    return usual.fill_null(general.to_series())
