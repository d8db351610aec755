"""Where a session's memos wait for the next question about it: in a server's memory, or in the hook's folder."""

import contextlib
import io
import os
import time
from collections.abc import Sequence
from typing import Protocol

import msgspec
import polars as pl
from xxhash import xxh3_64_digest, xxh3_64_hexdigest

from holdover import files
from holdover.version import VERSION

MOST_MEMOS, MOST_BYTES, MOST_SECONDS = 64, 32 << 20, 7 * 24 * 3600
# A memo's frames. Those that go to a folder may hold no text of a log.
Tables = Sequence[pl.DataFrame]


class Cache(Protocol):
    def get(self, name: str) -> Tables | None: ...
    def put(self, name: str, memo: Tables) -> None: ...


class MemoryCache:
    def __init__(self) -> None:
        self._memos: dict[str, Tables] = {}

    def get(self, name: str) -> Tables | None:
        return self._memos.get(name)

    def put(self, name: str, memo: Tables) -> None:
        others = [item for item in self._memos.items() if item[0] != name]
        self._memos = dict([*others, (name, memo)][-MOST_MEMOS:])


class FolderCache:
    """A file for each memo, below the hook's state folder. One that cannot be read or written is done without."""

    def __init__(self, state: str) -> None:
        self._folder = os.path.join(state, "memos")

    def get(self, name: str) -> Tables | None:
        try:
            check, tables = msgspec.msgpack.decode(files.read(self._path(name)), type=tuple[bytes, list[bytes]])
        except (OSError, msgspec.DecodeError):
            return None
        return list(map(pl.read_ipc_stream, tables)) if check == _check(tables) else None

    def put(self, name: str, memo: Tables) -> None:
        tables = [_as_bytes(table) for table in memo]
        with contextlib.suppress(OSError):
            files.make_private_folder(self._folder)
            files.write(self._path(name), msgspec.msgpack.encode((_check(tables), tables)))
            self._prune()

    def _path(self, name: str) -> str:
        return os.path.join(self._folder, xxh3_64_hexdigest(name.encode()))

    def _prune(self) -> None:
        held = [(entry.stat(), entry.path) for entry in os.scandir(self._folder)]
        size = 0
        for count, (found, path) in enumerate(sorted(held, key=lambda file: -file[0].st_mtime_ns), 1):
            size += found.st_size
            if count > MOST_MEMOS or size > MOST_BYTES or found.st_mtime < time.time() - MOST_SECONDS:
                files.remove(path)


def _as_bytes(table: pl.DataFrame) -> bytes:
    # A string column of Polars' own layout can bring along the whole buffer that it was cut from.
    table.write_ipc_stream(buffer := io.BytesIO(), compression="lz4", compat_level=pl.CompatLevel.oldest())
    return buffer.getvalue()


def _check(tables: list[bytes]) -> bytes:
    """Another version's file, whose columns may differ, fails it as a damaged one does."""
    return xxh3_64_digest(msgspec.msgpack.encode((VERSION, pl.__version__, tables)))
