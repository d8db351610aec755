"""OpenClaw: Pi's entries, in one SQLite file for each agent. Its older JSON Lines files go through Pi's reader."""

import os
import sqlite3
from pathlib import Path
from typing import Any

from msgspec import Struct

from holdover.readers.decoding.log import Log
from holdover.readers.decoding.sqlite import Database, as_bytes, as_text
from holdover.readers.harnesses.pi.claw import NAME
from holdover.readers.harnesses.pi.records import Entry
from holdover.readers.harnesses.pi.tree import Tree
from holdover.readers.model import Session, iso_time

__all__ = ["CHECKED", "NAME", "PATTERNS", "folders", "read", "read_database", "recognises", "recognises_tables"]

CHECKED = "2026.9.6"
PATTERNS: tuple[str, ...] = (
    "*/agent/openclaw-agent.sqlite",
    *("*/sessions/*.jsonl", "*/sessions/*.jsonl.reset.*", "*/sessions/cold/*.jsonl.zst"),
)
# OpenClaw packs no larger event or session.
_MAX_EVENT_BYTES, _MAX_ARCHIVE_BYTES = 4 << 20, 64 << 20


class _Row(Struct, gc=False):
    event_json: str = ""


class _Archived(Struct, gc=False, rename="camel"):
    """A line of the file to which an idle session's rows are moved."""

    kind: str = ""
    session_id: str = ""
    row: _Row | None = None


def folders() -> list[Path]:
    if state := os.environ.get("OPENCLAW_STATE_DIR"):
        return [Path(state).expanduser() / "agents"]
    home = Path(os.environ.get("OPENCLAW_HOME") or Path.home()).expanduser()
    # Each profile has a folder of its own. After a migration, the older name links to the newer.
    places = [home / ".openclaw", *sorted(home.glob(".openclaw-*")), *home.glob(".clawdbot")]
    return [place / "agents" for place in places if place.name != ".clawdbot" or not place.is_symlink()]


def recognises(record: dict[str, Any]) -> bool:
    if record.get("kind") == "event":
        return isinstance(row := record.get("row"), dict) and "event_json" in row
    return record.get("kind") == "header" and {"sessionId", "generation"} <= record.keys()


def read(log: Log) -> list[Session]:
    tree = Tree(log, in_claw=True)
    for line, record in log.records(_Archived, on_lost=lambda line, text: tree.lost(line, text.replace('\\"', '"'))):
        _add_archived(log, tree, line, record)
    return [tree.finish()]


def _add_archived(log: Log, tree: Tree, line: int, record: _Archived) -> None:
    if record.kind == "header":
        tree.session.session_id = record.session_id
    elif record.kind == "event" and record.row:
        _add(log, tree, line, record.row.event_json.encode())


def recognises_tables(tables: set[str]) -> bool:
    return "transcript_events" in tables


def read_database(log: Log, database: Database) -> list[Session]:
    """An event's `line` is its number in its session."""
    windows = list(database.rows("session_windows"))
    parents = _parents(windows)
    version = next(filter(None, (as_text(row.get("app_version")) for row in database.rows("schema_meta"))), None)
    names = database.query("SELECT DISTINCT session_id FROM transcript_events ORDER BY 1").fetchall()
    sessions = [_session(log, database, as_text(name)) for (name,) in names if log.only in (None, as_text(name))]
    archived = database.rows("session_transcript_cold_archives")
    sessions += [_archived_session(log, row) for row in archived if row.get("archive_blob")]
    for session in sessions:
        session.version = version
        if session.session_id in parents:
            session.subagent, session.parent = True, parents[session.session_id]
    return sessions


def _parents(windows: list[dict[str, Any]]) -> dict[str, str | None]:
    """A subagent names its parent's conversation, whose session at the time is the one that started it."""
    current: dict[bytes, str] = {}
    parents = {}
    for window in sorted(windows, key=lambda window: as_text(window.get("created_at")).zfill(20)):
        if spawned_by := window.get("spawned_by"):
            parents[as_text(window.get("session_id"))] = current.get(spawned_by)
        current[as_bytes(window.get("session_key"))] = as_text(window.get("session_id"))
    return parents


def _session(log: Log, database: Database, session_id: str) -> Session:
    tree, line = Tree(log, in_claw=True), 0
    tree.session.session_id, log.place = session_id, f"session {session_id}, event"
    try:
        # A look reads only the header, and the time of the last event.
        rest = f"WHERE session_id = ? ORDER BY seq{' LIMIT 1' if log.max_lines else ''}"
        for line, row in enumerate(database.rows("transcript_events", rest, session_id), 1):
            _add(log, tree, line, as_bytes(row.get("event_json")) or _unpacked(row.get("event_zstd"), _MAX_EVENT_BYTES))
        if log.max_lines:
            for row in database.rows("transcript_events", "WHERE session_id = ? ORDER BY seq DESC LIMIT 1", session_id):
                time = row.get("created_at")
                tree.session.add("", 0, 0, iso_time(time if type(time) is int else None), "harness", "injected", "")
    except sqlite3.Error as error:
        log.damage(line, f"the rest of the session cannot be read ({error})")
    session = tree.finish()
    session.session_id = session_id
    return session


def _archived_session(log: Log, row: dict[str, Any]) -> Session:
    """A backup holds its archives itself."""
    tree, log.place = Tree(log, in_claw=True), f"the archive of session {as_text(row.get('session_id'))}, line"
    for line, data in enumerate(_unpacked(row["archive_blob"], _MAX_ARCHIVE_BYTES).splitlines() or [b""], 1):
        if not (record := log.decode(line, data, _Archived)):
            break
        _add_archived(log, tree, line, record)
    return tree.finish()


def _add(log: Log, tree: Tree, line: int, event: bytes) -> None:
    if entry := log.decode(line, event, Entry):
        tree.add(line, entry)
    else:
        tree.lost(line, as_text(event))


def _unpacked(packed: Any, limit: int) -> bytes:
    """Empty if it is corrupt. One past the limit is cut there, and so is damage too."""
    import zstandard

    try:
        return zstandard.ZstdDecompressor().stream_reader(as_bytes(packed)).read(limit)
    except zstandard.ZstdError:
        return b""
