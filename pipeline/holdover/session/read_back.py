"""Reads an address back from the store or a log. An item is shown only if its id and digest agree."""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import polars as pl
from msgspec.structs import replace

from holdover import files, schema
from holdover.privacy.known import KnownSecrets, messages
from holdover.privacy.masking import redact_document, repository_names
from holdover.readers import read_log
from holdover.readers.locate import Found, confinement, logs_of
from holdover.readers.model import Session
from holdover.session.addresses import Address
from holdover.session.framed import FramedSession, framed
from holdover.session.items import structs
from holdover.session.scored import iso
from holdover.store.state import is_store, locate
from holdover.store.tables import Tables
from holdover.text.prose import split_prose
from holdover.text.sentences import split_sentences

_CHANGED = "the content has changed"


class Logged(msgspec.Struct, kw_only=True):
    address: str
    kind: str
    speaker: str
    tool: str | None
    line: int
    sequence: int
    size: int
    cut_round: int | None
    timestamp: str | None
    text: str | None


class Shown(Logged, kw_only=True):
    status: str = "found"
    store_id: str
    read_from: str
    source_path: str
    via: str | None
    question: str | None
    error: str | None
    tasks: str | None
    # `restored` or `cleared`, where `cut_round` does not tell whether the agent still has it.
    context: str | None
    remark: str | None
    # For a sentence, all of its message.
    message: str | None
    before: list[Logged]
    after: list[Logged]


class Missing(msgspec.Struct, kw_only=True):
    address: str
    status: str = "unknown"
    reason: str


class _Source(NamedTuple):
    name: str
    path: str
    project: str | None
    # A store's are read only if no log has the item.
    events: pl.LazyFrame
    # The statement as it was extracted, where that is known.
    statement: str | None = None
    log: FramedSession | None = None


Wanted = Callable[[Session], bool]
Reader = Callable[[str, Wanted], Iterator[FramedSession]]


def _read(path: str, is_wanted: Wanted) -> Iterator[FramedSession]:
    for session in filter(is_wanted, read_log(path, keep_tool_text=True).sessions):
        yield framed(Found(path, session, []))


def read_back(
    address: str,
    *,
    store: str | None = None,
    logs: Sequence[str] = (),
    roots: Sequence[str] = (),
    context: int = 2,
    redact: bool = False,
    confined: bool = False,
    read: Reader = _read,
) -> Shown | Missing:
    """The item at a whole or a short address, with its surroundings."""
    wanted, changed = Address.parse(address), None
    reason = "found no log or store that has it"
    for source in _sources(wanted, store, logs, roots, confined, read):
        found = _look_up(wanted, source, events := source.events.collect(), context)
        if isinstance(found, Shown):
            item = replace(found, address=address, remark=changed or found.remark)
            if not redact:
                return item
            known = source.log.secrets if source.log else KnownSecrets(messages(events))
            return redact_document(item, repository_names([source.project]), whole=known)
        changed = changed or (found if found.startswith(_CHANGED) else None)
        reason = changed or found
    return Missing(address=address, reason=reason)


def _sources(
    wanted: Address,
    store: str | None,
    logs: Sequence[str],
    roots: Sequence[str],
    confined: bool,
    read: Reader,
) -> Iterator[_Source]:
    """The logs that are named or that the store knows, the store, and last any other log, which takes longest."""
    allowed = confinement(roots) if confined else lambda path: True
    stored = list(_stored(wanted, Tables(store).snapshot())) if is_store(locate(store)) or store else []
    known = [path for path in (*map(files.absolute, logs), *(s.path for s in stored)) if not os.path.isdir(path)]
    statement = next((source.statement for source in stored if source.statement), None)
    seen = set()

    def is_wanted(session: Session) -> bool:
        return bool(pl.select(wanted.is_of(pl.lit(session.session_id))).item())

    def logged(paths: Iterator[str]) -> Iterator[_Source]:
        for path in paths:
            if path not in seen and allowed(path) and files.exists(path):
                seen.add(path)
                for log in read(path, is_wanted):
                    yield _Source("log", path, log.project, log.events.lazy(), statement, log)

    yield from logged(iter(known))
    yield from stored
    yield from logged(logs_of(f":{wanted.own_id}" if wanted.is_short else wanted.session, [*logs, *roots], allowed))


