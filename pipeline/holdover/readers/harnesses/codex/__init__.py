"""Codex CLI: a JSON Lines "rollout" a thread."""

import os
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.codex.records import BOOKKEEPING_TYPES, READ_TYPES, Line
from holdover.readers.harnesses.codex.thread import Thread
from holdover.readers.model import Session

NAME = "codex"
PATTERNS: tuple[str, ...] = ("**/*.jsonl", "**/*.jsonl.gz", "**/*.jsonl.zst")


def folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("payload"), dict) and str(record.get("type")) in READ_TYPES


def read(log: Log) -> list[Session]:
    thread = Thread(log, NAME)
    for line, record in log.records(Line, needed=READ_TYPES, on_lost=thread.lost):
        if record.type == "event_msg":
            thread.notice(record)
        elif record.type == "response_item":
            thread.item(line, record)
        elif record.type == "turn_context":
            thread.settings(record.payload)
        elif record.type == "session_meta":
            thread.header(record.payload)
        elif record.type == "compacted":
            thread.compaction(line, record)
        elif record.type not in BOOKKEEPING_TYPES:
            log.unknown(record.type)
    thread.finish()
    return [thread.session]
