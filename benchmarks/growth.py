"""What a log that grew by 1% costs, over what it cost at first. In CPU seconds, start-up apart.

usage: python benchmarks/growth.py LOG.jsonl [REPEATS]

All is done in this process, on one thread as in a worker, after a first turn that loads what is needed. The log is
Claude Code's. It is read whole each time, so no ratio can be below the share that reading has of the first time.
"""

import gc
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from holdover.batch.engines.local import ONE_THREAD

os.environ.update(ONE_THREAD)

from holdover.batch import plan
from holdover.batch.job import Job, run_job
from holdover.hook import handle
from holdover.hook.events import read_event
from holdover.readers.locate import find_session
from holdover.session.cache import MemoryCache
from holdover.session.framed import framed
from holdover.session.scored import score_session
from holdover.settings import Settings


def doors(log: str, scratch: str) -> dict[str, Callable[[], object]]:
    cache = MemoryCache()
    event = {"hook_event_name": "PreCompact", "trigger": "auto", "session_id": "growing", "transcript_path": log}
    return {
        "reading alone": lambda: framed(find_session(log)),
        "run": lambda: run_job(Job([log], f"{scratch}/store")),
        "MCP's scoring": lambda: score_session(framed(find_session(log)), Settings(), cache),
        "hook": lambda: handle(read_event(json.dumps(event).encode()), f"{scratch}/state", 6000, False),
    }


def turn(content: bytes) -> dict[str, list[float]]:
    """For each door, the seconds for the first 99% of the log, and then for all of it."""
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log.jsonl")
        opened = doors(str(log), scratch)
        seconds: dict[str, list[float]] = {name: [] for name in opened}
        for end in (content.index(b"\n", len(content) * 99 // 100) + 1, len(content)):
            log.write_bytes(content[:end])
            for name, door in opened.items():
                start = time.process_time()
                door()
                seconds[name].append(time.process_time() - start)
    return seconds


def main(log: str, repeats: str = "3") -> None:
    gc.set_threshold(1_000_000)
    content = Path(log).read_bytes()
    plan.POOL_FROM_BYTES = plan.SAFE_FILE_BYTES = 2 * len(content) + plan.FILE_COST
    turns = [turn(content) for _ in range(int(repeats) + 1)][1:]
    for name in turns[0]:
        first, grown = (statistics.median(taken[name][at] for taken in turns) for at in (0, 1))
        print(f"{name:15} {first:5.2f} s at first, {grown:5.2f} s once grown; ratio {grown / first:.2f}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
