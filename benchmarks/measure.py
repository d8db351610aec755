"""Times holdover on any logs. Run it on an idle machine; it needs the `test` extra.

usage: python benchmarks/measure.py race FOLDER [REPEATS]    a run, beside DuckDB's conversion of the *.jsonl alone
       python benchmarks/measure.py peers FOLDER             a run, beside agentsview's sync and Inspect Scout's import
       python benchmarks/measure.py nightly FOLDER           a first run, one with nothing new, and one with 1% new
       python benchmarks/measure.py questions FOLDER         a run, then rates, compare and report on its store
       python benchmarks/measure.py session FILE             a run, and `session forgotten`
"""

import contextlib
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import psutil

HOLDOVER = str(Path(sys.executable).with_name("holdover"))
CONVERT = """
import duckdb, sys
columns = dict.fromkeys("sessionId uuid parentUuid type subtype timestamp version".split(), "VARCHAR")
columns |= {"isCompactSummary": "BOOLEAN", "message": "STRUCT(model VARCHAR, content JSON)"}
text = "if(json_type(message.content) = 'ARRAY', message.content ->> '$[*].text', [message.content ->> '$']) AS text"
records = duckdb.read_json(sys.argv[1], format="newline_delimited", columns=columns, ignore_errors=True)
records.select(f"* EXCLUDE message, message.model, {text}").write_parquet(sys.argv[2], compression="zstd")
"""


class Cost(NamedTuple):
    seconds: float
    cpu: float
    # The most that the command and its children held at once.
    megabytes: float


def measure(*command: object, **options: Any) -> Cost:
    """The `options` are Popen's."""
    start, cpu, most = time.perf_counter(), sum(os.times()[2:4]), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options)
    while True:
        with contextlib.suppress(psutil.NoSuchProcess):
            most = max(most, sum(member.memory_info().rss for member in (process, *process.children(recursive=True))))
        with contextlib.suppress(psutil.TimeoutExpired):
            if process.wait(0.05):
                sys.exit(f"failed: {command}")
            return Cost(time.perf_counter() - start, sum(os.times()[2:4]) - cpu, most / 1e6)


def show(name: str, *command: object) -> None:
    print("{:24} {:7.2f} s {:7.2f} CPU s {:6.0f} MB".format(name, *measure(*command)), flush=True)


def race(logs: Path, scratch: Path, repeats: str = "5") -> None:
    ours, theirs = [], []
    for repeat in range(int(repeats)):
        ours.append(measure(HOLDOVER, "run", logs, "--store", scratch / str(repeat)))
        theirs.append(measure(sys.executable, "-c", CONVERT, logs / "*.jsonl", scratch / "converted.parquet"))
    medians = [Cost(*map(statistics.median, zip(*side, strict=True))) for side in (ours, theirs)]
    for name, cost in zip(("holdover", "DuckDB"), medians, strict=True):
        print("{:10} {:7.2f} s {:7.2f} CPU s {:6.0f} MB".format(name, *cost))
    print(f"ratio {medians[0].seconds / medians[1].seconds:.2f}, of CPU {medians[0].cpu / medians[1].cpu:.2f}")


def peers(logs: Path, scratch: Path) -> None:
    """Each gets a scratch home that holds the Claude Code logs. Run this with no network."""
    folder = scratch / ".claude/projects/timed"
    shutil.copytree(logs, folder)
    home = ("env", "-i", f"HOME={scratch}", f"PATH={os.environ['PATH']}", "AGENTSVIEW_NO_DAEMON=1")
    show("holdover run", *home, HOLDOVER, "run", "--store", scratch / "store")
    show("agentsview sync", *home, "agentsview", "sync")
    show("scout import", *home, "scout", "import", "claude_code", "-P", f"path={folder}", "-T", scratch / "scout")


def nightly(logs: Path, scratch: Path) -> None:
    """The logs are copied into a scratch folder, where the last 1% can arrive late."""
    paths, copied = sorted(path for path in logs.rglob("*") if path.is_file()), scratch / "logs"
    copied.mkdir()
    late = set(random.Random(0).sample(paths, len(paths) // 100))
    for name, arriving in (("first run", set(paths) - late), ("nothing new", set()), ("1% new", late)):
        for number, path in enumerate(paths):
            if path in arriving:
                shutil.copyfile(path, copied / f"{number}-{path.name}")
        show(name, HOLDOVER, "run", copied, "--store", scratch / "store")


def questions(logs: Path, scratch: Path) -> None:
    store = ("--store", scratch / "store")
    show("run", HOLDOVER, "run", logs, *store)
    show("rates", HOLDOVER, "rates", "--by", "class,round", *store)
    show("compare", HOLDOVER, "compare", "--by", "trigger", "auto", "manual", *store)
    show("report", HOLDOVER, "report", "--out", scratch / "report", *store)


def session(log: Path, scratch: Path) -> None:
    show("run", HOLDOVER, "run", log, "--store", scratch / "store")
    show("session forgotten", HOLDOVER, "session", "forgotten", log)


if __name__ == "__main__":
    trials = {trial.__name__: trial for trial in (race, peers, nightly, questions, session)}
    if len(sys.argv) < 3 or sys.argv[1] not in trials:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        trials[sys.argv[1]](Path(sys.argv[2]), Path(folder), *sys.argv[3:])
