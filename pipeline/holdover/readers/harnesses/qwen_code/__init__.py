"""Qwen Code: a JSON Lines file a session or subagent, whose records form a tree."""

import os
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.qwen_code.chat import NAME, Chat
from holdover.readers.harnesses.qwen_code.records import Record
from holdover.readers.model import Session

__all__ = ["CHECKED", "NAME", "PATTERNS", "folders", "read", "recognises"]

CHECKED = "0.24.4"
PATTERNS: tuple[str, ...] = ("*/chats/**/*.jsonl", "*/subagents/*/*.jsonl")


def folders() -> list[Path]:
    home = os.environ.get("QWEN_RUNTIME_DIR") or os.environ.get("QWEN_HOME") or Path.home() / ".qwen"
    return [Path(home).expanduser() / "projects"]


def recognises(record: dict[str, Any]) -> bool:
    message = record.get("message")
    return "parentUuid" in record and ("systemPayload" in record or (isinstance(message, dict) and "parts" in message))


def read(log: Log) -> list[Session]:
    chat = Chat(log)
    for line, record in log.records(Record, on_lost=chat.lost):
        chat.add(line, record)
    return [chat.finish()]
