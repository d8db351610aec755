"""What the workers' allocator variables are worth: the CPU seconds of a run without each, over those of one with all.

usage: python benchmarks/workers.py FOLDER [REPEATS]
"""

import statistics
import subprocess
import sys
import tempfile

# The run reaps its workers, so their seconds are among its children's.
RUN = """
import os, sys
from holdover.batch.engines import local
from holdover.batch.job import Job, run_job

for name in sys.argv[3:]:
    del local.KEEP_MEMORY[name]
run_job(Job([sys.argv[1]], sys.argv[2], workers=local.cores()))
used = os.times()
print(sum(used[:4]), used.system + used.children_system)
"""
WITHOUT = {
    "nothing": (),
    "glibc's thresholds": ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"),
    "jemalloc's decay": ("_RJEM_MALLOC_CONF",),
}


def cpu_seconds(logs: str, without: tuple[str, ...]) -> list[float]:
    """In all, and in the system. Page faults show in the second, which other work on the machine disturbs less."""
    with tempfile.TemporaryDirectory() as store:
        return list(map(float, subprocess.check_output([sys.executable, "-c", RUN, logs, store, *without]).split()))


def main(logs: str, repeats: str = "5") -> None:
    turns = [{name: cpu_seconds(logs, left_out) for name, left_out in WITHOUT.items()} for _ in range(int(repeats))]
    for name in WITHOUT:
        total, system = (statistics.median(taken[name][at] for taken in turns) for at in (0, 1))
        ratios = sorted(taken[name][0] / taken["nothing"][0] for taken in turns)
        spread = f"{statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})"
        print(f"without {name:20} {total:6.2f} s, {system:5.2f} of them the system's; ratio {spread}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
