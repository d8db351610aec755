"""Reads what a store has committed. Readers never wait, and change nothing."""

import copy
import os
from collections.abc import Callable
from typing import Any, TypeVar

import polars as pl

from holdover import files, schema
from holdover.errors import UsageError
from holdover.settings import Settings
from holdover.store import folder, history, index, parquet
from holdover.store.lock import is_free
from holdover.store.parts import FORMER
from holdover.store.state import State, load, locate

T = TypeVar("T")
_TRIES = 5


class Tables:
    """A store's tables. Each scan is of the latest commit, and goes on giving that commit's rows after later ones."""

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self.path = locate(store)
        self._pinned: State | None = None
        load(self.path)

    def snapshot(self) -> "Tables":
        """Tables whose scans are all of the commit that is now the latest."""
        pinned = copy.copy(self)
        pinned._pinned = self._state()
        return pinned

    def _state(self) -> State:
        return self._pinned or load(self.path)

    @property
    def settings(self) -> Settings:
        """What the store was scored with."""
        return Settings(**self._state().settings)

    def scan(self, name: str) -> pl.LazyFrame:
        return parquet.scan(self.path, self._state().files_of(_checked(name)), name)

    def count(self, name: str) -> int:
        """A table's rows. No file is opened, unless the store is of format 1."""
        state = self._state()
        if state.format == 1:
            return int(self.scan(name).select(pl.len()).collect().item())
        return sum(file.rows for file in state.files_of(_checked(name)))

    def scan_around(self, name: str, readings: pl.DataFrame) -> pl.LazyFrame:
        """A table from only the parts that hold these rows' `source_path`. Other sessions' rows come too."""
        state = self._state()
        near = index.parts_with(self.path, state, readings["source_path"]) if state.index else None
        return parquet.scan(self.path, state.files_of(_checked(name), near), name)

    def scan_session(self, name: str, store_id: str) -> pl.LazyFrame:
        """One session's rows of a table that has `store_id`."""
        state = self._state()
        near = index.parts_with(self.path, state, pl.Series([store_id])) if state.index else None
        return parquet.scan(self.path, state.files_of(_checked(name), near), name).filter(store_id=store_id)

    def former_events(self, store_id: str) -> pl.LazyFrame:
        """The session's events as an earlier reader had them, where a corrected one drops or changes them."""
        return parquet.scan(self.path, self._state().files_of(FORMER), FORMER).filter(store_id=store_id)

    def to_arrow(self, name: str) -> Any:
        """A `pyarrow.dataset.Dataset` of the table's committed files."""
        return parquet.dataset(self.path, self._state().files_of(_checked(name)), name)

    def last_run_was_killed(self) -> bool:
        """Such a run, or one stopped by Ctrl-C, has no row in `runs`."""
        mark = f"{self.path}/{history.RUNNING}"
        # A run may end between the first look and the second.
        return files.exists(mark) and is_free(self.path) and files.exists(mark)

    def disagreement(self) -> str | None:
        """What is wrong, if `holdover.json` is older than the last commit. No writer goes on until it is repaired."""
        # In this order, a commit between the two cannot look like one that `holdover.json` has missed.
        newest = history.newest_commit(self.path)
        cause = folder.behind(newest, load(self.path))
        return cause and str(folder.refusal(self.path, cause))


def _checked(name: str) -> str:
    if name not in schema.TABLES:
        raise UsageError(f"unknown table {name!r}; choose from {', '.join(schema.TABLES)}")
    return name


def read_store(store: Tables | str | os.PathLike[str] | None, question: Callable[[Tables], T]) -> T:
    """Answer from one commit. An erasure or a migration takes its files away at once, and the answer is begun again."""
    tables = store if isinstance(store, Tables) else Tables(store)
    for _ in range(_TRIES):
        snapshot = tables.snapshot()
        try:
            return question(snapshot)
        except (OSError, pl.exceptions.PolarsError):
            state = load(tables.path)
            if state.commit == snapshot._state().commit:
                if cause := folder.disagreement(tables.path, state, folder.look(tables.path)):
                    raise folder.refusal(tables.path, cause) from None
                raise
    return question(tables.snapshot())
