"""Copilot CLI's task list is a table, which the agent changes with SQL. Running that SQL again gives the list."""

import re
import sqlite3
from contextlib import closing

_TABLES = """
CREATE TABLE todos (id TEXT PRIMARY KEY, title, description, status DEFAULT 'pending', created_at, updated_at);
CREATE TABLE todo_deps (todo_id, depends_on);
"""
_CHANGES_TODOS = re.compile(r"(?i)\b(?:into|update|delete\s+from)\s+todos\b")
# The SQL comes from a log, so it may only read and write the rows of those tables, in memory, and not for long.
_ALLOWED = (
    *(sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_TRANSACTION),
    *(sqlite3.SQLITE_INSERT, sqlite3.SQLITE_UPDATE, sqlite3.SQLITE_DELETE),
)
_FUNCTIONS = ("datetime", "current_timestamp", "like", "count", "coalesce")
_MOST_STEPS, _MOST_CHARS, _MOST_TASKS = 200_000, 100_000, 1000


class Todos:
    def __init__(self) -> None:
        self._rows: list[tuple[object, ...]] = []

    def after(self, query: str) -> str | None:
        """The open tasks once the query has run, a line each. None if it is not about them."""
        if not _CHANGES_TODOS.search(query):
            return None
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as database:
            database.executescript(_TABLES)
            database.executemany("INSERT INTO todos (id, title, status) VALUES (?, ?, ?)", self._rows)
            database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MOST_CHARS)
            database.set_authorizer(_authorise)
            database.set_progress_handler(lambda: True, _MOST_STEPS)
            try:
                database.executescript(query)
                self._rows = database.execute("SELECT id, title, status FROM todos").fetchmany(_MOST_TASKS)
            except (sqlite3.Error, ValueError):
                return None
        return "\n".join(" ".join(str(title).split()) for _, title, status in self._rows if status != "done")


def _authorise(action: int, _table: str | None, name: str | None, *_: str | None) -> int:
    allowed = action in _ALLOWED or (action == sqlite3.SQLITE_FUNCTION and name in _FUNCTIONS)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
