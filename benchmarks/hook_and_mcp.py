"""Times the hook and the MCP server on one of Claude Code's logs, in CPU seconds. Usage: hook_and_mcp.py LOG"""

import asyncio
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from holdover.mcp.server import build_server
from mcp import Client

HOLDOVER = Path(sys.executable).with_name("holdover")


def hook_seconds(log: Path, name: str) -> float:
    event = json.dumps({"hook_event_name": name, "source": "compact", "transcript_path": str(log)})
    with tempfile.TemporaryDirectory() as state:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run([HOLDOVER, "hook", "--state", state], input=event.encode(), capture_output=True)
        # It exits 0 whatever happens.
        assert b"the hook failed" not in done.stderr, done.stderr
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def call_seconds(log: Path, calls: list[tuple[str, dict[str, object]]]) -> list[float]:
    """One after another, to a new server."""
    seconds = []

    async def ask() -> None:
        async with Client(build_server([str(log)])) as client:
            for tool, arguments in calls:
                start = time.process_time()
                result = await client.call_tool(tool, arguments | ({} if tool == "show" else {"session_id": str(log)}))
                seconds.append(time.process_time() - start)
                assert not result.is_error, result.content

    asyncio.run(ask())
    return seconds


def main(log: Path) -> None:
    print(f"{log.stat().st_size / 1e6:.0f} MB")
    for name, times in (("UserPromptSubmit", 21), ("PreCompact", 3), ("SessionStart", 3)):
        print(f"hook, {name}: {statistics.median(hook_seconds(log, name) for _ in range(times)):.3f}")
    manifest = json.loads(subprocess.check_output([HOLDOVER, "session", "manifest", log, "--round", "1", "--json"]))
    first_item, *_, last_item = (item["address"] for item in manifest["items"])
    # Each tool's arguments, and others.
    tools = {
        "session_forgotten": ({}, {"classes": ["rejected"]}),
        "session_handoff": ({}, {"max_lines": 30}),
        "session_search": ({"query": "cache"}, {"query": "index"}),
        "session_verify": ({"claims": ["We chose a cache."]}, {"claims": ["We dropped the index."]}),
        "show": ({"address": first_item}, {"address": last_item}),
    }
    for tool, (arguments, others) in tools.items():
        rest = [name for name in tools if name != tool]
        calls = [(tool, arguments), (tool, arguments), (tool, others), *((name, tools[name][0]) for name in rest)]
        # A new process pays for the imports and the models at its first call, as a real server does.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            first, *later = process.submit(call_seconds, log, calls).result()
        shares = zip(("again", "other arguments", *rest), later, strict=True)
        print(f"{tool}: {first:.2f}; then", ", ".join(f"{name} {seconds / first:.1%}" for name, seconds in shares))


if __name__ == "__main__":
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    main(Path(sys.argv[1]).resolve())
