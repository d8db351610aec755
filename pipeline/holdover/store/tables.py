"""Reads what a store has committed."""

import os
from collections.abc import Sequence

import polars as pl

from holdover import files, schema
from holdover.errors import UsageError
from holdover.files import s3
from holdover.settings import Settings
from holdover.store import manifest
from holdover.store.manifest import Manifest

# The tables that are spread over parts.
PART_TABLES = ("events", "rounds", "statements", "fates", "details")


class Tables:
    """A store's tables. Each scan is of the latest commit, so files of an unfinished run are never seen."""

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self.path = manifest.locate(store)
        manifest.load(self.path)

    @property
    def settings(self) -> Settings:
        """What the store was scored with."""
        return Settings(**manifest.load(self.path).settings)

    def scan(self, name: str) -> pl.LazyFrame:
        if name not in schema.TABLES:
            raise UsageError(f"unknown table {name!r}; choose from {', '.join(schema.TABLES)}")
        return scan_files(table_files(self.path, manifest.load(self.path), name), schema.TABLES[name].schema)

    def scan_around(self, name: str, readings: pl.DataFrame) -> pl.LazyFrame:
        """One of the PART_TABLES, from only the parts that hold these sessions. Other sessions' rows come too."""
        state, key = manifest.load(self.path), list(schema.READING)
        index = scan_files(
            table_files(self.path, state, "_sessions"), pl.Schema(dict.fromkeys([*key, "part"], pl.String))
        )
        held = index.join(readings.lazy(), on=key, how="semi").select("part").unique().collect()["part"]
        parts = [state.parts[part] for part in held if part in state.parts]
        paths = [f"{self.path}/{name}/{part.files[name]}" for part in parts if name in part.files]
        return scan_files(paths, schema.TABLES[name].schema)


def table_files(root: str, state: Manifest, folder: str) -> list[str]:
    if folder in state.singles:
        return [f"{root}/{folder}/{state.singles[folder]}"]
    return [f"{root}/{folder}/{part.files[folder]}" for part in state.parts.values() if folder in part.files]


def scan_files(paths: Sequence[str], columns: pl.Schema) -> pl.LazyFrame:
    if not paths:
        return pl.LazyFrame(schema=columns)
    # A store's path may hold `[` or `=`, which mean nothing here. Columns that a later release adds read as null.
    return pl.scan_parquet(
        list(paths),
        schema=columns,
        glob=False,
        hive_partitioning=False,
        missing_columns="insert",
        extra_columns="ignore",
        **(s3.polars_options() if files.is_remote(paths[0]) else {}),
    )
