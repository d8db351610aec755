import gzip
import json

import pytest

from holdover.readers import read_log
from logs import calls, in_context, read_records, said

PARENT, FORK = "01a2ab1d-7025-7583-b23e-331ebd701cf1", "01a2ab1d-7714-7ea2-9bb8-6335fb02ca40"


def message(role, *parts, **fields):
    return {"type": "message", "role": role, "content": [{"text": text} for text in parts], **fields}


def compacted(*kept, summary="notes"):
    return "compacted", {"message": summary, "replacement_history": list(kept)}


def tool(name, arguments, output="", call_id="c"):
    call = {"type": "function_call", "name": name, "arguments": json.dumps(arguments), "call_id": call_id}
    return call, {"type": "function_call_output", "call_id": call_id, "output": output}


def rollout(*lines, start=0, **meta):
    listed = [("session_meta", {"id": PARENT, "cli_version": "0.177.4", **meta}), *lines]
    pairs = (line if isinstance(line, tuple) else ("response_item", line) for line in listed)
    return [{"ordinal": at, "type": kind, "payload": payload} for at, (kind, payload) in enumerate(pairs, start)]


@pytest.fixture
def read(home):
    return lambda *lines, **meta: read_records(home / "log.jsonl", rollout(*lines, **meta))


def fork(folder, base=PARENT, end=3, name=FORK):
    history = {"thread_id": base, "end_ordinal_exclusive": end}
    meta = {"id": name, "forked_from_id": base, "history_base": history}
    path = folder / f"rollout-2027-01-09T10-00-00-{name}.jsonl"
    return path, rollout(message("assistant", f"in {name[:13]}"), compacted(), start=end, **meta)


