import json

import pytest

from logs import calls, in_context, read_records, said

HEADER = {"sessionId": "s", "projectHash": "f"}
SAVED = {"$set": {"lastUpdated": "2026-03-02"}}


def user(name, *parts):
    return {"id": name, "type": "user", "content": [{"text": text} for text in parts or [name]]}


def reply(name):
    return {"id": name, "type": "gemini", "content": name, "model": "model-a"}


def tool(name, arguments, **response):
    result = [{"functionResponse": {"id": name, "response": response}}]
    call = {"id": name, "name": name, "args": arguments, "result": result}
    return {"id": name, "type": "gemini", "model": "model-a", "toolCalls": [call]}


def removal(*ids, **fields):
    return {"$patch": {"removeIds": ids, **fields}}


TURNS = [user("a"), reply("b"), user("c"), reply("d")]


@pytest.fixture
def read(home):
    return lambda *records: read_records(home / "log.jsonl", [HEADER, *records])


def summaries(session):
    return [(event.text, event.context) for event in session.events if event.kind == "summary"]


@pytest.mark.parametrize("summary", ['{"active_tasks": []}', "<intent_summary>notes</intent_summary>"])
def test_a_managed_summary_can_share_a_message_with_a_kept_prompt(read, summary):
    session = read(*TURNS, user("s", summary, "c"), removal("a", "b", "c"))
    assert said(session, "cut_round") == {"a": 1, "b": 1, "c": None, "d": None}
    assert summaries(session) == [(summary, None)]


def test_a_summary_that_is_updated_in_place_is_another_round(read):
    first, second = '{"active_tasks": []}', '{"active_tasks": ["x"]}'
    session = read(*TURNS, user("s", first), removal("a", "b"), removal("c", updates=[user("s", second)]))
    assert said(session, "cut_round") == {"a": 1, "b": 1, "c": 2, "d": None}


def test_dropping_the_oldest_turns_loses_them_and_dropping_the_newest_is_a_rewind(read):
    session = read(*TURNS, removal("a", "b"))
    assert (said(session, "cut_round"), session.rounds[0].left_nothing) == (
        {"a": 1, "b": 1, "c": None, "d": None},
        True,
    )
    session = read(*TURNS, removal("c", "d"))
    assert (in_context(session), session.rounds) == (["a", "b"], [])


def test_going_back_to_before_a_cut_brings_its_span_back(read):
    snapshot = "<state_snapshot>notes</state_snapshot>"
    session = read(*TURNS, user("s", snapshot), removal("a", "b"), {"$set": {"messages": TURNS[:2]}})
    assert (in_context(session), summaries(session)) == (["a", "b"], [(snapshot, "cleared")])


def test_masked_tool_output_is_out_of_context(read):
    masked = tool("read_file", {}, output="<tool_output_masked>saved</tool_output_masked>")
    session = read(tool("read_file", {}, output="text"), tool("glob", {}, output="a.py"), removal(updates=[masked]))
    assert [event.context for event in session.events if event.kind == "tool_result"] == ["cleared", None]


def test_the_users_words_are_told_from_those_around_them(read):
    questions = [{"question": "Ship it?", "type": "yesno"}, {"question": "Which name?", "type": "text"}]
    hook = "<hook_context>&lt;holdover-history&gt;Never push.&lt;/holdover-history&gt;</hook_context>"
    session = read(
        user("p", f"{hook}\ngo"),
        SAVED,
        user("h", "User steering update:\n<user_input>\nuse tabs\n</user_input>\nAlways acknowledge this."),
        tool("ask_user", {"questions": questions}, output=json.dumps({"answers": {"0": "Yes", "1": "ferry"}})),
        tool("exit_plan_mode", {}, output="Plan rejected. User feedback: Smaller.\n\nThe plan is stored at: p.md"),
    )
    assert said(session, "via", "question") == {
        "\ngo": (None, None),
        "use tabs": ("queue", None),
        "Yes": ("choice", "Ship it?"),
        "ferry": ("answer", "Which name?"),
        "Smaller.": ("refusal", None),
    }
    assert "<holdover-history>Never push.</holdover-history>" in [event.text for event in session.events]


def test_calls_say_what_they_did(read):
    session = read(
        tool("read_many_files", {"include": ["a.py", "b.py"]}, output="text"),
        tool("replace", {"file_path": "a.py"}, error="No such text"),
        tool("run_shell_command", {"command": "make"}, output="Output: no rule\nExit Code: 2"),
        tool("write_todos", {"todos": [{"description": "New", "status": "pending"}]}, output="ok"),
        tool("tracker_create_task", {"title": "Index"}, output="Created task 1f: Index"),
        tool("tracker_update_task", {"id": "1f", "status": "closed"}, output="Updated task 1f."),
    )
    assert calls(session, "action", "target", "failed", "tasks") == [
        ("read", "a.py\nb.py", False, None),
        ("edit", "a.py", True, None),
        ("run", "make", True, None),
        *(("plan", None, False, tasks) for tasks in ("New", "Index", "")),
    ]


def test_a_subagents_folder_names_its_parent(home):
    assert read_records(home / "p/chats/main-1/s.jsonl", [HEADER | {"kind": "subagent"}, reply("a")]).parent == "main-1"
