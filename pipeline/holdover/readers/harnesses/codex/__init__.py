"""Codex CLI: a JSON Lines "rollout" a thread."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.codex.calls import ACTIONS as ACTIONS
from holdover.readers.harnesses.codex.lineage import ancestors
from holdover.readers.harnesses.codex.records import READ_TYPES, HistoryBase, Line
from holdover.readers.harnesses.codex.thread import Thread
from holdover.readers.model import Session

NAME = "codex"
CHECKED = "0.177.4"
PATTERNS: tuple[str, ...] = ("**/*.jsonl", "**/*.jsonl.gz", "**/*.jsonl.zst")


def folders() -> list[Path]:
    home = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    return [home / "sessions", home / "archived_sessions"]


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("payload"), dict) and str(record.get("type")) in READ_TYPES


def read(log: Log) -> list[Session]:
    thread = Thread(log, NAME)
    for line, record in log.records(Line, needed=READ_TYPES, on_lost=thread.lost):
        if record.type == "session_meta" and not thread.session.session_id:
            thread.identify(record.payload)
            if not log.max_lines:
                _inherit(thread, log, record.payload.history_base)
        thread.add(line, record)
    thread.finish()
    return [thread.session]


def _inherit(thread: Thread, log: Log, base: HistoryBase | None) -> None:
    for path, start, end in ancestors(log, base):
        reached = start
        with closing(Log(path).records(Line, needed=READ_TYPES, on_lost=thread.lost)) as records:
            for line, record in records:
                ordinal = reached if record.ordinal is None else record.ordinal
                if ordinal < end:
                    thread.add(line, record)
                if (reached := ordinal + 1) >= end:
                    break
        thread.next_file(inherited=reached >= end)
