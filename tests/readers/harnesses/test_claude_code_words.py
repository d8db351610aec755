"""Whose words are whose in a Claude Code log, what its tools did, and what is left in context."""

import pytest

from holdover.readers.frames import to_frames
from logs import ClaudeLog, calls, in_context, read_records, said

REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"
ASKED = {
    "questions": [
        {"question": "Which store?", "options": [{"label": "SQLite"}, {"label": "Redis"}]},
        {"question": "How often?", "options": [{"label": "Daily"}]},
    ]
}


@pytest.fixture
def read(home):
    return lambda log: read_records(home / "log.jsonl", log.records)


def test_a_prompt_that_is_logged_only_in_the_queue_is_the_users(read):
    log = (
        ClaudeLog().user("go").queue("enqueue", '{"task_id":"a1"}').queue("enqueue", "unsent").queue("popAll", "unsent")
    )
    log.queue("enqueue", "use tabs").tool("Bash", {"command": "make"}).queue("remove").assistant("ok").queue("remove")
    log.queue("enqueue", "next").queue("dequeue").user("next").compact()
    assert said(read(log), "speaker", "via", "cut_round") == {
        "go": ("user", None, 1),
        "use tabs": ("user", "queue", 1),
        "ok": ("assistant", None, 1),
        "next": ("user", None, 1),
    }


@pytest.mark.parametrize("order", ["attachment remove reply", "remove attachment reply", "remove reply attachment"])
def test_a_queued_prompt_with_a_record_of_its_own_counts_once(read, order):
    log = ClaudeLog().user("go").queue("enqueue", "use tabs")
    steps = {
        "attachment": lambda: log.add("attachment", attachment={"type": "queued_command", "prompt": "use tabs"}),
        "remove": lambda: log.queue("remove"),
        "reply": lambda: log.assistant("ok"),
    }
    for step in order.split():
        steps[step]()
    [record] = [record for record in log.records if record["type"] == "attachment"]
    assert [event.key for event in read(log).events if event.speaker == "user"][1:] == [record["uuid"]]


def test_a_queued_prompt_is_rewound_with_its_turn(read):
    log = ClaudeLog().user("a").assistant("b")
    fork = log.last
    log.user("wrong").queue("enqueue", "also wrong").tool("Bash", {}).queue("remove").assistant("no")
    assert in_context(read(log.user("c", parentUuid=fork))) == ["a", "b", "c"]


@pytest.mark.parametrize("structured", [True, False])
def test_answers_come_with_their_questions(read, structured):
    output = 'User has answered your questions: "Which store?"="SQLite", "How often?"="On "big" days". You can go on.'
    answers = {"toolUseResult": {"answers": {"Which store?": "SQLite", "How often?": 'On "big" days'}}}
    log = ClaudeLog().tool("AskUserQuestion", ASKED, output, **(answers if structured else {}))
    assert said(read(log), "speaker", "via", "question") == {
        "SQLite": ("user", "choice", "Which store?"),
        'On "big" days': ("user", "answer", "How often?"),
    }


def test_a_question_that_timed_out_has_no_answer(read):
    result = {"answers": {"Which store?": "SQLite"}, "afkTimeoutMs": 60000}
    assert said(read(ClaudeLog().tool("AskUserQuestion", ASKED, toolUseResult=result)), "via") == {}


def test_a_refusal_gives_only_what_was_typed(read):
    log = ClaudeLog().tool("Bash", {}, f"{REFUSED}No sudo.\n\nNote: The user's next message may correct.", failed=True)
    log.tool("Bash", {}, f"cat printed:\n{REFUSED}Not typed.", failed=True)
    listed = 'The user wants to clarify these questions.\n- "Which store?"\n  Answer: Redis\n- "How often?"\n  (None)'
    log.tool("AskUserQuestion", ASKED, REFUSED + listed, failed=True)
    assert said(read(log), "via") == {"No sudo.": "refusal", "Redis": "choice"}


def test_only_a_plan_that_was_approved_counts(read):
    log = ClaudeLog().tool("ExitPlanMode", {"plan": "Use Redis."}, f"{REFUSED}Not Redis.", failed=True)
    log.tool("ExitPlanMode", {"plan": "Use SQLite."}, "User has approved your plan.")
    assert said(read(log), "speaker", "via") == {
        "Not Redis.": ("user", "refusal"),
        "Use SQLite.": ("assistant", "plan"),
    }


def test_feedback_on_a_plan_that_opens_a_session_is_the_users(read):
    plan, note = (
        "Implement the following plan:\nUse SQLite.",
        "If you need specific details from before exiting plan mode",
    )
    log = ClaudeLog().user(f"{plan}\n{note}, read the log.\n\nUser feedback on this plan: Be quick.")
    assert said(read(log), "via") == {plan: "plan", "Be quick.": "plan"}


