"""What it costs to add 100 sessions to a store of 500,000, over what it costs in one of 5,000.

usage: python benchmarks/commits.py [SESSIONS]

The stores are built from one scored part of 250 short invented sessions, each compacted, which is written again and
again under new ids. The tables that a commit looks things up in have every row. `events`, `fates` and `details`, which
it opens only for sessions that it replaces, are the same file under many names, and the statements have no text.
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import polars as pl

import generate
from holdover import files
from holdover.batch.job import Job, run_job
from holdover.store import parquet
from holdover.store.draft import open_draft
from holdover.store.intake import SMALL_PART_ROWS
from holdover.store.parts import SEEN
from holdover.store.state import File, Part, path_of

A_PART, ADDED, REPEATS = 250, 100, 5
IDS = ("source_path", "session_id", "store_id", "round_id", "event_id", "item_id")


def write_logs(folder: Path, start: int, count: int) -> Path:
    folder.mkdir()
    for number in range(start, start + count):
        generate.write(generate.new_session(number, False).converse(1), folder / f"{number}.jsonl")
    return folder


def build(store: str, logs: Path, sessions: int) -> None:
    run_job(Job([logs], store))
    with open_draft(store, print) as draft:
        [model] = draft.state.parts.values()
        frames = {folder: draft.read(folder) for folder in ("sessions", SEEN, "rounds", "statements")}
        frames["statements"] = frames["statements"].with_columns(text=None, address=None)
        names = []
        for copy in range(1, sessions // A_PART):
            renamed = {
                name: rows.with_columns(pl.selectors.by_name(IDS, require_all=False) + f"-{copy}")
                for name, rows in frames.items()
            }
            held = parquet.write_all(store, renamed)
            for folder in model.files.keys() - held.keys():
                # A real part of this many sessions is not small, and is not merged.
                file = model.files[folder]
                held[folder] = File(
                    f"{folder}.{parquet.new_name()}.parquet", max(file.rows, SMALL_PART_ROWS), file.size
                )
                files.link(path_of(store, file.name), path_of(store, held[folder].name))
            names.append(parquet.new_name())
            draft.state.parts[names[-1]] = Part(held, model.readers)
        draft.add_to_index(names)
        draft.commit()
        print(
            f"{draft.count('sessions'):,} sessions, {draft.count('statements'):,} statements, {len(names) + 1:,} parts"
        )


def add(store: str, logs: Path) -> tuple[float, float]:
    """CPU seconds and seconds, in a process that has already imported all that it needs."""
    cpu, clock = sum(os.times()[:4]), time.perf_counter()
    assert run_job(Job([logs], store)).new_sessions == ADDED
    return sum(os.times()[:4]) - cpu, time.perf_counter() - clock


def main(sessions: str = "500000") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        first, stores = write_logs(Path(scratch, "first"), 0, A_PART), [f"{scratch}/small", f"{scratch}/large"]
        for store, size in zip(stores, (5000, int(sessions)), strict=True):
            build(store, first, size)
        nights = [write_logs(Path(scratch, str(night)), A_PART + night * ADDED, ADDED) for night in range(REPEATS)]
        taken = [[add(store, logs) for store in stores] for logs in nights]
    for at, unit in enumerate(("CPU seconds", "seconds")):
        small, large = (statistics.median(night[side][at] for night in taken) for side in (0, 1))
        print(f"{unit:12} small {small:.2f}, large {large:.2f}, ratio {large / small:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
