"""Any agent at all, from a log of its calls to a model. docs/any-agent.md describes the formats and the method.

`records`, `spans` and `exports` turn a file into calls. `turns` orders them, `lineage` links each to the one before,
`steps` finds the cuts, `branches` sorts the calls into sessions, and `conversation` makes their events and rounds.
"""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.harnesses.calls import exports, records, spans
from holdover.readers.harnesses.calls.branches import sessions_of
from holdover.readers.harnesses.calls.history import NAME, Call, History
from holdover.readers.model import Session

__all__ = ["NAME", "PATTERNS", "folders", "read", "recognises", "recognises_file", "session_of"]

PATTERNS: tuple[str, ...] = ()

# A line holds a whole context, and one that outgrows the buffer is read at a third of the speed.
_BUFFER_BYTES = 1 << 20


def folders() -> list[Path]:
    return []


def recognises_file(path: str, head: bytes) -> bool:
    return head.startswith(exports.PARQUET_MAGIC)


def recognises(record: dict[str, Any]) -> bool:
    return "resourceSpans" in record or records.is_call(record)


def read(log: Log) -> list[Session]:
    history, log.repetitive = History(log), True
    with log.open_text() as stream:
        if stream.peek().startswith(exports.PARQUET_MAGIC):
            calls = list(_noting_clipped(exports.calls_in(log, stream, history), log))
        else:
            log.opened = io.BufferedReader(stream, _BUFFER_BYTES)
            calls = _calls_in_json(log, history)
    if not calls and not log.damage_report:
        raise NotReadable(
            "skipped", "it holds no call to a chat model with its messages; turn on the logging of content"
        )
    return sessions_of(calls, history, log)


def _calls_in_json(log: Log, history: History) -> list[Call]:
    calls: list[Call] = []

    def lost(line: int, fragment: str) -> None:
        calls.append(Call(line=line, remains=fragment))

    for line, record in log.records(records.Record, on_lost=lost):
        if record.resource_spans is not None:
            calls += _noting_clipped(spans.calls_in(line, record.resource_spans, history), log)
        elif call := records.call_in(line, record, history):
            calls.append(call)
    return calls


def _noting_clipped(calls: Iterator[Call], log: Log) -> Iterator[Call]:
    for call in calls:
        if call.remains is not None:
            log.damage(call.line, "the call's input was clipped; raise the limits on a span's attributes")
        yield call


def session_of(messages: Iterable[Any], *, keep_tool_text: bool = False) -> Session:
    """One list of chat messages as a session, in which nothing is cut yet.

    They may be in the shape of OpenAI's Chat or Responses API or of Anthropic's Messages, as dicts or as the SDKs'
    objects, or LangChain's as objects, dicts or `(role, content)` pairs. A summary that opens the list becomes a
    round whose span is unknown.
    """
    log = Log("messages", keep_tool_text=keep_tool_text)
    history = History(log)
    call = Call(line=1, runs=history.runs([history.message(message) for message in _as_dicts(messages)]))
    return next(iter(sessions_of([call], history, log)), log.session(NAME, "empty"))


def _as_dicts(messages: Iterable[Any]) -> Iterator[Any]:
    for number, message in enumerate(messages, 1):
        plain = _plain(message)
        if isinstance(plain, list) and len(plain) == 2:
            plain = {"role": plain[0], "content": plain[1]}
        if not isinstance(plain, str) and not (isinstance(plain, dict) and plain.keys() & {"role", "type"}):
            raise TypeError(f"message {number} is not a chat message: a {type(message).__name__} with no role or type")
        yield plain


def _plain(value: Any) -> Any:
    """The SDKs' objects and LangChain's are pydantic models, and people mix them into dicts."""
    if hasattr(value, "model_dump"):
        value = value.model_dump()
    if isinstance(value, dict):
        return {key: _plain(held) for key, held in value.items()}
    return list(map(_plain, value)) if isinstance(value, (list, tuple)) else value
