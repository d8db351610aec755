"""What the workers' allocator variables are worth: the CPU seconds of a run with them, over those of one without.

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
print(sum(os.times()[:4]))
"""
WITHOUT = {
    "nothing": (),
    "glibc's thresholds": ("MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"),
    "jemalloc's decay": ("_RJEM_MALLOC_CONF",),
}


def cpu_seconds(logs: str, without: tuple[str, ...]) -> float:
    with tempfile.TemporaryDirectory() as store:
        return float(subprocess.check_output([sys.executable, "-c", RUN, logs, store, *without]))


def main(logs: str, repeats: str = "5") -> None:
    rounds = [{name: cpu_seconds(logs, left_out) for name, left_out in WITHOUT.items()} for _ in range(int(repeats))]
    for name in WITHOUT:
        seconds = statistics.median(taken[name] for taken in rounds)
        ratios = sorted(taken[name] / taken["nothing"] for taken in rounds)
        print(
            f"without {name:20} {seconds:6.2f} s  {statistics.median(ratios):.3f} ({ratios[0]:.3f} to {ratios[-1]:.3f})"
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
