import gzip

import pytest

from holdover.readers import read_log
from holdover.readers.harnesses.copilot.context import kept_prompts
from logs import calls, in_context, read_records, said

START = ("session.start", {"sessionId": "s", "copilotVersion": "1.0.102"})


def user(text, **fields):
    return "user.message", {"content": text, **fields}


def reply(text):
    return "assistant.message", {"content": text}


def compaction(summary="notes"):
    return "session.compaction_complete", {"success": True, "summaryContent": summary}


def tool(name, arguments, output="", *, success=True):
    outcome = {"result": {"content": output}} if success else {"error": {"message": output}}
    return (
        ("assistant.message", {"toolRequests": [{"toolCallId": "c", "name": name, "arguments": arguments}]}),
        ("tool.execution_complete", {"toolCallId": "c", "success": success, **outcome}),
    )


def journal(*events, start=0):
    return [
        {"type": kind, "data": data, "id": f"e{at}", "timestamp": f"2026-03-02T10:00:{at:02d}.000Z"}
        for at, (kind, data) in enumerate(events, start)
    ]


@pytest.fixture
def read(home):
    return lambda *events: read_records(home / "events.jsonl", journal(START, *events))


@pytest.mark.parametrize(
    ("sizes", "kept"),
    [
        ([60] * 20, range(20)),
        ([60] * 21, [0, 1, 2, *range(5, 21)]),
        ([1500] * 30, [0, 1, 2, *range(14, 30)]),
        ([2000] * 30, [0, 1, *range(18, 30)]),
        ([3000] * 60, [0, *range(52, 60)]),
        ([60, *[5000] * 8], [0, 1, 5, 6, 7, 8]),
        ([*[7000] * 4, *[60] * 18], [0, *range(6, 22)]),
        ([60, 9000, 9000, 9000, 40000], [0, 4]),
        ([*[60] * 5, 29000, 60, 60], range(8)),
    ],
)
def test_the_prompts_kept_are_those_that_the_client_was_seen_to_keep(sizes, kept):
    assert list(kept_prompts(sizes)) == list(kept)


def test_prompts_are_counted_over_the_whole_session(read):
    prompts = [user(f"p{at}") for at in range(22)]
    cuts = said(read(*prompts[:20], compaction(), *prompts[20:], compaction()), "cut_round")
    assert {text: number for text, number in cuts.items() if number} == {"p3": 2, "p4": 2, "p5": 2}


def test_a_prompt_that_is_too_long_keeps_its_start(read):
    session = read(user("Keep this. " + "x" * 40_000), compaction(), compaction("more"))
    assert said(session, "cut_round") == {"Keep this. ": None, "x" * 40_000: 1}


def test_a_truncation_loses_the_oldest_messages_but_the_latest_prompt(read):
    truncation = ("session.truncation", {"messagesRemovedDuringTruncation": 3, "postTruncationMessagesLength": 2})
    session = read(user("a"), reply("b"), user("c"), reply("d"), reply("e"), truncation)
    assert (in_context(session), session.rounds[0].left_nothing) == (["c", "e"], True)


def test_a_cleared_context_and_an_empty_summary_lost_everything(read):
    session = read(user("a"), reply("b"), compaction(""), ("session.context_cleared", {}), user("c"))
    assert said(session, "cut_round") == {"a": 2, "b": 1, "c": None}
    assert [round_.left_nothing for round_ in session.rounds] == [True, True]


def test_a_rewind_past_a_cut_brings_its_span_back(read):
    rewind = ("session.snapshot_rewind", {"upToEventId": "e3"})
    events = [user("a"), reply("b"), user("wrong"), reply("x"), compaction(), reply("y"), rewind]
    session = read(*events)
    assert in_context(session) == ["a", "b"]
    assert [event.context for event in session.events if event.kind == "summary"] == ["cleared"]
    assert in_context(read(*events, compaction())) == ["a"]


