"""A part's Parquet files. They are written to a staging folder, and only a commit moves them into the tables."""

import io
import os
from collections.abc import Iterable, Mapping

import polars as pl

from holdover import files, schema
from holdover.store.manifest import Part
from holdover.store.tables import PART_TABLES, scan_files

STAGING = "_staging"
# Rows of shared history that another session owns. They come back if the owner is erased or replaced.
COPIES = {table: f"_copied_{table}" for table in ("rounds", "statements", "fates", "details")}
FOLDERS = {table: table for table in PART_TABLES} | {folder: table for table, folder in COPIES.items()}


def new_name() -> str:
    return os.urandom(8).hex()


def parquet(frame: pl.DataFrame) -> memoryview:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="zstd", compression_level=1)
    return buffer.getbuffer()


def stage(root: str, frames: Mapping[str, pl.DataFrame]) -> dict[str, str]:
    """Write each frame that has rows, and give its file's name by its folder. A retry writes under new names."""
    staged = {}
    for folder, frame in frames.items():
        if frame.height:
            staged[folder] = f"{new_name()}.parquet"
            files.write(f"{root}/{STAGING}/{staged[folder]}", parquet(frame))
    return staged


def scan_parts(root: str, parts: Iterable[Part], *folders: str) -> pl.LazyFrame:
    """The parts' rows in these folders, which are of one table."""
    paths = [f"{root}/{folder}/{part.files[folder]}" for part in parts for folder in folders if folder in part.files]
    return scan_files(paths, schema.TABLES[FOLDERS[folders[0]]].schema)


def reading_key(folder: str) -> list[str]:
    """The columns that name a row's session, in the order of `schema.READING`."""
    return ["read_from", "read_as"] if FOLDERS[folder] == "fates" else list(schema.READING)
