"""One small conversation as each harness logs it: CHOICE and REJECTION are cut, and the summary quotes CHOICE."""

import json
import sqlite3
from pathlib import Path

import zstandard

from call_logs import CALL_LOGS
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from logs import CHOICE, REJECTION, ferry

PROMPT, LATER, SUMMARY = "Please build the ticket search for the café kiosk.", "Carry on, please.", f"- {CHOICE}"
SAID = f"{CHOICE} {REJECTION}"


def _time(step):
    return f"2026-03-02T10:00:{step:02d}.120Z"


def _stamped(records, **names):
    return [
        {"timestamp": _time(step), **{key: f"{name}{step}" for key, name in names.items()}, **record}
        for step, record in enumerate(records)
    ]


def claude_code():
    return ferry().user(PROMPT).records


def codex(summary=f"Another language model started to solve this problem.\n{SUMMARY}"):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "text", "text": text}]}

    payloads = [
        ("session_meta", {"id": "codex-1", "cwd": "/srv/ferry", "cli_version": "0.170.0"}),
        ("response_item", message("user", "<environment_context>We decided on bash.</environment_context>")),
        ("response_item", message("user", PROMPT)),
        ("response_item", message("assistant", SAID)),
        ("event_msg", {"type": "agent_message", "message": SAID}),
        ("response_item", {"type": "custom_tool_call", "name": "apply_patch", "input": "*** Update File: a.py\n+1"}),
        ("compacted", {"message": summary, "replacement_history": [message("user", PROMPT)]}),
        ("response_item", message("user", LATER)),
    ]
    return _stamped({"type": kind, "payload": payload} for kind, payload in payloads)


def pi():
    def message(role, text):
        return {"type": "message", "message": {"role": role, "content": [{"type": "text", "text": text}]}}

    entries = [
        {"type": "session", "version": 3, "id": "pi-1", "cwd": "/srv/ferry"},
        message("user", PROMPT) | {"parentId": None},
        message("assistant", "I chose a branch that the user then left behind.") | {"parentId": "e1"},
        message("assistant", SAID) | {"parentId": "e1"},
        message("user", LATER) | {"parentId": "e3"},
        {"type": "compaction", "parentId": "e4", "summary": SUMMARY, "firstKeptEntryId": "e4", "tokensBefore": 9},
    ]
    return _stamped(entries, id="e")


def openclaw():
    header, *entries = pi()
    notice = {"role": "user", "content": "Never skip the backups.", "provenance": {"kind": "internal_system"}}
    entries[3]["parentId"] = "n"
    entries.insert(3, {"type": "message", "id": "n", "parentId": "e3", "timestamp": _time(3), "message": notice})
    return [header | {"id": "claw-1"}, *entries]


def openclaw_archive():
    rows = [{"kind": "event", "row": {"event_json": json.dumps(entry, ensure_ascii=False)}} for entry in openclaw()]
    return [{"kind": "header", "version": 1, "sessionId": "claw-1", "generation": "g"}, *rows]


def qwen_code():
    def content(role, text):
        return {"role": role, "parts": [{"text": text}]}

    history = [content("user", f"{SUMMARY}\n\nResume the prior task using the summary above.")]
    records = [
        {"type": "user", "message": content("user", PROMPT)},
        {"type": "assistant", "message": content("model", SAID)},
        {"type": "user", "message": content("user", LATER)},
        {"type": "system", "subtype": "chat_compression", "systemPayload": {"compressedHistory": history}},
    ]
    shared = {"sessionId": "qwen-1", "cwd": "/srv/ferry", "version": "0.24.4"}
    linked = ({"parentUuid": f"q{n - 1}" if n else None, **shared, **record} for n, record in enumerate(records))
    return _stamped(linked, uuid="q")


def copilot():
    events = [
        {"type": "session.start", "data": {"sessionId": "copilot-1", "context": {"cwd": "/srv/ferry"}}},
        {"type": "user.message", "data": {"content": PROMPT}},
        {"type": "assistant.message", "data": {"content": SAID}},
        {
            "type": "assistant.message",
            "agentId": "a",
            "data": {"content": "I chose to be a subagent with my own words."},
        },
        {"type": "session.compaction_start", "data": {}},
        {"type": "assistant.message", "data": {"content": "I chose to go on while the summary was written."}},
        {"type": "session.compaction_complete", "data": {"success": True, "summaryContent": SUMMARY}},
    ]
    return _stamped(events, id="c")


def gemini_cli():
    kept = [
        {"id": "s", "type": "user", "content": f"<state_snapshot>\n{SUMMARY}\n</state_snapshot>"},
        {"id": "a", "type": "gemini", "content": "Got it. Thanks for the additional context!"},
        {"id": "k", "type": "user", "content": LATER},
    ]
    messages = [
        {"type": "user", "content": PROMPT},
        {"type": "gemini", "content": SAID, "model": "model-a"},
        {"type": "user", "content": LATER},
    ]
    return [{"sessionId": "gemini-1", "projectHash": "f"}, *_stamped(messages, id="g"), {"$set": {"messages": kept}}]


