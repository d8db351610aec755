"""One small conversation as each harness logs it: CHOICE and REJECTION are cut, and the summary quotes CHOICE."""

import json
import sqlite3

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


def plain():
    records = [
        {"type": "session", "holdover": 1, "session_id": "plain-1"},
        {"type": "message", "speaker": "user", "text": PROMPT},
        {"type": "message", "speaker": "assistant", "text": SAID},
        {"type": "compaction", "summary": SUMMARY, "dropped": ["p1", "p2"]},
    ]
    return _stamped(records, id="p")


HARNESSES = {
    make.__name__.replace("_", "-"): make for make in (claude_code, codex, pi, copilot, gemini_cli, opencode, plain)
}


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
