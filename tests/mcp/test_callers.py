import asyncio
import json
import os

import pytest
from mcp.types import Implementation

from holdover.mcp import logs
from holdover.mcp.server import build_server
from holdover.session import framed, sentences, worth
from logs import REJECTION, RULE, ClaudeLog, ferry
from mcp import Client

OTHER = "Never close the Leeds office on a Friday."


def ask(server=None, tool="session_handoff", *, client="any", meta=None, **arguments):
    async def call():
        async with Client(server or build_server(), client_info=Implementation(name=client, version="1")) as opened:
            return await opened.call_tool(tool, arguments, meta=meta)

    return asyncio.run(call()).content[0].text


@pytest.fixture
def two(home):
    """Two sessions of this folder. The other is the newer."""
    mine, other = ClaudeLog("mine", cwd=str(home)).user(RULE), ClaudeLog("other", cwd=str(home)).user(OTHER)
    os.utime(mine.write(home / ".claude/projects/p"), (1, 1))
    other.write(home / ".claude/projects/p")
    return mine, other


def running(home, pid, log):
    (home / ".claude/sessions").mkdir(exist_ok=True)
    (home / f".claude/sessions/{pid}.json").write_text(json.dumps({"sessionId": log.session_id}))


@pytest.mark.parametrize("folder", ["/srv/other", "work", "work/mine-too"])
def test_another_projects_session_is_read_only_when_asked_for(home, monkeypatch, folder):
    other = ClaudeLog(cwd=str(home / folder)).user(OTHER)
    other.write(home / ".claude/projects/p")
    (home / "work/mine").mkdir(parents=True)
    monkeypatch.chdir(home / "work/mine")
    refusal = ask()
    assert "no session has been logged" in refusal
    assert "Leeds" not in refusal
    assert other.session_id not in refusal
    assert "Leeds" in ask(session_id=other.session_id)


def test_where_the_caller_is_not_known_the_choices_are_listed_masked_before_they_are_cut(home, two):
    third = ClaudeLog("third", cwd=str(home)).user(f"{'So ' * 23}use postgres://app:Sup3rS3cretPw{'x' * 20}@db/app")
    third.write(home / ".claude/projects/p")
    listed = ask()
    assert all(f"- claude-code:{log.session_id}, " in listed for log in (*two, third))
    assert "So use postgres" in listed
    assert "Sup3r" not in listed


def test_claude_code_is_known_by_its_variable_and_after_clear_by_its_process(home, two, monkeypatch):
    mine, other = two
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", mine.session_id)
    assert [text in ask() for text in (RULE, OTHER)] == [True, False]
    assert "Call again" in ask(client="opencode")
    running(home, 0, other)
    assert "Call again" in ask()
    running(home, os.getppid(), other)
    assert [text in ask() for text in (RULE, OTHER)] == [False, True]


def test_a_caller_with_no_log_yet_does_not_get_its_neighbours(home, monkeypatch):
    ferry(cwd=str(home)).write(home / ".claude/projects/p")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "just-begun")
    assert "no session 'claude-code:just-begun'" in ask()


def test_codex_is_known_by_the_calls_thread(home, two):
    said = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "Never skip a tide."}]}
    records = [("session_meta", {"id": "t-1", "cwd": str(home)}), ("response_item", said)]
    (home / ".codex/sessions").mkdir(parents=True)
    lines = (json.dumps({"timestamp": "2026-03-02T10:00:00Z", "type": kind, "payload": p}) for kind, p in records)
    (home / ".codex/sessions/rollout-t-1.jsonl").write_text("\n".join(lines))
    assert "Never skip a tide." in ask(meta={"threadId": "t-1"})


def test_the_one_session_that_is_waiting_for_the_call_is_the_caller(home, two):
    def calls(log):
        log.assistant([{"type": "tool_use", "id": "c", "name": "mcp__holdover__session_handoff", "input": {}}])
        log.write(home / ".claude/projects/p")

    calls(two[0])
    assert two[0].session_id in (reply := ask())
    assert two[1].session_id not in reply
    calls(two[1])
    assert "Call again" in ask()


