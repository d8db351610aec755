"""CPU seconds and peak memory of `resummarise` and `compare`, on invented fleets of small rounds.

usage: python benchmarks/resummarise.py [ROUNDS...] [-- FLAG...]     default: 5000 50000; the flags go to resummarise

The summariser is `tail`, so that nearly all of the time is holdover's and that of starting processes.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

ROUNDS_A_SESSION = 5
PARTS = ["ticket index", "fare table", "berth planner", "crew roster", "tide cache", "refund queue"]
TOOLS = ["SQLite", "Redis", "Kafka", "Parquet", "cron", "nginx"]


def write_log(path: Path, number: int) -> None:
    draw, records = random.Random(number), []

    def add(kind: str, content: object = None, **more: object) -> None:
        message = {"message": {"role": kind, "content": content}} if content else {}
        ids = {"uuid": str(uuid.UUID(int=draw.getrandbits(128))), "sessionId": f"session-{number}"}
        parent = records[-1]["uuid"] if records else None
        records.append({"parentUuid": parent, "type": kind, "cwd": "/srv/ferry", **ids, **message, **more})

    for round_ in range(ROUNDS_A_SESSION):
        said = [
            f"We decided to use {draw.choice(TOOLS)} for the {part} because it answers in {draw.randrange(999)} ms."
            for part in draw.sample(PARTS, 3)
        ]
        edit = {
            "type": "tool_use",
            "id": f"t{round_}",
            "name": "Edit",
            "input": {"file_path": f"/srv/ferry/m{round_}.py"},
        }
        add("user", "Please go on with the back office.")
        add("assistant", [*({"type": "text", "text": text} for text in said), edit])
        add("user", [{"type": "tool_result", "tool_use_id": edit["id"], "content": "Changed."}])
        add("system", subtype="compact_boundary", parentUuid=None, compactMetadata={"trigger": "auto"})
        add("user", f"Summary:\n{said[0]}\nEdited m{round_}.py.", isCompactSummary=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def measured(*words: object) -> tuple[float, float]:
    """The CPU seconds of a command with all that it starts, and the megabytes of the largest of these processes."""
    process = subprocess.Popen([sys.executable, "-m", "holdover", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"holdover {words[0]} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main(sizes: list[int], flags: list[str]) -> None:
    for rounds in sizes:
        with tempfile.TemporaryDirectory() as folder:
            logs, store = Path(folder, "logs"), ("--store", Path(folder, "store"))
            logs.mkdir()
            for number in range(rounds // ROUNDS_A_SESSION):
                write_log(logs / f"{number}.jsonl", number)
            measured("run", logs, *store)
            for words in (
                ["resummarise", "tail", "--command", "tail -c 300", *flags],
                ["compare", "--paired", "original", "tail"],
            ):
                seconds, megabytes = measured(*words, *store)
                figures = f"{seconds:6.1f} CPU s, {1000 * seconds / rounds:.2f} ms a round, {megabytes:.0f} MB"
                print(f"{rounds:7,} rounds  {words[0]:12}{figures}", flush=True)


if __name__ == "__main__":
    arguments = [*sys.argv[1:], "--"]
    apart = arguments.index("--")
    main([int(size) for size in arguments[:apart]] or [5000, 50_000], arguments[apart + 1 : -1])
