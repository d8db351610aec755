"""Gemini CLI: a JSON Lines file a session, or one JSON document in older versions."""

import os
from pathlib import Path
from typing import Any

from holdover import files
from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.gemini_cli.calls import ACTIONS as ACTIONS
from holdover.readers.harnesses.gemini_cli.chat import Chat
from holdover.readers.harnesses.gemini_cli.records import Record
from holdover.readers.model import Session
from holdover.readers.recorder import string_in, unnamed

NAME = "gemini-cli"
CHECKED = "0.72.0"
PATTERNS: tuple[str, ...] = tuple(f"*/chats/**/*.{end}" for end in ("jsonl", "json", "jsonl.gz", "jsonl.zst"))

_MESSAGE_TYPES = frozenset({"user", "gemini", "info", "error", "warning"})


def folders() -> list[Path]:
    home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home())
    # The second is where it logs from inside its macOS sandbox.
    return [home / ".gemini" / "tmp", home / ".cache" / ".gemini" / "tmp"]


def recognises(record: dict[str, Any]) -> bool:
    return {"sessionId", "projectHash"} <= record.keys() or (record.get("type") == "gemini" and "id" in record)


def read(log: Log) -> list[Session]:
    session = log.session(NAME)
    chat = Chat(session)

    def lost(line: int, fragment: str) -> None:
        if '"projectHash"' in fragment:
            session.session_id = session.session_id or string_in(fragment, "sessionId") or ""
        else:
            chat.lost(line, fragment)

    for line, record in log.records(Record, on_lost=lost, open_messages=True):
        if record.set and record.set.messages is not None:
            chat.replace(line, record.set.messages)
        elif record.set:
            chat.flush()
            session.session_id = session.session_id or record.set.session_id or ""
        elif record.patch:
            chat.patch(line, record.patch)
        elif record.rewind_to is not None:
            chat.rewind(record.rewind_to)
        elif record.type in _MESSAGE_TYPES:
            chat.message(line, record)
        elif record.type or not (record.session_id or record.project_hash or record.start_time or record.last_updated):
            log.unknown(record.type)
        else:
            session.session_id = session.session_id or record.session_id or ""
            session.subagent = session.subagent or record.kind == "subagent"
            for message in record.messages or ():
                chat.message(line, message)
    chat.flush(at_end=True)

    if not session.session_id:
        session.session_id, session.beginning_missing = unnamed(session), True
    # Some ids are the same in every session.
    for event in session.events:
        event.key = f"{session.session_id}|{event.key}"
    for round_ in session.rounds:
        round_.key = f"{session.session_id}|{round_.key}"
    folder, chats, below = log.path.replace(os.sep, "/").rpartition("/chats/")
    if chats:
        session.project = _project(folder)
        # A subagent's log is in a folder that has its parent's id for a name.
        if session.subagent and "/" in below:
            session.parent = below.split("/")[-2]
    return [session]


def _project(folder: str) -> str | None:
    """The log does not name its project, but a file beside its `chats` folder does."""
    try:
        return files.read(f"{folder}/.project_root").decode(errors="replace").strip() or None
    except OSError:
        return None