def opencode():
    def message(step, role, part, **info):
        info = {"id": f"msg_{step}", "role": role, "time": {"created": 1772445600000 + step}, **info}
        return {"info": info, "parts": [{"id": f"prt_{step}", **part}]}

    messages = [
        message(1, "user", {"type": "text", "text": PROMPT}, summary={"diffs": []}),
        message(2, "assistant", {"type": "text", "text": SAID}),
        message(3, "user", {"type": "text", "text": LATER}),
        message(4, "user", {"type": "compaction", "auto": True, "tail_start_id": "msg_3"}),
        message(5, "assistant", {"type": "text", "text": SUMMARY}, summary=True, finish="stop"),
    ]
    return [{"info": {"id": "ses_1", "directory": "/srv/ferry", "version": "1.19.5"}, "messages": messages}]


def opencode_2():
    messages = [
        {"type": "user", "text": PROMPT},
        {"type": "assistant", "content": [{"type": "text", "text": SAID}]},
        {"type": "user", "text": LATER},
        {"type": "compaction", "reason": "auto", "summary": SUMMARY, "metadata": {"keepID": "msg_2"}},
    ]
    messages = [{"id": f"msg_{n}", "time": {"created": 1772445600000 + n}, **m} for n, m in enumerate(messages)]
    return [{"info": {"id": "ses_2", "location": {"directory": "/srv/ferry"}}, "messages": messages}]


def plain():
    records = [
        {"type": "session", "holdover": 1, "session_id": "plain-1"},
        {"type": "message", "speaker": "user", "text": PROMPT},
        {"type": "message", "speaker": "assistant", "text": SAID},
        {"type": "compaction", "summary": SUMMARY, "dropped": ["p1", "p2"]},
    ]
    return _stamped(records, id="p")


HARNESSES = {
    make.__name__.replace("_", "-"): make
    for make in (claude_code, codex, pi, openclaw, copilot, gemini_cli, qwen_code, opencode, plain)
}
# A harness's further formats are named `harness/format`.
FORMATS = HARNESSES | {"opencode/2": opencode_2, "openclaw/archive": openclaw_archive}
FORMATS |= {name.replace("-", "/", 1): make for name, make in CALL_LOGS.items()}


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def opencode_database(path):
    """An open connection, with all that it wrote still in the write-ahead log."""
    [export] = opencode()
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE session (id, directory, version);"
        "CREATE TABLE message (id, session_id, time_created, data); CREATE TABLE part (id, message_id, data);"
    )
    database.execute("INSERT INTO session VALUES (:id, :directory, :version)", export["info"])
    for message in export["messages"]:
        info, [part] = message["info"], message["parts"]
        database.execute(
            "INSERT INTO message VALUES (?, 'ses_1', ?, ?)", (info["id"], info["time"]["created"], json.dumps(info))
        )
        database.execute("INSERT INTO part VALUES (?, ?, ?)", (part["id"], info["id"], json.dumps(part)))
    return database


def opencode_2_database(path, export=None):
    """Its tables go beside any that OpenCode 1 left there."""
    export = export or opencode_2()[0]
    database, session_id = sqlite3.connect(path, isolation_level=None), export["info"]["id"]
    database.executescript(
        "PRAGMA journal_mode = WAL; CREATE TABLE session_v2 (id, directory, version);"
        "CREATE TABLE session_message (id, session_id, type, seq, time_created, data);"
        "CREATE TABLE session_part (message_id, ordinal, data);"
    )
    database.execute("INSERT INTO session_v2 VALUES (?, '/srv/ferry', '1.19.5')", (session_id,))
    for seq, message in enumerate(export["messages"]):
        data = json.dumps({key: value for key, value in message.items() if key not in ("id", "type", "content")})
        row = (message["id"], session_id, message["type"], seq, message["time"]["created"], data)
        database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?, ?)", row)
        for ordinal, part in enumerate(message.get("content", ())):
            database.execute("INSERT INTO session_part VALUES (?, ?, ?)", (message["id"], ordinal, json.dumps(part)))
    return database


def openclaw_database(path):
    """Every other event is packed."""
    database = sqlite3.connect(path, isolation_level=None)
    database.executescript(
        "PRAGMA journal_mode = WAL;"
        "CREATE TABLE transcript_events (session_id, seq, created_at, event_json, event_zstd);"
        "CREATE TABLE session_windows (session_id, session_key, spawned_by, created_at);"
    )
    for seq, event in enumerate(map(json.dumps, openclaw())):
        stored = (None, zstandard.compress(event.encode())) if seq % 2 else (event, None)
        database.execute("INSERT INTO transcript_events VALUES ('claw-1', ?, 1772445600000, ?, ?)", (seq, *stored))
    return database


DATABASES = {"opencode": opencode_database, "opencode/2": opencode_2_database, "openclaw": openclaw_database}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else as_lines(content).encode())
    return path


def session_of(records, name="log.jsonl"):
    """The one session of a sound log, which is written to the working folder."""
    outcome = read_log(str(write(Path(name).absolute(), records)))
    assert (outcome.status, outcome.detail) == ("ok", None)
    [session] = outcome.sessions
    return session


def spoken(session, *fields):
    """What was said in the conversation: its text, and these fields of it."""
    said = [event for event in session.events if event.kind == "text" and not event.aside]
    return [(event.text, *(getattr(event, name) for name in fields)) if fields else event.text for event in said]


def calls_of(session):
    return [(e.action, e.target, e.failed, e.tasks) for e in session.events if e.kind == "tool_call"]


def statuses(session):
    return [reason or "scored" for reason in to_frames([("log", session)]).rounds["unknown_reason"]]
