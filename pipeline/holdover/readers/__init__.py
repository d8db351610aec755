"""Bytes to sessions. A harness is one module, and one line in `HARNESSES`."""

import io
import re
import traceback
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Protocol, runtime_checkable

import msgspec

from holdover.readers.decoding import sqlite
from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.model import Session


class Harness(Protocol):
    """A harness that logs its version also has `CHECKED`: the newest that its reader was checked against."""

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
    """A harness with logs that are not JSON text, such as Parquet."""

    def recognises_file(self, path: str, head: bytes) -> bool: ...


@runtime_checkable
class HasDatabase(Protocol):
    """A harness that keeps sessions in SQLite."""

    def recognises_tables(self, tables: set[str]) -> bool: ...

    def read_database(self, log: Log, database: sqlite.Database) -> list[Session]: ...


_imported: Callable[[str], Any] = cache(import_module)


class _Harnesses:
    """Modules of `harnesses`, each imported when its turn comes, as a hook needs one and pays for every import."""

    def __init__(self, *modules: str) -> None:
        self._names = [f"{__name__}.harnesses.{module}" for module in modules]

    def __iter__(self) -> Iterator[Harness]:
        return map(_imported, self._names)


# The first that recognises a record has it. Qwen Code's records would pass for Claude Code's.
HARNESSES = _Harnesses(
    "qwen_code",
    "claude_code",
    "codex",
    "pi",
    "openclaw",
    "opencode",
    "gemini_cli",
    "copilot",
    "plain",
    "calls",
)

# Bookkeeping records can come first, so a file is not given up on at once.
_FIRST_LINES, _LINES_TO_RECOGNISE = 12, 2000
_decode = msgspec.json.Decoder(dict[str, Any]).decode


class Outcome(NamedTuple):
    """What came of one file."""

    status: str
    detail: str | None
    harness: str | None = None
    sessions: tuple[Session, ...] = ()
    bad_lines: int = 0
    unknown_records: int = 0
    # The harness's version, if it is newer than any that was checked and logs records of unknown types.
    unchecked_version: str | None = None
    # The other files that were read or looked for.
    depends_on: tuple[str, ...] = ()


def read_log(
    path: str, *, keep_tool_text: bool = False, max_lines: int | None = None, only: str | None = None
) -> Outcome:
    """Read whatever can be read. A bad file is an outcome, never an exception.

    `only` is the id of the one session that is wanted, so that a database's others may be passed over.
    """
    harness: Harness | None = None
    log = Log(path, keep_tool_text=keep_tool_text, max_lines=max_lines)
    log.only = only
    try:
        with log.open_text() as stream:
            head = stream.peek()
            if head.startswith(sqlite.SQLITE_MAGIC):
                with sqlite.connect(log, stream) as database:
                    for harness in HARNESSES:
                        if isinstance(harness, HasDatabase) and harness.recognises_tables(database.tables):
                            return _outcome(log, harness, harness.read_database(log, database))
                return Outcome("skipped", "an SQLite file, but not of a known harness")
            found = _recognise_head(path, head) or _recognise_slowly(log, head)
            if isinstance(found, Outcome):
                return found
            harness, log.opened = found, stream
            return _outcome(log, harness, harness.read(log))
    except NotReadable as refusal:
        return Outcome(refusal.status, str(refusal))
    except OSError as error:
        return Outcome("failed", error.strerror or str(error))
    except Exception as error:
        # The error's own message can quote the log, secrets and all.
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"the reader could not cope ({type(error).__name__} at {Path(place.filename).name}:{place.lineno})"
        return Outcome("failed", cause, harness.NAME if harness else None)


def _outcome(log: Log, harness: Harness, read: list[Session]) -> Outcome:
    sessions = tuple(session for session in read if session.events or session.rounds)
    if damage := log.damage_report:
        status, detail = "damaged", damage
    elif not sessions:
        status, detail = "skipped", "it holds no conversation of its own"
    else:
        status, detail = "ok", f"unknown record types: {', '.join(sorted(log.unknown_types)[:8])}"
    unknown = sum(log.unknown_types.values())
    # A harness that is built on another has the same reader, which names each session.
    named = sessions[0].harness if sessions else harness.NAME
    owner = next((other for other in HARNESSES if named == other.NAME), harness)
    return Outcome(
        status,
        detail if unknown or status != "ok" else None,
        owner.NAME,
        sessions,
        log.bad_lines,
        unknown,
        _unchecked_version(owner, read) if unknown else None,
        tuple(dict.fromkeys(log.depends_on)),
    )


def _unchecked_version(harness: Harness, sessions: list[Session]) -> str | None:
    def numbers(version: str) -> list[int]:
        return [int(number) for number in re.findall(r"\d{1,9}", version)[:3]]

    newest = max((session.version or "" for session in sessions), key=numbers, default="")
    checked = getattr(harness, "CHECKED", None)
    return newest[:40] if checked and numbers(newest) > numbers(checked) else None


def _owner(records: list[dict[str, Any]]) -> Harness | None:
    return next((harness for harness in HARNESSES if any(map(harness.recognises, records))), None)


def _recognise_head(path: str, head: bytes) -> Harness | None:
    """Nearly every log shows what it is in its first lines, and is then opened only once."""
    if not head.startswith(b"{"):
        for harness in HARNESSES:
            if isinstance(harness, HasOwnFiles) and harness.recognises_file(path, head):
                return harness
    records = []
    with suppress(ValueError, RecursionError):
        for line in islice(io.BytesIO(head), _FIRST_LINES):
            records.append(_decode(line))
    return _owner(records)


def _recognise_slowly(opened: Log, head: bytes) -> Harness | Outcome:
    log, name = opened, Path(opened.path).name
    looks_like_json = head.lstrip(b"\0 \t\r\n[").startswith(b"{")
    if looks_like_json or b"\n{" in head or ".json" in name:
        # A record with a list of `messages` may be a whole session, or one call that only its other members tell.
        for open_messages in (True, False) if b'"messages"' in head else (True,):
            log = Log(opened.path, max_lines=_LINES_TO_RECOGNISE)
            with closing(log.records(dict[str, Any], open_messages=open_messages)) as records:
                if harness := next(filter(None, (_owner([record]) for _, record in records)), None):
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
