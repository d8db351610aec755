"""Finds the input files, and shares them out in batches."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from holdover import files
from holdover.files import FileInfo

# Raise this when a reader changes its results, so that files that still exist are read again.
READERS_VERSION = 1
# A batch is scored as one frame, so the largest bounds a worker's memory. The smallest is worth its fixed cost.
MAX_BATCH_BYTES = 224 << 20
MIN_BATCH_BYTES = 16 << 20
# What a file costs before its first byte, in bytes.
FILE_COST = 24 << 10
COMPRESSED_COST = 8


class Input(NamedTuple):
    path: str
    size: int
    fingerprint: str
    error: str | None


def discover(paths: Iterable[str], store: str) -> list[Input]:
    """Each file at or below the paths once, but for the store's own."""
    found = {info.path: info for path in paths for info in files.walk(path)}
    inside_store = f"{store}/"
    return [
        Input(info.path, info.size, _fingerprint(info), info.error)
        for path, info in found.items()
        if not path.startswith(inside_store) and not (path.endswith(("-wal", "-shm")) and path[:-4] in found)
    ]


def _fingerprint(info: FileInfo) -> str:
    fingerprint = f"{READERS_VERSION}:{info.size}:{info.version}"
    # SQLite's newest rows are in a second file.
    if not info.path.endswith((".jsonl", ".gz", ".zst", ".json")) and files.exists(wal := f"{info.path}-wal"):
        fingerprint += "".join(f":{found.size}:{found.modified_ns}" for found in files.walk(wal))
    return fingerprint


def cost(item: Input) -> int:
    return FILE_COST + item.size * (COMPRESSED_COST if item.path.endswith((".gz", ".zst")) else 1)


def batches(inputs: Sequence[Input], workers: int) -> list[list[Input]]:
    """Largest files first, in batches that shrink towards the end, so that the workers finish together."""
    left = sum(map(cost, inputs))
    least = max(MIN_BATCH_BYTES, min(MAX_BATCH_BYTES // 4, left // workers))
    planned: list[list[Input]] = []
    room = 0
    for item in sorted(inputs, key=lambda item: (-cost(item), item.path)):
        if room <= 0:
            planned.append([])
            room = min(MAX_BATCH_BYTES, max(least, left * 2 // (3 * workers)))
        planned[-1].append(item)
        room -= cost(item)
        left -= cost(item)
    return planned
