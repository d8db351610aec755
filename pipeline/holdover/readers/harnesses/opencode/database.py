"""The sessions in OpenCode's SQLite file. A message's `line` is its number in its session."""

import sqlite3
from collections.abc import Iterator
from typing import Any, BinaryIO

from msgspec import Struct, field

from holdover.readers.decoding.log import Log, NotReadable, text_of
from holdover.readers.harnesses.opencode import snapshot
from holdover.readers.harnesses.opencode.records import Info, Part, Revert, State, Time
from holdover.readers.harnesses.opencode.thread import Thread
from holdover.readers.model import Session, iso_time

_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
_ENTRIES = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"


def read(log: Log, stream: BinaryIO) -> list[Session]:
    try:
        with snapshot.connect(log, stream) as database:
            tables = {
                _text(name) for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
            }
            if not {"session", "message", "part"} <= tables:
                raise NotReadable("skipped", "an SQLite file, but not OpenCode's")
            if log.max_lines:
                return [_glance(log, info) for info in _sessions(log, database)]
            return [_session(log, database, info, "session_message" in tables) for info in _sessions(log, database)]
    except sqlite3.Error as error:
        raise NotReadable("failed", f"the SQLite file cannot be read ({error})") from None


def _sessions(log: Log, database: sqlite3.Connection) -> Iterator[Info]:
    rows = database.execute("SELECT * FROM session ORDER BY id")
    names = [column[0] for column in rows.description]
    for row in rows:
        found = dict(zip(names, row, strict=True))
        revert = log.decode(0, _data(found["revert"]), Revert) if found.get("revert") else None
        parent, directory, version = (_text(found.get(name)) or None for name in ("parent_id", "directory", "version"))
        time = _time(Time(), found.get("time_updated"))
        yield Info(
            _text(found.get("id")), time=time, parent_id=parent, directory=directory, version=version, revert=revert
        )


def _glance(log: Log, info: Info) -> Session:
    """A database holds thousands of sessions, so a look reads no message. One event gives the time of the last."""
    session = Thread(log, info).finish()
    session.add(info.id, 0, 0, iso_time(info.time.created), "harness", "injected", "")
    return session


def _session(log: Log, database: sqlite3.Connection, info: Info, has_entries: bool) -> Session:
    thread, query = Thread(log, info), (info.id,)
    log.place = f"session {info.id}, message"
    line = 0
    try:
        for line, (message_id, created, data) in enumerate(database.execute(_MESSAGES, query), 1):
            message = log.decode(line, _data(data), Info)
            if message is None:
                thread.lost(line, _text(data), _text(message_id))
                continue
            message.id, message.time = _text(message_id), _time(message.time, created)
            thread.add(line, message, _parts(log, database, line, message))
        if has_entries and not line:
            _add_entries(log, thread, database.execute(_ENTRIES, query))
    except sqlite3.Error as error:
        log.damage(line, f"the rest of the session cannot be read ({error})")
    return thread.finish()


def _parts(log: Log, database: sqlite3.Connection, line: int, message: Info) -> list[Part]:
    parts = []
    for part_id, data in database.execute(_PARTS, (message.id,)):
        if part := log.decode(line, _data(data), Part):
            part.id = _text(part_id)
            parts.append(part)
        elif message.summary is True:
            # Half a summary would score as loss.
            return []
    return parts


class _Model(Struct, gc=False):
    id: str | None = None


class _CallState(Struct, gc=False):
    status: str = ""
    input: Any = None
    content: Any = None


class _Content(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    state: _CallState = field(default_factory=_CallState)


class _Entry(Struct, gc=False):
    """A row of `session_message`, the newer table, which holds a message with its parts."""

    time: Time = field(default_factory=Time)
    text: str = ""
    model: _Model = field(default_factory=_Model)
    content: list[_Content] = []
    reason: str | None = None
    summary: str = ""
    recent: str = ""


def _add_entries(log: Log, thread: Thread, rows: sqlite3.Cursor) -> None:
    said: list[tuple[str, list[str]]] = []
    for line, (raw_id, raw_type, created, data) in enumerate(rows, 1):
        entry_id, kind, entry = _text(raw_id), _text(raw_type), log.decode(line, _data(data), _Entry)
        known = entry is not None
        entry = entry or _Entry()
        info = Info(entry_id, "assistant", _time(entry.time, created), model_id=entry.model.id)
        if kind == "compaction":
            tail = _tail_start(said, entry.recent) if known else "unknown"
            request = Part("compaction", auto=entry.reason != "manual", tail_start_id=tail)
            thread.add(line, Info(f"{entry_id}/request", "user"), [request])
            info.summary, info.finish = True, "stop"
            thread.add(line, info, [Part("text", text=entry.summary)])
        elif kind in ("user", "assistant", "synthetic", "system"):
            parts = [Part("text", text=entry.text), *map(_as_part, entry.content)]
            info.role = kind
            thread.add(line, info, parts)
            if texts := [part.text for part in parts if part.type == "text" and part.text]:
                said.append((entry_id, texts))
        elif kind not in ("shell", "agent-switched", "model-switched"):
            log.unknown(kind)


def _as_part(content: _Content) -> Part:
    state = State(content.state.status, content.state.input, text_of(content.state.content))
    return Part(content.type, text=content.text, tool=content.name, state=state)


def _tail_start(said: list[tuple[str, list[str]]], recent: str) -> str | None:
    """This table keeps the tail as one string, so its messages are known by their text."""
    start, end = None, len(recent)
    for message_id, texts in reversed(said):
        for text in reversed(texts):
            if (end := recent.rfind(text, 0, end)) < 0:
                return start
        start = message_id
    return start


def _time(time: Time, column: Any) -> Time:
    return Time(column) if time.created is None and isinstance(column, int) else time


def _data(value: Any) -> bytes:
    return value if isinstance(value, bytes) else b""


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else "" if value is None else str(value)
