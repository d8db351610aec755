"""Opens someone else's SQLite database without creating or changing any file beside it."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from holdover import files
from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.decoding.streams import AS_WINDOWS, open_text

SQLITE_MAGIC = b"SQLite format 3\0"
# The byte of the header that is 2 in a database with a write-ahead log.
_JOURNAL_MODE = 18


class Database:
    """Within one read transaction. Text comes as bytes, so that a reader can mend it."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.query = connection.execute
        self.tables = {as_text(name) for (name,) in self.query("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str, rest: str = "", *parameters: object) -> Iterator[dict[str, Any]]:
        """By name, as columns come and go between a harness's versions. A table that is absent has none."""
        if table in self.tables:
            rows = self.query(f"SELECT * FROM {table} {rest}", parameters)
            names = [column[0] for column in rows.description]
            yield from (dict(zip(names, row, strict=True)) for row in rows)


def as_text(cell: Any) -> str:
    return cell.decode(errors=AS_WINDOWS) if isinstance(cell, bytes) else "" if cell is None else str(cell)


def as_bytes(cell: Any) -> bytes:
    return cell if isinstance(cell, bytes) else b""


@contextmanager
def connect(log: Log, stream: BinaryIO) -> Iterator[Database]:
    """`stream` is the database's unpacked bytes."""
    try:
        with ExitStack() as stack:
            connection = None
            if options := _options_in_place(log.path):
                with suppress(sqlite3.Error):
                    connection = _begin(stack, log.path, options)
            if connection is None:
                connection = _begin(stack, _copy(log, stream, stack.enter_context(tempfile.TemporaryDirectory())), "")
            yield Database(connection)
    # Python raises the second for a column whose name is corrupt.
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise NotReadable("failed", f"the SQLite file cannot be read ({error})") from None


def _wal_of(path: str) -> str | None:
    """The write-ahead log, which holds the latest messages. It may have been compressed along with the database."""
    stem, suffix = os.path.splitext(path)
    names = [f"{path}-wal", *([f"{stem}-wal{suffix}", f"{stem}-wal"] if suffix in (".gz", ".zst") else [])]
    return next(filter(files.exists, names), None)


def _options_in_place(path: str) -> str | None:
    """How SQLite can read the file where it lies, if it can. A plain read-only open would create -wal and -shm."""
    if not os.path.isfile(path):
        return None
    with files.open_binary(path) as raw:
        header = raw.read(100)
    if len(header) < 100 or not header.startswith(SQLITE_MAGIC):
        return None
    path = os.path.realpath(path)
    if not _wal_of(path):
        return "immutable=1" if header[_JOURNAL_MODE] == 2 else "mode=ro"
    # With the index that a running harness keeps, SQLite's locks give a consistent view.
    return "mode=ro&readonly_shm=1" if files.exists(f"{path}-shm") else None


def _copy(log: Log, stream: BinaryIO, folder: str) -> str:
    copy = os.path.join(folder, "copy.db")
    with open(copy, "wb") as target:
        shutil.copyfileobj(stream, target)
    if wal := _wal_of(log.path):
        with open_text(wal, log.break_off) as source, open(f"{copy}-wal", "wb") as target:
            shutil.copyfileobj(source, target)
    return copy


def _begin(stack: ExitStack, path: str, options: str) -> sqlite3.Connection:
    uri = f"{Path(path).resolve().as_uri()}?{options}"
    connection = stack.enter_context(closing(sqlite3.connect(uri, uri=True, isolation_level=None)))
    connection.text_factory = bytes
    # Despite its name, this makes SQLite read what is left of a file that is cut short.
    connection.execute("PRAGMA writable_schema = ON")
    connection.execute("BEGIN")
    connection.execute("SELECT count(*) FROM sqlite_master").fetchone()
    return connection
