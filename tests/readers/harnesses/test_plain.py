from pathlib import PurePosixPath

import pytest

from holdover import LogWriter
from holdover.readers import plain_writer, read_log, tools
from holdover.readers.frames import to_frames
from logs import calls, in_context, said


@pytest.fixture
def log(home):
    with LogWriter(home / "log.jsonl", harness_version="1.4", parent="main") as writer:
        yield writer


def read(log):
    [session] = read_log(str(log.path)).sessions
    return session


def test_calls_say_what_they_did(log):
    log.tool_call("patch", {}, action="edit", target=[PurePosixPath("a.py"), "b.py"])
    run = log.tool_call("sh", {"command": "make"}, action="run")
    log.tool_result("error: no rule", call=run, failed=True)
    log.message("tool", "patched")
    log.tool_call("todo", {}, tasks=["Index", "Docs"])
    assert calls(read(log), "action", "target", "failed", "error", "tasks") == [
        ("edit", "a.py\nb.py", False, None, None),
        ("run", "make", True, "error: no rule", None),
        ("plan", None, None, None, "Index\nDocs"),
    ]


def test_a_choice_has_its_question_and_the_hooks_text_is_not_the_users(log):
    log.message("user", "SQLite", via="choice", question="Which store?")
    prompt = log.message("user", "<holdover-history>Never push.</holdover-history>go")
    log.compaction("notes", [prompt])
    session = read(log)
    assert said(session, "via", "question", "cut_round") == {
        "SQLite": ("choice", "Which store?", None),
        "go": (None, None, 1),
    }
    assert (session.parent, session.version) == ("main", "1.4")


def test_an_empty_summary_is_total_loss_and_no_summary_is_unknown(log):
    log.compaction("", [log.message("user", "a")])
    log.compaction(None, [log.message("user", "b")])
    assert to_frames([("log", read(log))]).rounds["unknown_reason"].to_list() == [None, "summary_missing"]


def test_a_rewind_can_undo_a_compaction_and_output_can_be_cleared(log):
    first, wrong, output = log.message("user", "a"), log.message("user", "wrong"), log.tool_result("text")
    log.rewind([wrong, log.compaction("notes", [first, wrong])])
    log.clear([output])
    session = read(log)
    assert (in_context(session), [event.context for event in session.events[2:]]) == (["a"], ["cleared", "cleared"])


def test_the_writer_refuses_an_action_that_no_reader_knows(log):
    assert plain_writer.ACTIONS == tools.ACTIONS
    with pytest.raises(ValueError, match="unknown action 'write'"):
        log.tool_call("save", {}, action="write")
