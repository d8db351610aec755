"""The sessions in OpenCode's SQLite file. A message's `line` is its number in its session."""

import sqlite3
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.decoding.sqlite import Database, as_bytes, as_text
from holdover.readers.harnesses.opencode.entries import Entries
from holdover.readers.harnesses.opencode.records import Content, Entry, Info, Part, Revert, Time
from holdover.readers.harnesses.opencode.thread import Thread
from holdover.readers.model import Session, iso_time

_MESSAGES = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY time_created, id"
_PARTS = "SELECT id, data FROM part WHERE message_id = ? ORDER BY id"
_ENTRIES = "SELECT id, type, time_created, data FROM session_message WHERE session_id = ? ORDER BY seq"
_CONTENT = "SELECT data FROM session_part WHERE message_id = ? ORDER BY ordinal"


def read_database(log: Log, database: Database) -> list[Session]:
    older, newer = (
        {info.id: info for row in database.rows(table) for info in [_info(log, row)]}
        for table in ("session", "session_v2")
    )
    sessions = []
    for session_id, info in sorted((older | newer).items()):
        if log.only not in (None, session_id):
            continue
        reading = _Reading(log, database, info)
        if log.max_lines:
            sessions.append(reading.glance())
            continue
        try:
            if session_id in older and "message" in database.tables:
                reading.add_messages(older[session_id].version)
            if "session_message" in database.tables and (session_id in newer or not reading.line):
                reading.add_entries()
        except sqlite3.Error as error:
            log.damage(reading.line, f"the rest of the session cannot be read ({error})")
        sessions.append(reading.thread.finish())
    return sessions


def _info(log: Log, row: dict[str, Any]) -> Info:
    revert = log.decode(0, as_bytes(row["revert"]), Revert) if row.get("revert") else None
    parent, directory, version = (as_text(row.get(name)) or None for name in ("parent_id", "directory", "version"))
    time = _time(Time(), row.get("time_updated"))
    return Info(
        as_text(row.get("id")), time=time, parent_id=parent, directory=directory, version=version, revert=revert
    )


class _Reading:
    """One session. OpenCode 2 copies an older session into its own tables, with less detail, and goes on there."""

    def __init__(self, log: Log, database: Database, info: Info) -> None:
        self.thread, self.line = Thread(log, info), 0
        self._log, self._database, self._info = log, database, info
        log.place = f"session {info.id}, message"
        self._entries = Entries(log, self.thread)
        self._older_times: set[float | None] = set()
        # The older messages that OpenCode 2 copies under the same id.
        self._copied: list[str] = []

    def glance(self) -> Session:
        """A database holds thousands of sessions, so a look reads no message. One event gives the time of the last."""
        session = self.thread.finish()
        session.add(self._info.id, 0, 0, iso_time(self._info.time.created), "harness", "injected", "")
        return session

    def add_messages(self, version: str | None) -> None:
        self.thread.version = version
        for message_id, created, data in self._database.query(_MESSAGES, (self._info.id,)):
            self.line += 1
            self._older_times.add(created)
            message = self._log.decode(self.line, as_bytes(data), Info)
            if message is None:
                self.thread.lost(self.line, as_text(data), as_text(message_id))
                continue
            message.id, message.time = as_text(message_id), _time(message.time, created)
            self.thread.add(self.line, message, parts := self._parts(message))
            self._entries.note(message.id, parts)
            if message.role == "user" and any(part.type == "text" for part in parts):
                self._copied.append(message.id)

    def _parts(self, message: Info) -> list[Part]:
        parts = []
        for part_id, data in self._database.query(_PARTS, (message.id,)):
            if part := self._log.decode(self.line, as_bytes(data), Part):
                part.id = as_text(part_id)
                parts.append(part)
            elif message.summary is True:
                # Half a summary would score as loss.
                return []
        return parts

    def add_entries(self) -> None:
        # A session keeps the version that it was begun with, which after an upgrade is not that of its new rounds.
        upgraded = self.line and self.thread.version == self._info.version
        self.thread.version = None if upgraded else self._info.version
        if self._copied:
            self._follow_undo()
        for entry_id, kind, created, data in self._database.query(_ENTRIES, (self._info.id,)):
            if created in self._older_times or self.thread.has(as_text(entry_id)):
                continue
            self.line += 1
            entry = self._log.decode(self.line, as_bytes(data), Entry)
            if entry is None:
                self.thread.lost(self.line, as_text(data), as_text(entry_id), compaction=kind == b"compaction")
                continue
            entry.id, entry.type, entry.time = as_text(entry_id), as_text(kind), _time(entry.time, created)
            if entry.type == "assistant" and "session_part" in self._database.tables:
                rows = self._database.query(_CONTENT, (entry.id,))
                found = (self._log.decode(self.line, as_bytes(part), Content) for (part,) in rows)
                entry.content = list(filter(None, found)) or entry.content
            self._entries.add(self.line, entry)

    def _follow_undo(self) -> None:
        """An undo in OpenCode 2 deletes the copies, and leaves the older tables as they were."""
        rows = self._database.query("SELECT id FROM session_message WHERE session_id = ?", (self._info.id,))
        left = {as_text(entry_id) for (entry_id,) in rows}
        after = max((place for place, name in enumerate(self._copied, 1) if name in left), default=0)
        if 0 < after < len(self._copied):
            self.thread.undo(self._copied[after])


def _time(time: Time, column: Any) -> Time:
    return Time(column) if time.created is None and isinstance(column, int) else time
