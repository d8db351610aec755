import pytest

from harnesses import (
    LATER,
    PROMPT,
    SAID,
    calls_of,
    opencode,
    opencode_2,
    opencode_2_database,
    opencode_database,
    session_of,
    spoken,
    statuses,
)
from holdover.readers import read_log


def with_parts(*parts, role="assistant"):
    return [{"info": {"id": "ses_1"}, "messages": [{"info": {"id": "m", "role": role}, "parts": list(parts)}]}]


def tool(name, arguments, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": arguments, **state}}


def test_calls_say_what_they_did():
    todos = [{"content": "Ship", "status": "pending"}, {"content": "Build", "status": "completed"}]
    export = with_parts(
        tool("read", {"filePath": "a.py"}, output="text", time={"compacted": 1}),
        tool("apply_patch", {"patchText": "*** Update File: a.py\n*** Add File: b.py"}, "error"),
        tool("bash", {"command": "make"}, metadata={"exit": 2}),
        tool("todowrite", {"todos": todos}),
    )
    session = session_of(export)
    assert calls_of(session) == [
        ("read", "a.py", False, None),
        ("edit", "a.py\nb.py", True, None),
        ("run", "make", True, None),
        ("plan", None, False, "Ship"),
    ]
    assert [event.context for event in session.events if event.kind == "tool_result"] == ["cleared", None, None, None]


def test_answers_and_the_words_of_a_refusal_are_the_users():
    asked = {"questions": [{"question": "Which?", "options": [{"label": "Redis"}]}, {"question": "Why?"}]}
    refused = "The user rejected permission to use this specific tool call with the following feedback: "
    export = with_parts(
        tool("question", asked, metadata={"answers": [["Redis"], []]}),
        tool("question", asked, output='"Which?"="Unanswered", "Why?"="Speed". You can now continue.'),
        tool("bash", {}, "error", error=f"{refused}Never push."),
        tool("shell", {}, "error", error={"type": "permission.rejected", "message": "Use pnpm."}),
        tool("shell", {}, "error", error={"type": "permission.rejected", "message": "Permission denied: shell"}),
    )
    assert spoken(session_of(export), "via", "question") == [
        ("Redis", "choice", "Which?"),
        ("Speed", "answer", "Why?"),
        ("Never push.", "refusal", None),
        ("Use pnpm.", "refusal", None),
    ]


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("Never stop.\n<!-- OMO_INTERNAL_INITIATOR -->", []),
        ("[SYSTEM DIRECTIVE: OH-MY-OPENCODE - TODO CONTINUATION]\nNever stop.", []),
        ("[search-mode]\nNever stop.\n\n---\n\nFind it.", ["Find it."]),
        ("<app_rules>Never stop.</app_rules>Find it.", ["Find it."]),
    ],
)
def test_a_plugins_words_are_not_the_users(text, typed):
    assert spoken(session_of(with_parts({"type": "text", "text": text}, role="user"))) == typed


@pytest.mark.parametrize(
    ("error", "tail", "cut"),
    [(None, "msg_3", 1), ({"name": "APIError"}, "msg_3", 1), ({"name": "APIError"}, None, None)],
)
def test_an_empty_summary_and_a_failed_one_with_a_tail_lose_everything(error, tail, cut):
    *_, request, summary = (export := opencode())[0]["messages"]
    summary["info"]["error"], summary["parts"], request["parts"][0]["tail_start_id"] = error, [], tail
    session = session_of(export)
    assert statuses(session) == ["scored"] * bool(cut)
    assert spoken(session, "cut_round") == [(PROMPT, cut), (SAID, cut), (LATER, None)]


def test_an_undo_past_a_cut_brings_its_span_back():
    export = opencode()
    export[0]["info"] |= {"revert": {"messageID": "msg_3"}, "parentID": "ses_0"}
    session = session_of(export)
    assert spoken(session, "context") == [(PROMPT, "restored"), (SAID, "restored")]
    assert (session.events[-1].context, session.parent) == ("cleared", "ses_0")


@pytest.mark.parametrize(
    ("change", "rounds", "cuts"),
    [
        ({"status": "failed"}, [], [None, None, None]),
        ({"status": "running"}, [], [None, None, None]),
        ({"metadata": {}}, ["scored"], [1, 1, 1]),
        ({"metadata": {"recent": f"[User]: {LATER}"}}, ["scored"], [1, 1, None]),
        (
            {"metadata": {}, "native": {"messages": [{"content": [{"text": PROMPT}]}]}},
            ["summary_unreadable"],
            [None, 1, 1],
        ),
    ],
)
def test_what_opencode_2_cuts(change, rounds, cuts):
    export = opencode_2()
    export[0]["messages"][-1] |= change
    session = session_of(export)
    assert (statuses(session), [cut for _, cut in spoken(session, "cut_round")]) == (rounds, cuts)


@pytest.mark.parametrize("undone", [False, True])
def test_a_session_goes_on_after_the_upgrade_and_its_copied_history_counts_once(undone, home):
    def entry(step, kind, **fields):
        return {"id": f"msg_{step}", "type": kind, "time": {"created": 1772445600000 + step}, **fields}

    opencode_database(home / "a.db").close()
    [before] = read_log(str(home / "a.db")).sessions
    copied = [
        entry(1, "user", text=PROMPT),
        entry(2, "assistant"),
        entry(3, "user"),
        entry(4, "compaction", summary="-"),
    ]
    messages = [*copied[: 2 if undone else 4], entry(6, "user", text="New."), entry(7, "compaction", summary="Notes.")]
    opencode_2_database(home / "a.db", {"info": {"id": "ses_1"}, "messages": messages}).close()
    [after] = read_log(str(home / "a.db")).sessions
    later = [] if undone else [(LATER, 2, None)]
    assert spoken(after, "cut_round", "context") == [(PROMPT, 1, None), (SAID, 1, None), *later, ("New.", 2, None)]
    assert [round_.harness_version for round_ in after.rounds] == ["1.19.5", None]
    assert after.rounds[0] == before.rounds[0]
