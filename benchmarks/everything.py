"""Times each command, MCP tool, hook event and API call, on a usual input and on one ten times its size.

usage: python benchmarks/everything.py [--megabytes 3] [--sessions 300] [--reader NAME]... [--only PATTERN] [--seed N]
                                       [--prose]

What reads a log is timed for each reader, on a session that is invented afresh from the seed. What reads a store is
timed on an invented fleet. Start-up is included. It exits 1 if ten times the input takes over 12 times the CPU, if
anything needs over 1.5 GB, or if a later MCP call on 30 MB takes over a tenth of its first. It needs the `test` extra.
With `--prose` the session calls no tools, and nearly each of its sentences is a statement, which costs most memory.
"""

import argparse
import asyncio
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import generate
from holdover.batch.sample.fleet import material
from measure import HOLDOVER, Cost, measure

# The tests know how each harness writes a session.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
from planted import FOLDER, PLANTERS, Step, plant

MOST_GROWTH, MOST_MEGABYTES, MOST_OF_FIRST_CALL = 12, 1500, 0.1
USUAL_BYTES = 30e6
# Of a megabyte with no tool calls.
EXCHANGES = 1000
CLAIM = "We ruled out a shared document store for reservations."
CALL_TOOL = """
import asyncio, json, sys
from holdover.__main__ import tune
tune("mcp")
from mcp import Client
from holdover.mcp.server import build_server
async def ask():
    async with Client(build_server([sys.argv[1]], sys.argv[2])) as client:
        reply = await client.call_tool(sys.argv[3], json.loads(sys.argv[4]))
        assert not reply.is_error, reply.content
asyncio.run(ask())
"""
# A function, as for a moment each child of a command would be counted with all of its parent's memory.
SUMMARISE = "import holdover, sys; holdover.open(sys.argv[1]).resummarise('head', lambda text: text[:400])"
# A name, a command, and what it gets on stdin.
Entry = tuple[str, list[object], str]


def invented_session(megabytes: float, seed: int, padding: int | None) -> list[Step]:
    """About a round a megabyte, of prose if there is no `padding`. Made-up names keep any two sentences apart."""
    chance, topics, steps = random.Random(seed), material()["topics"], []

    def name() -> str:
        return "_".join("".join(chance.choices("aeioubdfgklmnprst", k=5)) for _ in range(2))

    for _ in range(max(2, round(megabytes))):
        summary = []
        for topic in chance.choices(topics, k=EXCHANGES if padding is None else 30):
            path, command = f"{FOLDER}/{name()}/{topic['file']}", f"pytest tests/{name()}.py"
            said = [f"{topic[kind][0][:-1]} in {name()}." for kind in ("decision", "rejected", "reason")]
            failure = f"ValueError: {name()} is not set" if chance.random() < 0.2 else None
            steps += [Step("user", f"{topic['ask']} Look at {name()}.")]
            if padding is not None:
                steps += [Step("read", path, output=generate.CODE * chance.randint(0, padding)) for _ in range(3)]
                steps += [Step("edit", path), Step("run", command, failure)]
            steps += [Step("say", " ".join(said))]
            summary += chance.sample([*said, topic["decision"][1], path], 2)
        steps += [Step("plan", [(f"Finish {name()}", False)]), Step("cut", "\n".join(summary[:60]))]
    return [*steps, *steps[-183:-2]]


def python(code: str, *arguments: object) -> list[object]:
    return [sys.executable, "-W", "ignore", "-c", code, *arguments]


def an_address(log: Path) -> str:
    manifest = subprocess.check_output([HOLDOVER, "session", "manifest", log, "--round", "1", "--json"])
    return json.loads(manifest)["items"][-1]["address"]


def tools(log: Path, address: str) -> dict[str, dict[str, object]]:
    session = {"session_id": str(log)}
    found = {"session_forgotten": session, "session_handoff": session, "show": {"address": address}}
    return found | {"session_search": session | {"query": CLAIM}, "session_verify": session | {"claims": [CLAIM]}}


def of_a_log(log: Path, scratch: Path) -> Iterator[Entry]:
    yield "run", [HOLDOVER, "run", log, "--store", scratch / "store"], ""
    yield "Store.resummarise", python(SUMMARISE, scratch / "store"), ""
    for name, *flags in (["forgotten"], ["handoff"], ["manifest"], ["view", "--out", scratch / "page.html"]):
        yield f"session {name}", [HOLDOVER, "session", name, log, *flags], ""
    yield "session verify", [HOLDOVER, "session", "verify", log, "--claims", "-"], CLAIM
    yield "session replay", [HOLDOVER, "session", "replay", log, "--command", "cat", "--dry-run"], ""
    yield "show", [HOLDOVER, "show", address := an_address(log), "--log", log], ""
    for tool, arguments in tools(log, address).items():
        yield f"mcp {tool}", python(CALL_TOOL, log.parent, scratch / "store", tool, json.dumps(arguments)), ""
    for event in ("PreCompact", "SessionStart", "UserPromptSubmit"):
        given = {"hook_event_name": event, "source": "compact", "session_id": "timed", "transcript_path": str(log)}
        yield f"hook {event}", [HOLDOVER, "hook", "--state", scratch / "state"], json.dumps(given)
    for function in ("forgotten", "carry_over"):
        yield f"holdover.{function}", python(f"import holdover, sys; holdover.{function}(sys.argv[1])", log), ""


