"""How fast logs of model calls are read, and in how much memory, beside only decoding their JSON.

usage: python benchmarks/calls.py [MEGABYTES [FORMAT...]]      default: 1000, and every format

Eight conversations are live at a time, and most calls are for tools. Each is compacted twice, at about 25,000 tokens
(every 50 calls) or 100,000 (every 200).
"""

import json
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, product
from pathlib import Path
from random import Random

import msgspec

from holdover.readers import read_log

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from call_logs import FORMATS, Agent, Call, assistant, user

LIVE = 8
WORDS = [f"{first}{second}" for first in ("de", "re", "un", "in", "") for second in ("port", "fare", "deck", "cast")]


def conversation(number: int, every: int) -> Iterator[Call]:
    random = Random(number)

    def prose(sentences: int) -> str:
        return " ".join(" ".join(random.choices(WORDS, k=11)).capitalize() + "." for _ in range(sentences))

    agent = Agent(system="\n\n".join(["You look after a ferry company's booking service."] * 100))
    for step in range(every * 5 // 2):
        if step % 6 == 0:
            if step % every < 6 < step:
                agent.compact(prose(30), keep=1)
            agent.history.append(user(prose(3)))
        if step % 6 == 5:
            agent.send(prose(8))
        else:
            function = {"name": "read_file", "arguments": json.dumps({"path": f"src/{number}/{step}.py"})}
            name = f"call_{number}_{step}"
            agent.send(assistant(prose(1)) | {"tool_calls": [{"id": name, "function": function}]})
            output = prose(random.choice([2, 5, 20, 80])).replace(". ", '"\n')
            agent.history.append({"role": "tool", "tool_call_id": name, "content": output})
        yield from agent.calls
        agent.calls.clear()


def write(path: Path, form: str, size: int, every: int) -> None:
    random, numbers = Random(0), count()
    live = [conversation(next(numbers), every) for _ in range(LIVE)]
    with path.open("wb") as log:
        for step in count():
            at = random.randrange(LIVE)
            if call := next(live[at], None):
                log.write(msgspec.json.encode(FORMATS[form](step, call)) + b"\n")
            else:
                live[at] = conversation(next(numbers), every)
            if log.tell() > size:
                return


def measure(path: Path) -> str:
    megabytes, held = path.stat().st_size / 1e6, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.process_time()
    sessions = read_log(str(path)).sessions
    reading = time.process_time() - start
    grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - held) / (1e6 if sys.platform == "darwin" else 1e3)
    with path.open("rb", buffering=1 << 20) as lines:
        for line in lines:
            msgspec.json.decode(line)
    decoding = time.process_time() - start - reading
    return (
        f"{megabytes / reading:4.0f} MB a CPU second, {reading / decoding:.2f} times the CPU of decoding, "
        f"{grown:4.0f} MB of memory, {len(sessions)} sessions, {sum(len(s.rounds) for s in sessions)} rounds"
    )


if __name__ == "__main__":
    for form, every in product(sys.argv[2:] or FORMATS, (50, 200)):
        with tempfile.TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as fresh:
            write(path := Path(folder, "calls.jsonl"), form, int(sys.argv[1] if sys.argv[1:] else 1000) * 10**6, every)
            print(f"{form:14} every {every:3} calls:", fresh.apply(measure, (path,)))
