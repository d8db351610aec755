"""GitHub Copilot CLI: a JSON Lines file of events a session, its subagents' events among them."""

import os
import re
from contextlib import closing
from pathlib import Path
from typing import Any

from holdover import files
from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.copilot.calls import ACTIONS as ACTIONS
from holdover.readers.harnesses.copilot.records import BOOKKEEPING, LINK, READ_TYPES, Record
from holdover.readers.harnesses.copilot.thread import Thread
from holdover.readers.model import Session
from holdover.readers.recorder import unnamed

NAME = "copilot"
CHECKED = "1.0.102"
PATTERNS: tuple[str, ...] = ("*/events.jsonl", "*/events.jsonl.gz", "*/events.jsonl.zst", "*.jsonl")

_ARCHIVE = re.compile(r"events\.\d+\.jsonl")
_PACKED = ("", ".gz", ".zst", ".xz", ".bz2")


def folders() -> list[Path]:
    return [Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot") / "session-state"]


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and str(record.get("type")) in READ_TYPES


def read(log: Log) -> list[Session]:
    thread = Thread(log.session(NAME))
    for line, record in log.records(Record, needed=READ_TYPES, on_lost=thread.lost):
        if record.type == LINK and not thread.session.events and not log.max_lines:
            for archive in _archives(log, record):
                for earlier in Log(archive).records(Record, needed=READ_TYPES, on_lost=thread.lost):
                    thread.add(*earlier)
        elif record.type not in READ_TYPES and not BOOKKEEPING.fullmatch(record.type):
            log.unknown(record.type)
        thread.add(line, record)
    session = thread.session
    if not session.session_id:
        session.session_id, session.beginning_missing = unnamed(session), True
    return [session]


def _archives(log: Log, link: Record | None) -> list[str]:
    """A long journal moves to a numbered file, which the next one names. Gives those that are there, oldest first."""
    found, own = list[str](), files.absolute(log.path)
    while link and _ARCHIVE.fullmatch(name := link.data.previous_file or ""):
        forms = [f"{os.path.dirname(own)}/{name}{ending}" for ending in _PACKED]
        path = next(filter(files.exists, forms), None)
        log.depends_on += [path] if path else forms
        if path is None or path in (own, *found):
            break
        found.append(path)
        with closing(Log(path, max_lines=3).records(Record)) as records:
            link = next((record for _, record in records if record.type == LINK), None)
    return found[::-1]