def of_a_fleet(logs: Path, scratch: Path) -> Iterator[Entry]:
    store = scratch / "store"
    commands = {
        "run": ["run", logs],
        "run, nothing new": ["run", logs],
        "run --rescore": ["run", "--rescore"],
        "rates": ["rates", "--by", "class,round"],
        "rates --of details": ["rates", "--of", "details"],
        "report": ["report", "--out", scratch / "report"],
        "compare --by": ["compare", "--by", "trigger", "auto", "manual"],
        "resummarise": ["resummarise", "head", "--command", "head -c 400"],
        "compare --paired": ["compare", "--paired", "original", "head"],
        "calibrate --out": ["calibrate", "--out", scratch / "sheet"],
        "calibrate --dry-run": ["calibrate", "--command", "cat", "--dry-run"],
        "repair": ["repair"],
    }
    for name, words in commands.items():
        yield name, [HOLDOVER, *words, "--store", store], ""
    yield "mcp fleet_rates", python(CALL_TOOL, logs, store, "fleet_rates", "{}"), ""
    opened = "import holdover, sys; store = holdover.open(sys.argv[1]); "
    for method in ("rates", "gap", "rework", "factors", "chance_floor", "kept_what_lost_why", "recurring_losses"):
        yield f"Store.{method}", python(f"{opened}store.{method}()", store), ""
    yield "Store.to_arrow", python(f"{opened}store.to_arrow('statements').to_table()", store), ""
    session = subprocess.check_output(python(f"{opened}print(store.sessions.collect()['store_id'][0])", store))
    yield "erase", [HOLDOVER, "erase", session.decode().strip(), "--store", store], ""


def costs(entries: Iterator[Entry], only: str, scratch: Path) -> dict[str, Cost]:
    found = {}
    for name, command, stdin in entries:
        # The others need the store that the first makes.
        if name == "run" or re.search(only, name):
            (scratch / "stdin").write_text(stdin)
            with (scratch / "stdin").open() as stream:
                found[name] = measure(*command, stdin=stream, stderr=subprocess.DEVNULL)
    return found


def second_call(log: Path, address: str) -> float:
    """The CPU of MCP's costliest later call on a log, as a share of its first. That does not pay for imports here."""
    from holdover.mcp.server import build_server
    from mcp import Client

    async def ask() -> float:
        async with Client(build_server([str(log.parent)])) as client:
            await client.call_tool("session_forgotten", {"session_id": str(plant(log.parent, "plain"))})
            spent = []
            for tool, arguments in [*tools(log, address).items()] * 2:
                start = time.process_time()
                reply = await client.call_tool(tool, arguments)
                spent.append(time.process_time() - start)
                assert not reply.is_error, reply.content
            return max(spent[1:]) / spent[0]

    return asyncio.run(ask())


def report(title: str, small: dict[str, Cost], large: dict[str, Cost]) -> bool:
    print(f"\n{title:40}  CPU s   x 10  ratio      MB")
    growth = {name: large[name].cpu / max(cost.cpu, 0.01) for name, cost in small.items()}
    over = {name for name, cost in large.items() if growth[name] > MOST_GROWTH or cost.megabytes > MOST_MEGABYTES}
    for name, cost in large.items():
        row = f"{name:40} {small[name].cpu:6.2f} {cost.cpu:6.2f} {growth[name]:6.1f} {cost.megabytes:7.0f}"
        print(row + "  OVER" * (name in over), flush=True)
    return bool(over)


def main(asked: argparse.Namespace, scratch: Path) -> bool:
    over = False
    for reader in asked.reader or [*PLANTERS, "store"]:
        sides, sizes, logs = [], [], []
        for times in (1, 10):
            (folder := scratch / f"{reader}-{times}" / "logs").parent.mkdir()
            if reader == "store":
                generate.main("compacted", folder, asked.sessions * times)
                entries = of_a_fleet(folder, folder.parent)
            else:
                folder.mkdir()
                # Each call repeats the history, so such a log is large without much tool output.
                padding = None if asked.prose else 0 if reader == "calls" else 230
                script = invented_session(asked.megabytes * times, asked.seed, padding)
                logs.append(plant(folder, reader, script))
                entries = of_a_log(logs[-1], folder.parent)
            sizes.append(sum(path.stat().st_size for path in folder.iterdir()) / 1e6)
            sides.append(costs(entries, asked.only, folder.parent))
        over |= report(f"{reader}, {sizes[0]:.0f} and {sizes[1]:.0f} MB", *sides)
        if reader == "claude-code" and re.search(asked.only, "mcp"):
            log = min(logs, key=lambda log: abs(log.stat().st_size - USUAL_BYTES))
            share = second_call(log, an_address(log))
            print(f"On {log.stat().st_size / 1e6:.0f} MB, MCP's later calls take up to {share:.3f} of its first")
            over |= share > MOST_OF_FIRST_CALL
    return over


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=3)
    parser.add_argument("--sessions", type=int, default=300)
    parser.add_argument("--reader", action="append", choices=[*PLANTERS, "store"])
    parser.add_argument("--only", default="")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--prose", action="store_true")
    with tempfile.TemporaryDirectory() as temporary:
        # Nothing here may see this machine's own logs or store.
        for variable in set(os.environ) - {"PATH", "LANG"}:
            del os.environ[variable]
        os.environ["HOME"] = temporary
        os.chdir(temporary)
        sys.exit(main(parser.parse_args(), Path(temporary)))