def _stored(wanted: Address, store: Tables) -> Iterator[_Source]:
    """The session's readings, and then the events that a corrected reader dropped or changed."""
    readings = None if wanted.is_short else store.scan_session("sessions", wanted.session).collect()
    if readings is None or readings.is_empty():
        readings = store.scan("sessions").filter(wanted.is_of(pl.col("session_id"))).collect()
    item_id = pl.col("item_id")
    statements = store.scan_around("statements", readings).filter(
        item_id.str.starts_with(wanted.event_id), item_id.str.ends_with(f".{wanted.offset}")
    )
    statement = next(iter(statements.select("text").collect()["text"]), None)
    for path, reading, project in readings.select(*schema.READING, "project").iter_rows():
        events = store.scan_around("events", readings).filter(source_path=path, reading_id=reading)
        yield _Source("store", path, project, events.sort("sequence"), statement)
    project = next(iter(readings["project"]), None)
    for store_id in sorted({wanted.session, *readings["store_id"]}):
        for former in store.former_events(store_id).collect().sort("sequence").partition_by(schema.READING):
            yield _Source("store", former["source_path"][0], project, former.lazy())


def _look_up(wanted: Address, source: _Source, events: pl.DataFrame, context: int) -> Shown | str:
    """The item, or why it cannot be given."""
    named = events["item_id"].str.starts_with(wanted.event_id)
    if not named.any():
        return f"the {source.name} has the session but not this item"
    rows = (named & events["digest"].str.starts_with(wanted.digest or "")).arg_true()
    if rows.is_empty():
        return f"{_CHANGED} in the {source.name} since the address was made"
    if events["item_id"].gather(rows).n_unique() > 1:
        return "two items have this short address; give the whole one, which --json has"
    row = rows[0]
    first = max(0, row - context)
    near, at = events[first : row + 1 + context], row - first
    near = source.log.with_tool_text(near) if source.log else near
    event = near.row(at, named=True)
    moved = wanted.epoch not in (None, event["epoch"])
    # A corrected reader may count a session's rounds differently. The digest then proves that it is the same item.
    if moved and wanted.digest is None:
        return f"the {source.name} has this item in epoch {event['epoch']}, not {wanted.epoch}"
    # Of a tool call the store has only what its details come from.
    text = event["text"] or "\n".join(filter(None, (event[name] for name in ("target", "error", "tasks"))))
    if event["text"] is None and not text:
        return "the store does not copy tool input or output, and no log that has it was found"
    if wanted.offset is not None and not (text := _sentence(text, int(wanted.offset), source.statement)):
        return "no sentence starts at this offset"
    near = near.with_columns(iso(pl.col("timestamp")), address=schema.address(), text=pl.coalesce("text", "target"))
    listed = structs(Logged, near)
    return Shown(
        **msgspec.structs.asdict(replace(listed[at], text=text)),
        **{name: event[name] for name in ("store_id", "via", "question", "error", "tasks", "context")},
        read_from=source.name,
        source_path=source.path,
        remark=f"it is now in epoch {event['epoch']}, not {wanted.epoch}" if moved else None,
        message=None if wanted.offset is None else event["text"],
        before=listed[:at],
        after=listed[at + 1 :],
    )


def _sentence(text: str, offset: int, stored: str | None) -> str | None:
    if stored and text.encode().startswith(stored.encode(), offset):
        return stored
    block = pl.DataFrame({"block": [0], "text": [text]}, {"block": pl.UInt32, "text": pl.String})
    found = (
        split.filter(offset=offset)["text"] for split in (split_prose(block, with_code=True), split_sentences(block))
    )
    return next((sentences[0] for sentences in found if len(sentences)), None)