@pytest.mark.parametrize("place", ["sessions/2026/12/25", "sessions/2025/03/01", "archived_sessions"])
def test_a_fork_has_its_parents_history_up_to_where_it_left(home, place):
    path, records = fork(home / "sessions/2027/01/09")
    alone = read_records(path, records)
    assert [round_.unknown_reason for round_ in alone.rounds] == ["earlier_history_missing"]
    assert str(home / place.split("/")[0]) in read_log(str(path)).depends_on

    plain = home / place / f"rollout-2026-12-25T02-52-42-{PARENT}.jsonl"
    parent = read_records(plain, rollout(message("user", "a"), message("assistant", "b"), message("user", "later")))
    plain.with_suffix(".jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    whole = read_records(path, records)
    assert said(whole, "cut_round") == {"a": 1, "b": 1, f"in {FORK[:13]}": 1}
    assert [(round_.key, round_.unknown_reason) for round_ in whole.rounds] == [(alone.rounds[0].key, None)]
    assert [event.key for event in whole.events] == [event.key for event in parent.events[:2] + alone.events]


def test_a_fork_of_a_fork_has_both_and_a_circle_ends(home):
    read_records(home / "renamed.jsonl", rollout(message("user", "a"), message("assistant", "b")))
    read_records(*fork(home))
    third = "01a2ab1e-0000-7000-8000-000000000000"
    assert list(said(read_records(*fork(home, FORK, 5, third)), "via")) == [
        "a",
        "b",
        f"in {FORK[:13]}",
        f"in {third[:13]}",
    ]
    assert read_records(*fork(home, third, 5, third)).beginning_missing


def test_a_parent_that_is_too_short_leaves_the_round_unknown(home):
    read_records(home / "parent.jsonl", rollout(message("user", "a")))
    assert read_records(*fork(home)).rounds[0].unknown_reason == "earlier_history_missing"


def test_a_shortened_prompt_loses_only_its_middle(read):
    whole = "Keep this. Lose that. Lose more. Keep the end."
    lines = [
        message("user", whole),
        compacted(message("user", "Keep this. Lo", "…9 tokens truncated…", "e. Keep the end.")),
    ]
    session = read(*lines)
    assert said(session, "cut_round") == {"Keep this. ": None, "Lose that. Lose more. ": 1, "Keep the end.": None}
    [before] = read(lines[0]).events
    assert (session.events[0].key, session.events[0].text) == (before.key, whole)
    assert said(read(*lines, compacted()), "cut_round")["Keep the end."] == 2


def test_a_rollback_past_a_cut_brings_its_span_back(read):
    turns = [message("user", "a"), message("assistant", "b"), message("user", "wrong"), compacted(message("user", "a"))]
    session = read(*turns, message("assistant", "x"), ("event_msg", {"type": "thread_rolled_back", "num_turns": 1}))
    assert in_context(session) == ["a", "b"]
    assert [event.context for event in session.events if event.kind == "summary"] == ["cleared"]


@pytest.mark.parametrize(
    ("summary", "kept", "reason"),
    [
        ("", [message("developer", "A new window.")], None),
        ("(no summary available)", [message("user", "a")], None),
        ("", [{"type": "compaction", "encrypted_content": "x"}], "summary_unreadable"),
        ("", [message("user", "a")], "summary_unreadable"),
    ],
)
def test_a_cut_with_no_summary_differs_from_an_encrypted_one(read, summary, kept, reason):
    [round_] = read(message("user", "a"), compacted(*kept, summary=summary)).rounds
    assert (round_.unknown_reason, round_.left_nothing) == (reason, True)


def test_marks_of_origin_come_before_tags(read):
    marks = {"content_item_metadata": [{"provenance": {"type": kind}} for kind in ("agents_md", "user")]}
    marked = message("user", "Use tabs.", "# AGENTS.md instructions are stale.")
    session = read(
        marked | {"internal_chat_message_metadata_passthrough": marks},
        message("user", "# Review findings:\nA leak.\n## My request for Codex:\nFix it."),
    )
    assert list(said(session, "via")) == ["# AGENTS.md instructions are stale.", "Fix it."]


def test_a_subagent_names_its_parent_and_the_reviewer_has_no_user(read):
    spawned = read(message("user", "a"), source={"subagent": {"thread_spawn": {"parent_thread_id": "p"}}})
    reviewer = read(message("user", "a"), source={"subagent": {"other": "guardian"}}, parent_thread_id="p")
    assert (spawned.parent, reviewer.parent, said(reviewer, "via")) == ("p", "p", {})
    assert read(message("user", "a"), forked_from_id="p").parent is None


def test_answers_and_prompts_in_mid_turn_are_the_users(read):
    questions = [
        {"id": "s", "question": "Which store?", "options": [{"label": "SQLite"}]},
        {"id": "k", "question": "Your key?", "isSecret": True},
    ]
    answers = {"s": {"answers": ["SQLite", "user_note: no server"]}, "k": {"answers": ["hunter2"]}}
    reply = json.dumps([{"question": "Which port?", "answer": "80"}])
    session = read(
        ("event_msg", {"type": "task_started", "turn_id": "t"}),
        message("user", "go"),
        *tool("request_user_input", {"questions": questions}, json.dumps({"answers": answers})),
        *tool("request_user_input_async", {"questions": [{"title": "Which port?", "options": ["80"]}]}),
        message("user", f"<send_user_message_question_reply>{reply}</send_user_message_question_reply>"),
        message("user", "use tabs"),
    )
    assert said(session, "via", "question") == {
        "go": (None, None),
        "SQLite": ("choice", "Which store?"),
        "no server": ("answer", "Which store?"),
        "80": ("choice", "Which port?"),
        "use tabs": ("queue", None),
    }


def test_calls_say_what_they_did(read):
    patch = "*** Begin Patch\n*** Update File: a.py\n*** Add File: b.py\n*** End Patch"
    script = {"type": "custom_tool_call", "name": "exec", "input": 'await tools.exec_command({cmd:"echo \\"a\\""})'}
    session = read(
        *tool("shell", {"command": ["bash", "-lc", "make"]}, '{"output":"error: no rule","metadata":{"exit_code":2}}'),
        *tool("exec_command", {"cmd": "cat log"}, "Process exited with code 0\nOutput:\nExit code: 1"),
        *tool("exec_command", {"cmd": "pytest"}, "Process running with session ID 7\nOutput:\n"),
        *tool("write_stdin", {"session_id": 7}, "Process exited with code 1\nOutput:\nKeyError: seat"),
        *tool("shell", {"command": ["bash", "-lc", f"apply_patch <<'E'\n{patch}\nE"]}, "Exit code: 0"),
        script,
    )
    assert calls(session, "action", "target", "failed", "error") == [
        ("run", "make", True, "error: no rule"),
        ("run", "cat log", False, None),
        ("run", "pytest", True, "KeyError: seat"),
        (None, None, True, None),
        ("edit", "a.py\nb.py", False, None),
        ("run", 'echo "a"', None, None),
    ]
    plan = [{"step": "Old", "status": "completed"}, {"step": "New", "status": "in_progress"}]
    assert calls(read(*tool("update_plan", {"plan": plan})), "action", "tasks") == [("plan", "New")]
