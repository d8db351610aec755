"""OpenCode 1 and 2: one SQLite file for all sessions, or the JSON document that `opencode export` prints for one."""

import os
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.opencode.database import read_database
from holdover.readers.harnesses.opencode.entries import Entries
from holdover.readers.harnesses.opencode.records import Info, Message
from holdover.readers.harnesses.opencode.thread import NAME, Thread
from holdover.readers.model import Session
from holdover.readers.recorder import string_in

__all__ = ["CHECKED", "NAME", "PATTERNS", "folders", "read", "read_database", "recognises", "recognises_tables"]

CHECKED = "2.2.5"
PATTERNS: tuple[str, ...] = ("opencode.db", "opencode-*.db")


def folders() -> list[Path]:
    data = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "opencode"
    chosen = os.environ.get("OPENCODE_DB")
    return [data, data / chosen] if chosen and chosen != ":memory:" else [data]


def recognises_tables(tables: set[str]) -> bool:
    newer = "session_message" in tables and not tables.isdisjoint({"session", "session_v2"})
    return newer or {"session", "message", "part"} <= tables


def recognises(record: dict[str, Any]) -> bool:
    info = record.get("info")
    if not isinstance(info, dict):
        return False
    return str(info.get("id")).startswith("ses_") or "messages" in record or ("role" in info and "parts" in record)


def read(log: Log) -> list[Session]:
    threads = [Thread(log, Info())]
    entries = Entries(log, threads[-1])

    def lost(line: int, fragment: str) -> None:
        threads[-1].lost(line, fragment, string_in(fragment, "messageID") or string_in(fragment, "id"))

    for line, record in log.records(Message, on_lost=lost, open_messages=True):
        for message in (record, *record.messages):
            if not message.info:
                if message.type:
                    entries.add(line, message)
            elif message.info.role:
                threads[-1].add(line, message.info, message.parts)
            elif threads[-1].session.beginning_missing and threads[-1].session.session_id in ("", message.info.id):
                # A program that reorders keys can put the session's `info` after its messages.
                threads[-1].describe(message.info)
            else:
                threads.append(Thread(log, message.info))
                entries = Entries(log, threads[-1])
    return [thread.finish() for thread in threads]
