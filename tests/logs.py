"""Builds small Claude Code logs in a few readable lines, and looks at what a reader made of any log."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from operator import attrgetter

from holdover.readers import read_log

OPENING = "This session is being continued from a previous conversation that ran out of context.\n\nSummary:\n"


class ClaudeLog:
    """Each method appends a record that follows the last one, and returns the log. `last` is that record's uuid."""

    def __init__(self, name="one", *, version="2.1.200", cwd="/srv/ferry", model="model-a", start="2026-03-02"):
        self.name, self.version, self.cwd, self.model = name, version, cwd, model
        self.session_id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
        self.time = datetime.fromisoformat(start).replace(tzinfo=UTC)
        self.records = []
        self.last = None

    def add(self, type, **fields):
        self.time += timedelta(minutes=1)
        record = {
            "parentUuid": self.last,
            "isSidechain": False,
            "cwd": self.cwd,
            "sessionId": self.session_id,
            "version": self.version,
            "type": type,
            "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{self.name}/{len(self.records)}")),
            "timestamp": self.time.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            **fields,
        }
        self.records.append(record)
        if not record["isSidechain"]:
            self.last = record["uuid"]
        return self

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, content, **fields):
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return self.add("assistant", message={"role": "assistant", "model": self.model, "content": blocks}, **fields)

    def tool(self, name, arguments, output="done", *, failed=False, **fields):
        call = f"call-{len(self.records)}"
        self.assistant([{"type": "tool_use", "id": call, "name": name, "input": arguments}])
        result = {"type": "tool_result", "tool_use_id": call, "content": output}
        return self.user([result | {"is_error": True} if failed else result], **fields)

    def queue(self, operation, content=None):
        self.time += timedelta(minutes=1)
        record = {"type": "queue-operation", "operation": operation, "timestamp": self.time.isoformat()}
        self.records.append(record | {"content": content} if content else record)
        return self

    def boundary(self, keep=(), trigger="auto", **metadata):
        metadata = {"trigger": trigger, "preTokens": 160000, **metadata}
        if keep:
            metadata["preservedMessages"] = {"uuids": list(keep)}
        fields = {"parentUuid": None, "logicalParentUuid": self.last, "compactMetadata": metadata}
        return self.add("system", subtype="compact_boundary", **fields)

    def summary(self, text, **fields):
        return self.user(OPENING + text, isCompactSummary=True, **fields)

    def compact(self, summary="- The work is going on.", keep=(), trigger="auto"):
        return self.boundary(keep, trigger).summary(summary)

    def fork(self, name, *, whole=False):
        """A new session with the same uuids: from the last boundary on, as Claude Code forks, or the whole history."""
        fork = ClaudeLog(name, version=self.version, cwd=self.cwd, model=self.model)
        boundaries = [at for at, record in enumerate(self.records) if record.get("subtype") == "compact_boundary"]
        start = 0 if whole or not boundaries else boundaries[-1]
        fork.records = [{**record, "sessionId": fork.session_id} for record in self.records[start:]]
        fork.last, fork.time = self.last, self.time
        return fork

    def text(self):
        return "".join(json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n" for record in self.records)

    def write(self, path):
        """Write to a file, or into a folder under the session's id."""
        path = path if path.suffix else path / f"{self.session_id}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.text(), encoding="utf-8")
        return path


RULE = "Never push straight to the main branch."
CHOICE = "I decided to use SQLite for the ticket index."
REJECTION = "We ruled out Redis because the kiosk cannot run a second service."
TAIL = "I chose a nightly rebuild for the search table."


def ferry(name="one", **options):
    """One round that quotes CHOICE, loses RULE and REJECTION, and keeps TAIL word for word."""
    log = ClaudeLog(name, **options).user(f"Can you build the ticket search for the kiosk? {RULE}")
    log.assistant(CHOICE).tool("Edit", {"file_path": "/srv/ferry/index.py"}, "edited one file")
    log.assistant(REJECTION).tool("Bash", {"command": "pytest -q tests/search"}, "seven tests passed in no time at all")
    log.user("Go on.").assistant(TAIL)
    return log.compact(f"- {CHOICE}", keep=[log.last])


def write_fleet(folder, sessions):
    return [ferry(f"session {number}").write(folder) for number in range(sessions)]


def read_records(path, records):
    """The one session of a log of any harness that has these records."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    outcome = read_log(str(path))
    assert (outcome.status, outcome.detail) == ("ok", None)
    [session] = outcome.sessions
    return session


def said(session, *fields):
    """For each text that was said, the field or fields of its event."""
    return {event.text: attrgetter(*fields)(event) for event in session.events if event.kind == "text"}


def calls(session, *fields):
    return [attrgetter(*fields)(event) for event in session.events if event.kind == "tool_call"]


def in_context(session):
    """The texts that no round has cut, or that came back."""
    return [
        event.text
        for event in session.events
        if event.kind == "text"
        and (event.context == "restored" if event.context else event.cut_round is None and not event.aside)
    ]
