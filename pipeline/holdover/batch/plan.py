"""Finds the input files, and shares them out in batches."""

import heapq
import json
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from holdover import files

# Raise this when a reader changes its results, so that files that still exist are read again.
READERS_VERSION = 2
# A batch is scored as one frame, so the largest bounds a worker's memory. The smallest is worth its fixed cost.
MAX_BATCH_BYTES = 320 << 20
MIN_BATCH_BYTES = 16 << 20
# For less than this, starting several workers takes longer than the work.
POOL_FROM_BYTES = 48 << 20
SAFE_FILE_BYTES = 4 << 20
_COMPRESSED, _MOST_PACKED = (".gz", ".zst"), 200
# What a file costs before its first byte, in bytes.
FILE_COST = 24 << 10
COMPRESSED_COST = 8
_NEVER_SQLITE = (".jsonl", ".gz", ".zst", ".json", ".txt")


class Input(NamedTuple):
    path: str
    size: int
    fingerprint: str
    error: str | None


def discover(paths: Iterable[str], store: str) -> list[Input]:
    """Each file at or below the paths once, but for the store's own."""
    found = {info.path: info for path in paths for info in files.walk(path)}
    inside_store = f"{store}/"
    inputs = []
    for path, size, _, version, error in found.values():
        if path.startswith(inside_store) or (path.endswith(("-wal", "-shm")) and path[:-4] in found):
            continue
        fingerprint = f"{READERS_VERSION}:{size}:{version}"
        inputs.append(
            Input(path, size, fingerprint if path.endswith(_NEVER_SQLITE) else fingerprint + _wal(path), error)
        )
    return inputs


class Siblings:
    """The other files that a log's reading depends on, and the folders in which it looked for one in vain."""

    def __init__(self) -> None:
        self._stamps: dict[str, str | None] = {}

    def describe(self, paths: Sequence[str]) -> str | None:
        return json.dumps({path: self._stamp(path) for path in paths}) if paths else None

    def have_changed(self, described: str | None) -> bool:
        """One that has vanished is no change: the store has what was read from it."""
        return any(self._stamp(path) not in (None, stamp) for path, stamp in json.loads(described or "{}").items())

    def _stamp(self, path: str) -> str | None:
        if path not in self._stamps:
            found = [info for info in files.walk(path) if not info.error]
            marks = sorted(f"{info.size}:{info.version}" if info.path == path else info.path for info in found)
            self._stamps[path] = xxh3_64_hexdigest(json.dumps(marks).encode()) if marks else None
        return self._stamps[path]


def is_safe_here(inputs: Sequence[Input]) -> bool:
    """Whether these can be read without a worker: none is large enough to exhaust this process's memory."""
    sizes = (item.size * (_MOST_PACKED if item.path.endswith(_COMPRESSED) else 1) for item in inputs)
    return max(sizes, default=0) <= SAFE_FILE_BYTES


def _wal(path: str) -> str:
    """SQLite's newest rows are in a second file."""
    wal = f"{path}-wal"
    return "".join(f":{found.size}:{found.modified_ns}" for found in files.walk(wal)) if files.exists(wal) else ""


def cost(item: Input) -> int:
    return FILE_COST + item.size * (COMPRESSED_COST if item.path.endswith(_COMPRESSED) else 1)


def batches(inputs: Sequence[Input], workers: int) -> list[list[Input]]:
    """As few batches as give each worker the same number, with a like mix of files, so that they finish together."""
    total = sum(map(cost, inputs))
    count = min(math.ceil(total / (workers * MAX_BATCH_BYTES)) * workers, total // MIN_BATCH_BYTES or 1, len(inputs))
    planned: list[list[Input]] = [[] for _ in range(count)]
    loads = [(0, number) for number in range(count)]
    for item in sorted(inputs, key=lambda item: (-cost(item), item.path)):
        load, lightest = loads[0]
        planned[lightest].append(item)
        heapq.heapreplace(loads, (load + cost(item), lightest))
    return planned
