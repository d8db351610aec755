"""Pi and its forks, such as oh-my-pi: a JSON Lines file a session. From format 2 on, its entries form a tree."""

import json
import os
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.pi import claw
from holdover.readers.harnesses.pi.records import READ_TYPES, Entry
from holdover.readers.harnesses.pi.tree import NAME, Tree
from holdover.readers.model import Session

__all__ = ["NAME", "PATTERNS", "folders", "read", "recognises"]

PATTERNS: tuple[str, ...] = ("**/*.jsonl", "**/*.jsonl.gz", "**/*.jsonl.zst")


def folders() -> list[Path]:
    agent = Path(os.environ.get("PI_CODING_AGENT_DIR") or Path.home() / ".pi" / "agent").expanduser()
    try:
        configured = json.loads((agent / "settings.json").read_bytes())["sessionDir"]
    except (OSError, ValueError, LookupError, TypeError):
        configured = None
    moved = (os.environ.get("PI_CODING_AGENT_SESSION_DIR"), configured)
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share")
    return [
        agent / "sessions",
        *(Path(name).expanduser() for name in moved if name and isinstance(name, str)),
        Path.home() / (os.environ.get("PI_CONFIG_DIR") or ".omp") / "agent" / "sessions",
        data / "omp" / "sessions",
    ]


def recognises(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    if kind == "session":
        return {"id", "timestamp", "cwd"} <= record.keys()
    if kind == "message":
        return isinstance(message := record.get("message"), dict) and "role" in message and "timestamp" in record
    return kind == "compaction" and "tokensBefore" in record


def read(log: Log) -> list[Session]:
    claw.refuse_checkpoint(log.path)
    in_claw = claw.is_its_path(log.path)
    trees = [Tree(log, in_claw=in_claw)]
    for line, entry in log.records(Entry, needed=READ_TYPES, on_lost=lambda line, text: trees[-1].lost(line, text)):
        if entry.type == "session" and trees[-1].session.session_id not in ("", entry.id):
            trees.append(Tree(log, in_claw=in_claw))
        trees[-1].add(line, entry)
    sessions = [tree.finish() for tree in trees]
    for session in sessions:
        if session.harness == claw.NAME and session.subagent:
            session.parent = claw.parent_in_index(log, session.session_id)
    return sessions
