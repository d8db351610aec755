"""Writes holdover's plain log format. It needs the standard library alone, so it can be copied into a harness."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

FORMAT_VERSION = 1
SPEAKERS = ("user", "assistant", "tool", "harness")
KINDS = ("text", "thinking", "tool_call", "tool_result", "injected")
ACTIONS = ("read", "edit", "run", "ask", "plan")
WAYS = ("queue", "choice", "answer", "refusal", "plan")


class LogWriter:
    """Logs one session of any harness, for holdover to read.

    An existing file is appended to, and goes on with its session unless `session_id` names another.
    Each record is written at once, so a crash loses at most the last one.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        session_id: str | None = None,
        harness: str | None = None,
        harness_version: str | None = None,
        project: str | None = None,
        model: str | None = None,
        parent: str | None = None,
    ) -> None:
        self.path = Path(path)
        header, torn = _last_header(self.path)
        if session_id not in (None, header.get("session_id")):
            header = {}
        self.session_id: str = session_id or header.get("session_id") or str(uuid.uuid4())
        given = {"harness": harness, "harness_version": harness_version, "project": project, "model": model}
        given["parent"] = parent
        header |= {name: value for name, value in given.items() if value is not None}
        self.path.parent.mkdir(parents=True, exist_ok=True)
        # The log holds people's words, so it is private to its owner.
        self._file = open(self.path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        self._file.write(b"\n" * torn)
        self._write({"type": "session", "holdover": FORMAT_VERSION, **header, "session_id": self.session_id})

    def message(
        self,
        speaker: str,
        text: str,
        *,
        id: str | int | None = None,
        kind: str | None = None,
        model: str | None = None,
        via: str | None = None,
        question: str | None = None,
    ) -> str:
        """Log what `user`, `assistant`, `tool` or `harness` put into the context, and give its id."""
        _check("speaker", str(speaker), SPEAKERS)
        _check("kind", kind, KINDS)
        _check("via", via, WAYS)
        details = {"speaker": speaker, "kind": kind, "model": model, "via": via, "question": question}
        return self._record("message", id, **details, text=_text(text))

    def tool_call(
        self,
        tool: str,
        arguments: Any,
        *,
        id: str | int | None = None,
        action: str | None = None,
        target: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
        tasks: Iterable[str] | None = None,
    ) -> str:
        """Log a call, and give its id. `target` is its command or its paths, and `tasks` are those open after it."""
        _check("action", action, ACTIONS)
        details = {
            "tool": tool,
            "arguments": arguments,
            "action": action,
            "target": _texts(target),
            "tasks": _texts(tasks),
        }
        return self._record("message", id, speaker="assistant", kind="tool_call", **details)

    def tool_result(
        self, text: str, *, call: str | int | None = None, failed: bool = False, id: str | int | None = None
    ) -> str:
        """Log what came of a call, by default the oldest that has no result yet, and give the result's id."""
        return self._record("message", id, speaker="tool", call=call, failed=bool(failed), text=_text(text))

    def compaction(
        self,
        summary: str | None,
        dropped: Iterable[str | int],
        *,
        trigger: str | None = None,
        tokens_before: int | None = None,
        summariser_model: str | None = None,
    ) -> str:
        """Log a cut: the summary, and the ids of the messages that it replaced. All others count as kept.

        An empty summary says that the cut left none. None says that it is not known.
        """
        if not isinstance(summary, str | None):
            raise TypeError(f"summary must be a string or None, not {type(summary).__name__}")
        details = {"trigger": trigger, "tokens_before": tokens_before, "summariser_model": summariser_model}
        return self._record("compaction", None, **details, dropped=_ids(dropped), summary=summary)

    def rewind(self, dropped: Iterable[str | int]) -> None:
        """Log that the user undid these messages, so that they belong to no span. A compaction's id undoes that."""
        self._record("rewind", None, dropped=_ids(dropped))

    def clear(self, dropped: Iterable[str | int]) -> None:
        """Log that these left the context with no compaction, as old tool output does."""
        self._record("clear", None, dropped=_ids(dropped))

    def close(self) -> None:
        self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _record(self, record_type: str, record_id: str | int | None, **fields: Any) -> str:
        name = str(uuid.uuid4() if record_id is None else record_id)
        time = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        self._write({"type": record_type, "id": name, "timestamp": time, **fields})
        return name

    def _write(self, record: dict[str, Any]) -> None:
        line = json.dumps({name: value for name, value in record.items() if value is not None}, default=str)
        self._file.write(line.encode() + b"\n")
        self._file.flush()


def _check(name: str, value: str | None, choices: tuple[str, ...]) -> None:
    if value not in (None, *choices):
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")


def _text(text: object) -> str:
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {type(text).__name__}")
    return text


def _texts(given: object) -> list[str] | None:
    if given is None:
        return None
    return list(map(str, given)) if isinstance(given, Iterable) and not isinstance(given, str) else [str(given)]


def _ids(ids: Iterable[str | int]) -> list[str]:
    listed = list(ids)
    if isinstance(ids, str | bytes) or not all(isinstance(name, str | int | uuid.UUID) for name in listed):
        raise TypeError("dropped must be a list of the ids of messages")
    return list(map(str, listed))


def _last_header(path: Path) -> tuple[dict[str, Any], bool]:
    """The header of the session that the file ends with, and whether its last line was left unfinished."""
    header: dict[str, Any] = {}
    line = b"\n"
    if path.exists():
        with path.open("rb") as lines:
            for line in lines:
                if b'"holdover"' in line:
                    with contextlib.suppress(ValueError):
                        record = json.loads(line)
                        header = record if isinstance(record, dict) and record.get("type") == "session" else header
        if not header and not b'{"type": "session", "holdover"'.startswith(line[:30].rstrip()):
            raise ValueError(f"{path} is not a log of this format; choose a new file")
    return header, not line.endswith(b"\n")
