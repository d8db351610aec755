"""Claude Code: a JSON Lines file a session, and one a subagent."""

import os
import re
from bisect import bisect_left
from itertools import accumulate
from pathlib import Path
from typing import Any

from holdover import files
from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.claude_code.calls import ACTIONS as ACTIONS
from holdover.readers.harnesses.claude_code.records import BOOKKEEPING_TYPES, READ_TYPES, Record
from holdover.readers.harnesses.claude_code.thread import Thread
from holdover.readers.model import Round, Session
from holdover.readers.recorder import moment, unnamed

NAME = "claude-code"
CHECKED = "2.1.358"
PATTERNS: tuple[str, ...] = ("**/*.jsonl", "**/*.jsonl.gz", "**/*.jsonl.zst")


def folders() -> list[Path]:
    if chosen := os.environ.get("CLAUDE_CONFIG_DIR"):
        return [Path(chosen) / "projects"]
    # Some versions followed XDG.
    xdg = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [Path.home() / ".claude" / "projects", xdg / "claude" / "projects"]


def recognises(record: dict[str, Any]) -> bool:
    if record.get("type") in ("user", "assistant"):
        return isinstance(record.get("message"), dict) and not {"uuid", "sessionId"}.isdisjoint(record)
    return record.get("subtype") == "compact_boundary"


def read(log: Log) -> list[Session]:
    thread = Thread(log.session(NAME))
    # A subagent's own log is all sidechain. The first message tells which kind of file this is.
    sidechain: bool | None = None
    agent, queue = None, thread.blocks.queue
    for line, record in log.records(Record, needed=READ_TYPES, on_lost=thread.lost):
        if record.type not in READ_TYPES:
            if record.type == "queue-operation":
                queue.operate(line, record)
            elif record.replacements:
                thread.blocks.clear_results(replaced.tool_use_id for replaced in record.replacements)
            elif record.type == "conversation_reset":
                thread.window.reset()
            elif record.type not in BOOKKEEPING_TYPES:
                log.unknown(record.type)
            if record.uuid is not None and record.is_sidechain == (sidechain is True):
                thread.add_link(record, record.uuid)
            continue
        if record.message:
            agent = record.agent_id
            if sidechain is None:
                sidechain = record.is_sidechain
            elif sidechain and not record.is_sidechain and not thread.session.rounds:
                # It was a main log after all, which opened with a subagent's turns.
                sidechain = False
                for event in thread.session.events:
                    event.aside = True
        if record.stream_caller or (record.is_sidechain and sidechain is False):
            thread.add_aside(line, record)
            continue
        if queue.delivered and (record.type == "assistant" or record.is_compact_summary or record.compact_metadata):
            thread.deliver_queued()
        if not thread.add_step(line, record):
            thread.add(line, record)
    thread.window.events()

    session, last = thread.session, thread.last
    # The summariser's own log replays its parent and adds no round.
    if last is None or (agent or "").startswith("acompact"):
        return []
    # A file can open with another session's id, so the last one counts.
    session.session_id = last.session_id or last.stream_session_id or unnamed(session)
    session.version = last.version
    if sidechain:
        session.parent = session.session_id
        session.session_id += f":agent-{last.agent_id or unnamed(session)}"
        session.subagent = True
    session.project = thread.project(last)
    if session.rounds:
        _add_summariser_models(log.path, session.rounds)
    return [session]


def _add_summariser_models(path: str, rounds: list[Round]) -> None:
    """The log does not name the summariser, but a record of model calls beside it does."""
    calls = re.sub(r"\.jsonl(\.\w+)?$", "", path) + "/subagents/model-calls/calls.jsonl.record"
    if not files.exists(calls):
        return
    timed = [round_ for round_ in rounds if round_.timestamp]
    reached = list(accumulate((moment(round_.timestamp) for round_ in timed), max))
    for _, record in Log(calls).records(Record):
        call = record.attachment
        if call and call.source == "compact" and call.sent and record.timestamp:
            following = bisect_left(reached, moment(record.timestamp))
            if following < len(timed):
                timed[following].summariser_model = call.sent.model