def test_a_rotated_journal_is_read_with_its_archive_if_that_is_there(home):
    old = journal(START, user("a"), reply("b"))
    link = ("session.journal_link", {"previousFile": "events.1.jsonl", "sessionId": "s"})
    link, *new = journal(link, reply("c"), compaction(), start=9)
    path, records = home / "s/events.jsonl", [link, *old[:2], *new]
    assert read_records(path, records).rounds[0].unknown_reason == "earlier_history_missing"
    assert str(home / "s/events.1.jsonl.gz") in read_log(str(path)).depends_on
    read_records(home / "old.jsonl", old)
    (home / "s/events.1.jsonl.gz").write_bytes(gzip.compress((home / "old.jsonl").read_bytes()))
    session = read_records(path, records)
    assert (said(session, "cut_round"), session.rounds[0].unknown_reason) == ({"a": None, "b": 1, "c": 1}, None)
    link["data"]["previousFile"] = "../old.jsonl"
    assert "b" not in said(read_records(path, records), "via")


def test_words_inside_tools_are_found_and_copilots_own_are_not(read):
    ours = "<holdover-history>Never push.</holdover-history>"
    session = read(
        user("use tabs", delivery="steering"),
        user("Go on.", isAutopilotContinuation=True),
        user('<skill-context name="pdf">Always do so.</skill-context>'),
        ("hook.end", {"output": {"additionalContext": ours}}),
        *tool("ask_user", {"question": "Which store?"}, "User selected: SQLite"),
        *tool("ask_user", {"question": "Why?"}, "User responded: The user is not available to respond."),
        *tool("bash", {}, "The user rejected this tool call. User feedback: No sudo.", success=False),
        *tool(
            "exit_plan_mode",
            {"summary": "A"},
            "Plan not approved. User feedback:\n\nSmaller.\n\nPlease update the plan.",
        ),
        *tool("exit_plan_mode", {"summary": "B"}, "Plan approved! Exited plan mode."),
        *tool("task_complete", {"summary": "All done."}),
        ("session.task_complete", {"summary": "All done."}),
    )
    assert [(e.speaker, e.text, e.via, e.question) for e in session.events if e.kind == "text"] == [
        ("user", "use tabs", "queue", None),
        ("user", "SQLite", "choice", "Which store?"),
        ("user", "No sudo.", "refusal", None),
        ("user", "Smaller.", "refusal", None),
        ("assistant", "B", "plan", None),
        ("assistant", "All done.", None, None),
    ]
    assert ours in [event.text for event in session.events if event.kind == "injected"]


def test_calls_say_what_they_did(read):
    session = read(
        *tool("str_replace_editor", {"command": "view", "path": "a.py"}),
        *tool("edit", {"path": "b.py"}, "No such file", success=False),
        *tool("bash", {"command": "make"}, "error: no rule\n<shellId: 2 completed with exit code 2>"),
    )
    assert calls(session, "action", "target", "failed", "error") == [
        ("read", "a.py", False, None),
        ("edit", "b.py", True, "No such file"),
        ("run", "make", True, "error: no rule"),
    ]


def test_the_task_list_follows_the_agents_sql_which_can_do_nothing_else(read, home):
    queries = [
        "INSERT INTO todos (id, title) VALUES ('a', 'Index; fast'), ('b', 'Docs')",
        "UPDATE todos SET status = 'done', updated_at = datetime('now') WHERE id = 'a'",
        "SELECT * FROM todos",
        f"DELETE FROM todos; ATTACH '{home}/made.db' AS other",
        "INSERT INTO todos (id) WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n) SELECT i FROM n",
    ]
    events = [event for query in queries for event in tool("sql", {"query": query})]
    session = read(*events, *tool("update_todo", {"todos": "- [x] Old\n- [ ] New"}))
    assert calls(session, "tasks") == ["Index; fast\nDocs", "Docs", None, None, None, "New"]
    assert not (home / "made.db").exists()
