"""Finds the input files, and shares them out in batches."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from holdover import files

# Raise this when a reader changes its results, so that files that still exist are read again.
READERS_VERSION = 1
# A batch is scored as one frame, so the largest bounds a worker's memory. The smallest is worth its fixed cost.
MAX_BATCH_BYTES = 320 << 20
MIN_BATCH_BYTES = 16 << 20
# For less than this, starting workers takes longer than the work.
POOL_FROM_BYTES = 48 << 20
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


def is_large(paths: Iterable[str]) -> bool:
    """Whether there is enough at these local paths for a pool. It looks no further than it must."""
    found = (info for path in paths if "://" not in path for info in files.walk(path))
    return any(total >= POOL_FROM_BYTES for total in accumulate(FILE_COST + info.size for info in found))


def _wal(path: str) -> str:
    """SQLite's newest rows are in a second file."""
    wal = f"{path}-wal"
    return "".join(f":{found.size}:{found.modified_ns}" for found in files.walk(wal)) if files.exists(wal) else ""


def cost(item: Input) -> int:
    return FILE_COST + item.size * (COMPRESSED_COST if item.path.endswith((".gz", ".zst")) else 1)


def batches(inputs: Sequence[Input], workers: int) -> list[list[Input]]:
    """Largest files first, in batches that shrink towards the end, so that the workers finish together."""
    left = sum(map(cost, inputs))
    least = max(MIN_BATCH_BYTES, min(MAX_BATCH_BYTES // 6, left // workers))
    planned: list[list[Input]] = []
    room = 0
    for item in sorted(inputs, key=lambda item: (-cost(item), item.path)):
        if room <= 0:
            planned.append([])
            room = min(MAX_BATCH_BYTES, max(least, left * 4 // (5 * workers)))
        planned[-1].append(item)
        room -= cost(item)
        left -= cost(item)
    return planned
