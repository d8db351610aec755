"""Whether tuning the workers pays: the CPU seconds of a run with each setting, over those of a plain run.

usage: python benchmarks/workers.py FOLDER [REPEATS]

A setting belongs in `batch/engines/local.py` only if it saves 3% on some machine, or saves memory at no cost. Those
that are there are taken out for this.
"""

import json
import statistics
import subprocess
import sys
import tempfile

from holdover.batch.engines.local import ALLOCATOR

# Workers get this process's environment, and the run reaps them, so their seconds are among its children's.
RUN = """
import json, os, sys
from holdover.batch import engines
from holdover.batch.engines import local
from holdover.batch.job import Job, run_job

local.ALLOCATOR.clear()
os.environ.update(json.loads(sys.argv[3]))
if "PIN" not in os.environ:
    local._places = lambda workers: [None] * workers
run_job(Job([sys.argv[1]], sys.argv[2], workers=engines.cores("local")))
used = os.times()
print(sum(used[:4]), used.system + used.children_system)
"""
SETTINGS = {
    "plain": {},
    "glibc keeps memory": {"MALLOC_TRIM_THRESHOLD_": str(256 << 20), "MALLOC_MMAP_THRESHOLD_": str(32 << 20)},
    "jemalloc gives back": ALLOCATOR,
    "no cache of small blocks": {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"},
    "a core each": {"PIN": "1"},
}


def cpu_seconds(logs: str, variables: dict[str, str]) -> list[float]:
    """In all, and in the system. Page faults show in the second, which other work on the machine disturbs less."""
    with tempfile.TemporaryDirectory() as store:
        printed = subprocess.check_output([sys.executable, "-c", RUN, logs, store, json.dumps(variables)])
    return list(map(float, printed.split()))


def main(logs: str, repeats: str = "5") -> None:
    turns = [{name: cpu_seconds(logs, variables) for name, variables in SETTINGS.items()} for _ in range(int(repeats))]
    for name in SETTINGS:
        total, system = (statistics.median(taken[name][at] for taken in turns) for at in (0, 1))
        ratios = sorted(taken[name][0] / taken["plain"][0] for taken in turns)
        spread = f"{statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})"
        print(f"{name:25} {total:6.2f} s, {system:5.2f} of them the system's; ratio {spread}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
