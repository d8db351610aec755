"""Finds the parts that may hold a path, a session, a round or an event, without opening any of them.

Each of its files is a NumPy array of two rows: digests of keys in order, and beside each its part. An entry is never
removed from a file, so an answer may name a part that no longer has the key.
"""

import io
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from holdover import files
from holdover.store import parquet
from holdover.store.state import File, State, path_of

FOLDER = "_index"
_MERGE_FROM_FILES, _MAX_FILE_BYTES = 4, 64 << 20
Entries = NDArray[np.uint64]


def parts_with(root: str, state: State, keys: pl.Series) -> list[str]:
    wanted, found = np.sort(_digests(keys)), set[int]()
    for file in state.index:
        digests, parts = _load(root, file)
        starts = digests.searchsorted(wanted)
        counts = digests.searchsorted(wanted, "right") - starts
        rows = np.repeat(starts - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        found.update(np.unique(parts[rows]).tolist())
    return sorted(name for number in found if (name := f"{number:016x}") in state.parts)


def add(root: str, state: State, keys_by_part: Mapping[str, pl.Series]) -> None:
    digests = {int(name, 16): _digests(keys) for name, keys in keys_by_part.items()}
    if not digests:
        return
    entries = [np.stack([found, np.full_like(found, part)]) for part, found in digests.items()]
    state.index.append(_write(root, np.hstack(entries)))
    if count := parquet.due_for_merging(state.index, _MERGE_FROM_FILES, _MAX_FILE_BYTES):
        merged = np.hstack([_load(root, file) for file in state.index[-count:]])
        live = np.array([int(name, 16) for name in state.parts], np.uint64)
        state.index[-count:] = [_write(root, merged[:, np.isin(merged[1], live)])]


def _digests(keys: pl.Series) -> Entries:
    return np.fromiter(map(xxh3_64_intdigest, keys.drop_nulls().unique().cast(pl.Binary).to_list()), np.uint64)


def _write(root: str, entries: Entries) -> File:
    buffer = io.BytesIO()
    np.save(buffer, entries.take(entries[0].argsort(), axis=1))
    return parquet.put(root, FOLDER, buffer.getbuffer(), entries.shape[1], "npy")


def _load(root: str, file: File) -> Entries:
    """From a disk, only the pages that a search touches are read."""
    path = path_of(root, file.name)
    return _download(path) if files.is_remote(root) else np.asarray(np.load(path, mmap_mode="r"))


@lru_cache(maxsize=24)
def _download(path: str) -> Entries:
    return np.asarray(np.load(io.BytesIO(files.read(path))))
