"""Reads an address back from the store or a log. An item is shown only if its id and digest agree."""

import os
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import polars as pl

from holdover import files, schema
from holdover.errors import UsageError
from holdover.privacy.masking import redact_document, repository_names
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from holdover.readers.locate import confinement, logs_of
from holdover.session.scored import iso
from holdover.store import manifest
from holdover.store.tables import Tables
from holdover.text.prose import split_prose
from holdover.text.sentences import split_sentences

_ADDRESS = re.compile(r"([^:]+:.+)/([0-9]{1,9})/([0-9a-f]{16})(?:\.([0-9]{1,10}))?(?:~([0-9a-f]{8}))?", re.DOTALL)
_CHANGED = "the content has changed"
_FIELDS = ("kind", "speaker", "tool", "line", "sequence", "size", "cut_round")


class Address(NamedTuple):
    store_id: str
    epoch: int
    event_id: str
    offset: str | None
    digest: str | None

    @classmethod
    def parse(cls, text: str) -> "Address":
        if not (found := _ADDRESS.fullmatch(text.strip().strip("`"))):
            raise UsageError(f"{text[:200]!r} is not an address, which looks like harness:session/epoch/item~digest")
        return cls(found[1], int(found[2]), found[3], found[4], found[5])


class _Source(NamedTuple):
    name: str
    path: str
    project: str | None
    events: pl.DataFrame
    # The statement as it was extracted, where that is known.
    statement: str | None = None


def read_back(
    address: str,
    *,
    store: str | None = None,
    logs: Sequence[str] = (),
    roots: Sequence[str] = (),
    context: int = 2,
    redact: bool = False,
    confined: bool = False,
) -> dict[str, Any]:
    """`status` is `found`, with the item and its surroundings, or `unknown`, with the `reason`."""
    wanted = Address.parse(address)
    answer: dict[str, Any] = {"address": address, "status": "unknown", "reason": "found no log or store that has it"}
    projects, changed = [], None
    for source in _sources(wanted, store, logs, roots, confined):
        projects.append(source.project)
        found = _look_up(wanted, source, context)
        if isinstance(found, str):
            changed = changed or (found if found.startswith(_CHANGED) else None)
            answer["reason"] = changed or found
        else:
            answer = {"address": address, "status": "found", **found, "remark": changed or found["remark"]}
            break
    return (
        dict(redact_document(answer, repository_names(projects), whole=[answer.get("message") or ""]))
        if redact
        else answer
    )


def _sources(
    wanted: Address, store: str | None, logs: Sequence[str], roots: Sequence[str], confined: bool
) -> Iterator[_Source]:
    """The logs that are named or that the store knows, the store, and last any other log, which takes longest."""
    allowed = confinement(roots) if confined else lambda path: True
    stored = list(_stored(wanted, Tables(store))) if manifest.is_store(manifest.locate(store)) or store else []
    known = [path for path in (*map(files.absolute, logs), *(s.path for s in stored)) if not os.path.isdir(path)]
    statement = next((source.statement for source in stored if source.statement), None)
    seen = set()

    def logged(paths: Iterator[str]) -> Iterator[_Source]:
        for path in paths:
            if path not in seen and allowed(path) and files.exists(path):
                seen.add(path)
                for session in read_log(path, keep_tool_text=True).sessions:
                    if session.store_id == wanted.store_id:
                        yield _Source("log", path, session.project, to_frames([(path, session)]).events, statement)

    yield from logged(iter(known))
    yield from stored
    yield from logged(logs_of(wanted.store_id, [*logs, *roots], allowed))


def _stored(wanted: Address, store: Tables) -> Iterator[_Source]:
    readings = store.scan("sessions").filter(store_id=wanted.store_id).collect()
    item_id = f"{wanted.event_id}.{wanted.offset}"
    statements = store.scan_around("statements", readings).filter(item_id=item_id).select("text").collect()
    for path, reading, project in readings.select(*schema.READING, "project").iter_rows():
        events = store.scan_around("events", readings).filter(source_path=path, reading_id=reading).collect()
        yield _Source("store", path, project, events.sort("sequence"), next(iter(statements["text"]), None))


def _look_up(wanted: Address, source: _Source, context: int) -> dict[str, Any] | str:
    """The item, or why it cannot be given."""
    events = source.events
    rows = (events["item_id"] == wanted.event_id).arg_true()
    if rows.is_empty():
        return f"the {source.name} has the session but not this item"
    row = rows[0]
    event = events.row(row, named=True)
    if wanted.digest not in (None, event["digest"]):
        return f"{_CHANGED} in the {source.name} since the address was made"
    # A corrected reader may count a session's rounds differently. The digest then proves that it is the same item.
    if event["epoch"] != wanted.epoch and wanted.digest is None:
        return f"the {source.name} has this item in epoch {event['epoch']}, not {wanted.epoch}"
    # Of a tool call the store has only what its details come from.
    text = event["text"] or "\n".join(filter(None, (event[name] for name in ("target", "error", "tasks"))))
    if event["text"] is None and not text:
        return "the store does not copy tool input or output, and no log that has it was found"
    if wanted.offset is not None and not (text := _sentence(text, int(wanted.offset), source.statement)):
        return "no sentence starts at this offset"
    listed = events.select(
        schema.address().alias("address"), *_FIELDS, iso(pl.col("timestamp")), text=pl.coalesce("text", "target")
    )
    item = listed.row(row, named=True)
    return {
        "read_from": source.name,
        "source_path": source.path,
        **{name: item[name] for name in (*_FIELDS, "timestamp")},
        "text": text,
        "error": event["error"],
        "tasks": event["tasks"],
        "remark": None
        if event["epoch"] == wanted.epoch
        else f"it is now in epoch {event['epoch']}, not {wanted.epoch}",
        "message": None if wanted.offset is None else event["text"],
        "before": listed[max(0, row - context) : row].to_dicts(),
        "after": listed[row + 1 : row + 1 + context].to_dicts(),
    }


def _sentence(text: str, offset: int, stored: str | None) -> str | None:
    if stored and text.encode().startswith(stored.encode(), offset):
        return stored
    block = pl.DataFrame({"block": [0], "text": [text]}, {"block": pl.UInt32, "text": pl.String})
    found = (
        split.filter(offset=offset)["text"] for split in (split_prose(block, with_code=True), split_sentences(block))
    )
    return next((sentences[0] for sentences in found if len(sentences)), None)
