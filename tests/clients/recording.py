"""Records what a client gives the hook, with how long each log then was. The clients' own prompts are left out."""

import json
import re
import sqlite3
import sys
from pathlib import Path

# Python runs this at the start of the hook, so the settings stay as `setup` wrote them.
_TAP = """
import glob, io, json, os, sys, time
if "hook" in sys.orig_argv:
    given, home = sys.stdin.buffer.read(), os.environ["HOME"]
    sys.stdin = io.TextIOWrapper(io.BytesIO(given))
    lines = {path: len(open(path).readlines()) for path in glob.glob(home + "/.*/*s/**/*.jsonl", recursive=True)}
    with open(home + "/events.jsonl", "a") as events:
        print(json.dumps({"event": json.loads(given), "lines": lines, "time": time.time() * 1000}), file=events)
"""
_LEFT_OUT = {"rendered", "usage", "usageMetadata", "slug", "gitBranch", "entrypoint", "userType", "promptId", "path"}
_LEFT_OUT |= {"prompt_id", "permission_mode", "permissionMode", "internal_chat_message_metadata_passthrough", "tokens"}
_LEFT_OUT |= {"toolUses", "effort", "stdout", "command", "toolUseResult", "toolCallResult", "base_instructions"}
_LEFT_OUT |= {
    "latest_token_usage_record",
    "guardian_history",
    "retained_context",
    "metadata",
    "time_zone",
    "originator",
}
_WHOLE_TYPES = {"user", "assistant", "tool_result", "response_item", "compacted", "session_meta"}
_LINKS = ("type", "subtype", "uuid", "parentUuid", "isSidechain")
_OURS = re.compile(r"<state_snapshot>\nFerry.*?</state_snapshot>|<holdover-history.*?</holdover-history>", re.DOTALL)
_LONGEST = 90


def start(home):
    (home / "tap").mkdir()
    (home / "tap/sitecustomize.py").write_text(_TAP)
    return {"PYTHONPATH": str(home / "tap")}


def save(home, target):
    """One line for each record that was logged and each event, in the order in which they came."""
    events = [json.loads(line) for line in (home / "events.jsonl").read_text().splitlines()]
    logs = {path: Path(path).read_text().splitlines() for event in events for path in event["lines"]}
    rows, done, steps = _rows(home), dict.fromkeys(logs, 0), []
    for event in [*events, {"lines": {path: len(lines) for path, lines in logs.items()}, "time": float("inf")}]:
        for path, count in event["lines"].items():
            records = [kept for line in logs[path][done[path] : count] if (kept := _needed(json.loads(line)))]
            steps += [{"log": path}] * bool(records) + [{"record": record} for record in records]
            done[path] = max(count, done[path])
        while rows and rows[0]["row"]["time_created"] <= event["time"]:
            steps.append(rows.pop(0))
        steps += [{"event": event["event"]}] if "event" in event else []
    text = "".join(f"{json.dumps(_scrubbed(step, home), ensure_ascii=False, separators=',:')}\n" for step in steps)
    # A client spells the path in several ways.
    text = re.sub(re.sub(r"[\W_]", "(.)", str(home)[1:]), lambda found: f"home{found[1]}dev", text)
    assert sys.prefix not in text
    target.write_text(text, encoding="utf-8")


def _rows(home):
    found = []
    for path in home.glob(".local/share/opencode/opencode.db"):
        database = sqlite3.connect(path)
        database.row_factory = sqlite3.Row
        for table, columns in (
            ("session", "directory, version"),
            ("message", "session_id, data"),
            ("part", "message_id, data"),
        ):
            for row in map(dict, database.execute(f"SELECT id, time_created, {columns} FROM {table}")):
                data = {"data": json.loads(row["data"])} if "data" in row else {}
                if not data.get("data", {}).get("type", "").startswith("step-"):
                    found.append({"table": table, "row": row | data})
    return sorted(found, key=lambda step: step["row"]["time_created"])


def _needed(record):
    if record.get("type") in _WHOLE_TYPES or record.get("subtype") in ("compact_boundary", "chat_compression"):
        return record
    if "attachment" in record and "<holdover-history" in json.dumps(record["attachment"]):
        return record
    return {key: record[key] for key in _LINKS if key in record} if "uuid" in record else None


def _scrubbed(value, home):
    if isinstance(value, dict):
        return {key: _scrubbed(item, home) for key, item in value.items() if key not in _LEFT_OUT}
    if isinstance(value, list):
        return [_scrubbed(item, home) for item in value]
    if not isinstance(value, str) or len(value) <= _LONGEST or value.startswith(str(home)):
        return value
    return "\n".join(_OURS.findall(value))
