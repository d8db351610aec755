"""A store's Parquet files: writing, scanning, merging and checking them. No file is ever changed."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from holdover import files, schema
from holdover.files import s3
from holdover.store.parts import COLUMNS, SEEN
from holdover.store.state import File, path_of

_ROW_GROUP_BYTES = 32 << 20


def new_name() -> str:
    return os.urandom(8).hex()


def put(root: str, folder: str, content: bytes | memoryview, rows: int, suffix: str = "parquet") -> File:
    """Write under a new name, so that a retry overwrites nothing. It counts only once a commit names it."""
    file = File(f"{folder}.{new_name()}.{suffix}", rows, len(content))
    files.write(path_of(root, file.name), content)
    return file


def write(root: str, folder: str, frame: pl.DataFrame) -> File:
    buffer = io.BytesIO()
    frame.select(pl.col(name).cast(dtype) for name, dtype in COLUMNS[folder].items()).write_parquet(
        buffer, compression="zstd", compression_level=1
    )
    return put(root, folder, buffer.getbuffer(), frame.height)


def write_all(root: str, frames: Mapping[str, pl.DataFrame]) -> dict[str, File]:
    """A file for each frame that has rows, by its folder."""
    frames = {**frames, schema.SOURCES.name: frames[SEEN]} if SEEN in frames else frames
    return {folder: write(root, folder, frame) for folder, frame in frames.items() if frame.height}


def scan(root: str, held: Iterable[File], folder: str, *, with_path: bool = False) -> pl.LazyFrame:
    """The files' rows with today's columns: one that a file lacks is null. `with_path` adds each row's `file`."""
    paths = [path_of(root, file.name) for file in held]
    if not paths:
        return pl.LazyFrame(schema={**COLUMNS[folder], **({"file": pl.String} if with_path else {})})
    # A store's path may hold `[` or `=`, which mean nothing here.
    return pl.scan_parquet(
        paths,
        schema=COLUMNS[folder],
        glob=False,
        hive_partitioning=False,
        missing_columns="insert",
        extra_columns="ignore",
        include_file_paths="file" if with_path else None,
        **(s3.polars_options() if files.is_remote(root) else {}),
    )


def merge(root: str, held: Sequence[File], folder: str) -> File:
    """One file with today's columns and the rows of all these. It holds one row group unpacked at a time."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    columns, sink, rows = _arrow_schema(folder), pa.BufferOutputStream(), 0
    with pq.ParquetWriter(sink, columns, compression="zstd", compression_level=1) as writer:
        for group in _row_groups(batch for file in held for batch in _batches(root, file, columns)):
            writer.write_table(table := pa.Table.from_batches(group, columns))
            rows += table.num_rows
    return put(root, folder, memoryview(sink.getvalue()), rows)


def _batches(root: str, file: File, columns: Any) -> Iterator[Any]:
    import pyarrow as pa

    with _open(path_of(root, file.name)) as source:
        for batch in source.iter_batches(8192, use_threads=False):
            has = set(batch.schema.names)
            arrays = [
                batch[field.name].cast(field.type) if field.name in has else pa.nulls(batch.num_rows, field.type)
                for field in columns
            ]
            yield pa.RecordBatch.from_arrays(arrays, schema=columns)


def _row_groups(batches: Iterable[Any]) -> Iterator[list[Any]]:
    group, size = [], 0
    for batch in batches:
        group.append(batch)
        if (size := size + batch.nbytes) >= _ROW_GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def due_for_merging(held: Sequence[File], least: int, most_bytes: int) -> int:
    """How many of the newest files to merge, if any. A row is merged again only as its file at least doubles."""
    count = total = 0
    for file in reversed(held):
        if count and (file.size > max(total, 64 << 10) or total + file.size > most_bytes):
            break
        count, total = count + 1, total + file.size
    return count if count >= least else 0


def footer_rows(path: str) -> int | None:
    """The rows that a file's footer counts. None if it is missing, or was cut short."""
    import pyarrow as pa

    try:
        with _open(path) as source:
            return int(source.metadata.num_rows)
    except (FileNotFoundError, pa.ArrowInvalid):
        return None


def dataset(root: str, held: Iterable[File], folder: str) -> Any:
    import pyarrow.dataset

    paths = [path_of(root, file.name).removeprefix("s3://") for file in held]
    where = s3.arrow_filesystem() if files.is_remote(root) else None
    return pyarrow.dataset.dataset(paths, _arrow_schema(folder), "parquet", where)


def _open(path: str) -> Any:
    import pyarrow.parquet as pq

    if files.is_remote(path):
        return pq.ParquetFile(path.removeprefix("s3://"), filesystem=s3.arrow_filesystem())
    return pq.ParquetFile(path)


def _arrow_schema(folder: str) -> Any:
    return pl.DataFrame(schema=COLUMNS[folder]).to_arrow().schema