def test_injected_text_is_not_the_users(read):
    log = ClaudeLog().user("from a hook", isSynthetic=True).user("from a peer", origin={"kind": "peer"})
    log.user("Another Claude session sent a message:\n<teammate-message>hi</teammate-message>\nAnswer it.")
    log.user([{"type": "text", "text": "<app_rules>Be brief.</app_rules>"}, {"type": "text", "text": "typed"}])
    log.user("Stop hook feedback: is what I see", origin={"kind": "human"})
    log.user("<command-name>/fix</command-name>\n<command-args>the search</command-args>")
    assert list(said(read(log), "via")) == ["typed", "Stop hook feedback: is what I see", "the search"]


def test_calls_say_what_they_did(read):
    log = ClaudeLog().tool("Read", {"file_path": "a.py"}, "four").tool("Grep", {"pattern": "seat"})
    log.tool("Bash", {"command": "make"}, "Exit code 2\nerror: no rule to make it", failed=True)
    assert calls(read(log), "action", "target", "failed", "error") == [
        ("read", "a.py", False, None),
        (None, "seat", False, None),
        ("run", "make", True, "error: no rule to make it"),
    ]


def test_the_open_tasks_follow_each_change(read):
    todos = [{"content": "Old", "status": "completed"}, {"content": "New", "status": "pending"}]
    log = ClaudeLog().tool("TodoWrite", {"todos": todos})
    log.tool("TaskCreate", {"subject": "Index"}, "Task #7 created").tool("TaskCreate", {"subject": "Docs"}, "Task #8")
    log.tool("TaskUpdate", {"taskId": "8", "status": "completed"}, "no", failed=True)
    log.tool("TaskUpdate", {"taskId": "7", "status": "completed"})
    assert calls(read(log), "tasks") == ["New", "Index", "Index\nDocs", None, "Docs"]


def test_a_secret_is_masked_before_a_command_or_an_error_is_cut_short(read):
    text = "echo " + "a " * 138 + " ghp_" + "Zq7" * 12
    log = ClaudeLog().tool("Bash", {"command": text}, f"error: {text[7:]}", failed=True)
    [row] = to_frames([("log", read(log))]).events.filter(kind="tool_call").select("target", "error").rows()
    assert all(len(value) > 270 and "Zq7" not in value for value in row)


def test_cleared_tool_output_is_out_of_context(read):
    log = ClaudeLog().tool("Read", {}).tool("Read", {}).tool("Read", {}).tool("Read", {})
    log.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["call-2"]})
    log.records.append({"type": "content-replacement", "replacements": [{"toolUseId": "call-4"}]})
    log.assistant("ok").records[-1]["message"]["context_management"] = {"applied_edits": [{"cleared_tool_uses": 1}]}
    assert [event.context for event in read(log).events if event.kind == "tool_result"] == [*["cleared"] * 3, None]
    assert {event.context for event in read(log.compact()).events} == {None}


def test_a_rewind_past_a_cut_brings_its_span_back(read):
    log = ClaudeLog().user("a").compact("first").user("b").assistant("c")
    fork = log.last
    log.user("wrong").assistant("wrong too").compact("second").user("later").user("d", parentUuid=fork).assistant("e")
    session = read(log)
    assert in_context(session) == ["b", "c", "d", "e"]
    assert [event.context for event in session.events if event.kind == "summary"] == [None, "cleared"]
    session = read(log.compact())
    assert (in_context(session), said(session, "cut_round")["b"]) == ([], 2)


@pytest.mark.parametrize("marked", [True, False])
def test_a_tail_that_a_plugin_logged_again_was_kept(read, marked):
    log = ClaudeLog().user("a").assistant("b")
    tail = log.records[-1]
    log.compact().assistant("b", **({"copyOf": tail["uuid"]} if marked else {"timestamp": tail["timestamp"]}))
    session = read(log.user("c").assistant("d").compact())
    assert [(e.text, e.cut_round) for e in session.events if e.kind == "text"] == [
        ("a", 1),
        ("b", 2),
        ("c", 2),
        ("d", 2),
    ]


def test_the_apis_own_compaction_is_a_round_unless_it_failed(read):
    log = ClaudeLog().user("a").assistant([{"type": "compaction", "content": None}]).user("b")
    session = read(log.assistant([{"type": "compaction", "content": "notes"}, {"type": "text", "text": "c"}]))
    assert said(session, "cut_round") == {"a": 1, "b": 1, "c": None}
    assert [event.text for event in session.events if event.kind == "summary"] == ["notes"]


def test_an_empty_summary_lost_everything(read):
    log = ClaudeLog().user("a").boundary().user("", isCompactSummary=True)
    assert to_frames([("log", read(log))]).rounds["status"].to_list() == ["scored"]


def test_a_new_conversation_and_a_reply_taken_back_belong_to_no_span(read):
    log = ClaudeLog().user("old")
    log.records.append({"type": "conversation_reset"})
    log.user("new").assistant("draft")
    session = read(log.assistant("final", supersedes=[log.last]).compact())
    assert (said(session, "cut_round"), in_context(session)) == ({"old": None, "new": 1, "draft": None, "final": 1}, [])


def test_a_subagent_names_its_parent_and_version(read):
    log = ClaudeLog().user("look", isSidechain=True, agentId="a1")
    assert (read(log).parent, read(log).version) == (log.session_id, "2.1.200")
