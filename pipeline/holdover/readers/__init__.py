"""Bytes to sessions. A harness is one module, and one line in `HARNESSES`."""

import io
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.harnesses import claude_code, codex, copilot, gemini_cli, opencode, pi, plain
from holdover.readers.model import Session


class Harness(Protocol):
    NAME: str
    # Where its logs lie below each of its folders.
    PATTERNS: tuple[str, ...]

    def folders(self) -> list[Path]:
        """Where it keeps logs on this machine, by its own environment variables. They need not exist.

        Where a variable names one file, that file is among them.
        """

    def recognises(self, record: dict[str, Any]) -> bool:
        """Whether this record could only be its own. A log's first lines may be lost, so not headers alone."""

    def read(self, log: Log) -> list[Session]: ...


@runtime_checkable
class HasOwnFiles(Protocol):
    """A harness with logs that are not JSON text, such as a database."""

    def recognises_file(self, path: str, head: bytes) -> bool: ...


HARNESSES: tuple[Harness, ...] = (claude_code, codex, pi, opencode, gemini_cli, copilot, plain)

# Bookkeeping records can come first, so a file is not given up on at once.
_LINES_TO_RECOGNISE = 2000
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Outcome(NamedTuple):
    """What came of one file."""

    status: str
    detail: str | None
    harness: str | None = None
    sessions: tuple[Session, ...] = ()
    bad_lines: int = 0
    unknown_records: int = 0
    unchecked_version: str | None = None


def read_log(path: str, *, keep_tool_text: bool = False, max_lines: int | None = None) -> Outcome:
    """Read whatever can be read. A bad file is an outcome, never an exception."""
    harness = None
    log = Log(path, keep_tool_text=keep_tool_text, max_lines=max_lines)
    try:
        with log.open_text() as stream:
            head = stream.peek()
            harness = _recognise_head(path, head) or _recognise_slowly(log, head)
            if isinstance(harness, Outcome):
                return harness
            log.opened = stream
            sessions = tuple(session for session in harness.read(log) if session.events or session.rounds)
    except NotReadable as refusal:
        return Outcome(refusal.status, str(refusal))
    except OSError as error:
        return Outcome("failed", error.strerror or str(error))
    except Exception as error:
        name = getattr(harness, "NAME", None)
        return Outcome("failed", f"the reader could not cope ({type(error).__name__}: {str(error)[:200]})", name)
    unknown = sum(log.unknown_types.values())
    if damage := log.damage_report:
        return Outcome("damaged", damage, harness.NAME, sessions, log.bad_lines, unknown)
    if not sessions:
        return Outcome("skipped", "it holds no conversation of its own", harness.NAME, unknown_records=unknown)
    detail = f"unknown record types: {', '.join(sorted(log.unknown_types)[:8])}" if unknown else None
    return Outcome("ok", detail, harness.NAME, sessions, 0, unknown)


def _owner(record: dict[str, Any]) -> Harness | None:
    return next((harness for harness in HARNESSES if harness.recognises(record)), None)


def _recognise_head(path: str, head: bytes) -> Harness | None:
    """Nearly every log shows what it is in its first lines, and is then opened only once."""
    if not head.startswith(b"{"):
        for harness in HARNESSES:
            if isinstance(harness, HasOwnFiles) and harness.recognises_file(path, head):
                return harness
    try:
        return next(filter(None, map(_owner, map(_decode, io.BytesIO(head)))), None)
    except (ValueError, RecursionError):
        return None


def _recognise_slowly(opened: Log, head: bytes) -> Harness | Outcome:
    log, name = Log(opened.path, max_lines=_LINES_TO_RECOGNISE), Path(opened.path).name
    looks_like_json = head.lstrip(b"\0 \t\r\n[").startswith(b"{")
    if looks_like_json or b"\n{" in head or ".json" in name:
        with closing(log.records(dict[str, Any], open_messages=True)) as records:
            if harness := next(filter(None, (_owner(record) for _, record in records)), None):
                return harness
    if opened.broke_off or log.broke_off or (looks_like_json and log.bad_lines and ".jsonl" in name):
        cause = opened.damage_report or log.damage_report
        return Outcome("failed", f"no record of a known harness could be read: {cause}", None, (), log.bad_lines)
    return Outcome("skipped", "not a log of a known harness" if head else "the file is empty")


def usual_folders() -> list[Path]:
    return list(dict.fromkeys(folder for harness in HARNESSES for folder in harness.folders()))


def usual_files() -> Iterator[Path]:
    """Every file in the harnesses' own folders that may be a log."""
    for harness in HARNESSES:
        for folder in harness.folders():
            if folder.is_file():
                yield folder
            for pattern in harness.PATTERNS:
                yield from folder.glob(pattern)
