"""What real clients gave the hook in `trial.py`, replayed against their logs as they then were."""

import json
import sqlite3
from collections import deque
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

import holdover
from clients.conversation import (
    CHOICE,
    KEPT_RULE,
    OTHERS_CHOICE,
    OTHERS_RULE,
    REJECTION,
    RULES,
    SUBTASK_CHOICE,
    SUBTASK_RULE,
)
from holdover.hook import cuts, handle
from holdover.hook.events import read_event
from holdover.hook.marks import mark

FIRST, SECOND, SUBAGENT = {CHOICE, REJECTION}, {OTHERS_CHOICE}, {SUBTASK_CHOICE}


def add_row(home, table, row):
    (home / ".local/share/opencode").mkdir(parents=True, exist_ok=True)
    values = [json.dumps(value) if isinstance(value, dict) else value for value in row.values()]
    with closing(sqlite3.connect(home / ".local/share/opencode/opencode.db")) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
        database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", values)


def replay(client, home, monkeypatch, without=()):
    """The texts that were pinned, and those that were handed back."""
    recording = (Path(__file__).parent / "recordings" / f"{client}.jsonl").read_text(encoding="utf-8")
    steps = deque(map(json.loads, recording.replace("/home/dev", home.as_posix()).splitlines()))
    pinned, handed_back, logs = [], [], []

    def log_more(seconds=0):
        if steps and "event" not in steps[0]:
            step = steps.popleft()
            if "log" in step:
                logs.append(Path(step["log"]))
                logs[-1].parent.mkdir(parents=True, exist_ok=True)
            elif "record" in step:
                with logs[-1].open("a") as stream:
                    print(json.dumps(step["record"]), file=stream)
            else:
                add_row(home, **step)

    # While the hook waits, the client goes on writing.
    monkeypatch.setattr(cuts, "time", SimpleNamespace(sleep=log_more))
    while steps:
        if "event" not in steps[0]:
            log_more()
        elif (name := (step := steps.popleft())["event"]["hook_event_name"]) not in without:
            output = handle(read_event(json.dumps(step["event"])), str(home / "state"), 6000, False)
            if output and name not in ("PreToolUse", "UserPromptSubmit"):
                assert isinstance(output, str) == (client == "claude-code" and name != "SessionStart")
                text = output if isinstance(output, str) else output["hookSpecificOutput"]["additionalContext"]
                (pinned if name == "PreCompact" else handed_back).append(text)
    return pinned, handed_back


def held(texts, sentences):
    return [{sentence for sentence in sentences if sentence in text} for text in texts]


@pytest.mark.parametrize("client", ["claude-code", "codex", "qwen-code", "opencode"])
def test_each_session_is_pinned_and_handed_back_its_own_history_less_what_the_summary_kept(client, home, monkeypatch):
    pinned, handed_back = replay(client, home, monkeypatch)
    expected = [FIRST, SECOND, FIRST, FIRST] + [SUBAGENT] * (client == "claude-code")
    assert held(handed_back, FIRST | SECOND | SUBAGENT | {KEPT_RULE}) == expected
    pins = held(pinned, {RULES[0], REJECTION, OTHERS_RULE, SUBTASK_RULE})
    owners = [{RULES[0], REJECTION}, {OTHERS_RULE}] * (client != "codex") + [{SUBTASK_RULE}] * (client == "claude-code")
    assert set(map(frozenset, pins)) == set(map(frozenset, owners))
    store = holdover.run()
    assisted = store.rounds.collect()["assisted"]
    assert assisted.sum() == len(assisted) >= len(expected)
    assert not store.events.filter(speaker="user").collect()["text"].str.contains("holdover-history").any()


def test_qwen_code_need_not_wait_and_its_next_prompt_carries_the_mark(home):
    """In a terminal it goes on while the hook runs."""
    path, records = home / "chat.jsonl", []

    def log(kind, text=None, **fields):
        message = {"message": {"parts": [{"text": text}]}} if text else {}
        links = {"uuid": str(len(records)), "parentUuid": records[-1]["uuid"] if records else None}
        records.append({"type": kind, "sessionId": "s", **links, **message, **fields})
        path.write_text("".join(f"{json.dumps(record)}\n" for record in records))

    def hook(name):
        event = {"hook_event_name": name, "source": "compact", "session_id": "s", "transcript_path": str(path)}
        output = handle(read_event(json.dumps(event)), str(home / "state"), 6000, False)
        return output and output["hookSpecificOutput"]["additionalContext"]

    log("user", RULES[0])
    log("assistant", CHOICE)
    hook("PreCompact")
    history = [{"role": "user", "parts": [{"text": "<state_snapshot>Work.</state_snapshot>"}]}]
    log(
        "system",
        subtype="chat_compression",
        systemPayload={"info": {"compressionStatus": 1}, "compressedHistory": history},
    )
    log("assistant", "Going on.")
    assert CHOICE in hook("SessionStart")
    assert [hook("UserPromptSubmit"), hook("UserPromptSubmit")] == [mark(), None]


def test_the_three_plain_hooks_alone_serve_claude_code(home, monkeypatch):
    _, handed_back = replay("claude-code", home, monkeypatch, without=("ModPreCompact", "ModPostCompact", "PreToolUse"))
    assert held(handed_back, FIRST | SECOND | SUBAGENT) == [FIRST, SECOND, FIRST, FIRST, SUBAGENT]
    assert KEPT_RULE in handed_back[0]
    assert len(list((home / "state").rglob("round-*.json"))) == 4