def test_every_reply_names_its_session(home):
    log, server = ferry(cwd=str(home)), build_server()
    log.write(home / ".claude/projects/p")
    short = json.loads(ask(server, "session_search", query="redis"))["matches"][0]["short_address"]
    for tool, arguments in {
        "session_forgotten": {"classes": ["decision"], "round": 9},
        "session_handoff": {},
        "session_search": {"query": "zebra"},
        "session_verify": {"claims": ["We chose a blue logo."]},
        "show": {"address": short, "context": 0},
    }.items():
        assert f"claude-code:{log.session_id}" in ask(server, tool, **arguments)


def test_a_log_is_read_again_only_when_it_changes_or_others_have_pushed_it_out(home, monkeypatch):
    read, real = [], logs.read_log
    monkeypatch.setattr(logs, "read_log", lambda path, **options: read.append(path) or real(path, **options))
    monkeypatch.setattr(logs, "MOST_READINGS", 1)
    server, path = build_server([str(home)]), ferry(cwd=str(home)).write(home)
    ask(server, "session_search", query="redis")
    assert "main branch" in ask(server)
    assert len(read) == 1
    before = path.stat()
    path.write_text(path.read_text().replace("main branch", "live branch"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "live branch" in ask(server)
    ask(server, session_id=str(ferry("two").write(home)))
    ask(server)
    assert read.count(str(path)) == 3


@pytest.mark.parametrize(("whole_up_to", "readings"), [(logs.WHOLE_UP_TO_BYTES, 1), (0, 2)])
def test_one_reading_serves_every_tool_unless_the_log_is_large(whole_up_to, readings, home, monkeypatch):
    read, real = [], logs.read_log
    monkeypatch.setattr(logs, "read_log", lambda path, **options: read.append(path) or real(path, **options))
    monkeypatch.setattr(logs, "WHOLE_UP_TO_BYTES", whole_up_to)
    server, path = build_server([str(home)]), str(ferry().write(home))
    address = json.loads(ask(server, "session_forgotten", session_id=path))["forgotten"][0]["address"]
    ask(server, "session_handoff", session_id=path)
    assert "edited one file" in ask(server, "show", address=address, context=9)
    ask(server, "session_verify", session_id=path, claims=["We chose a blue logo."])
    assert len(read) == readings


def test_a_large_log_gives_the_same_answers_and_is_scored_only_for_a_tool_that_reads_fates(home, monkeypatch):
    def answers(server):
        found = ask(server, "session_search", session_id=path, query="redis")
        checked = json.loads(ask(server, "session_verify", session_id=path, claims=[REJECTION]))
        brief = ask(server, "session_handoff", session_id=path).splitlines()
        return found, checked | {"receipt": None}, [line for line in brief if line.startswith(("## ", "- "))]

    path, done = str(ferry().write(home)), []
    expected = answers(build_server([str(home)]))
    for name in ("score_session", "held_in"):
        real = getattr(logs, name)
        monkeypatch.setattr(logs, name, lambda *given, real=real, name=name: done.append(name) or real(*given))
    monkeypatch.setattr(logs, "WHOLE_UP_TO_BYTES", 0)
    server = build_server([str(home)])
    assert answers(server) == expected and all(expected) and set(done) == {"held_in"}
    done.clear()
    ask(server, "session_forgotten", session_id=path)
    ferry().user("Go on.").write(home)
    answers(server)
    assert set(done) == {"score_session"}


def test_after_the_first_question_no_tool_scores_ranks_or_scans_the_session_until_it_grows(home, monkeypatch):
    done = []
    for module, name in (
        (logs, "score_session"),
        (framed, "KnownSecrets"),
        (worth, "_ranked"),
        (sentences, "sessions_sentences"),
    ):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *given, real=real, name=name: done.append(name) or real(*given))
    server, log = build_server([str(home)]), ferry(cwd=str(home))
    log.write(home)
    ask(server, "session_search", query="redis")
    assert len(set(done)) == 4
    done.clear()
    ask(server, "session_handoff")
    ask(server, "session_forgotten", classes=["rejected"])
    ask(server, "session_verify", claims=["We chose a blue logo."])
    ask(server, "session_search", query="index")
    assert done == []
    log.user("Go on.").write(home)
    ask(server, "session_search", query="index")
    assert "score_session" in done and "_ranked" not in done
