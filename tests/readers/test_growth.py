"""Ten times the log takes about ten times the work, whatever its shape. Work is counted in lines run, not timed."""

import sys
from pathlib import Path

import pytest

from call_logs import asked, assistant, chosen, user
from harnesses import session_of, write
from holdover.readers import read_log
from logs import ClaudeLog


def talk(log, step):
    return log.user(asked(step)).assistant(chosen(step))


def claude_rewinds_past_a_cut(log, step):
    kept = talk(log, step).last
    talk(log, f"{step}a").compact(f"- {step}a").last = kept
    talk(log, f"{step}b").compact(f"- {step}b")


def claude_tasks(log, step):
    log.tool("TaskCreate", {"subject": asked(step)}, f"Task #{step} created")
    log.tool("TaskUpdate", {"taskId": str(step), "status": "completed"})


def claude_replaced_replies(log, step):
    log.assistant(chosen(f"{step}a"), supersedes=[talk(log, step).last])


def claude_cleared_results(log, step):
    log.tool("Bash", {"command": "ls"}).assistant(chosen(step))
    log.records[-1]["message"]["context_management"] = {"applied_edits": [{"cleared_tool_uses": step}]}


def claude_fork_with_tails(log, step):
    old = f"old-{talk(log, step).last}"
    log.records[-1]["forkedFrom"] = {"messageUuid": old}
    log.boundary(preservedSegment={"headUuid": old, "tailUuid": old}).summary(f"- {step}")


def codex_turn(step):
    return [
        {"type": "response_item", "payload": {"type": "message", **message}}
        for message in (user(asked(step)), assistant(chosen(step)))
    ]


def codex_rollbacks(step):
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    return [*codex_turn(step), *codex_turn(f"{step}a"), undo]


def copilot_round(step):
    return [
        {"id": f"u{step}", "type": "user.message", "data": {"content": asked(step)}},
        {"id": f"a{step}", "type": "assistant.message", "data": {"content": chosen(step)}},
        {"id": f"c{step}", "type": "session.compaction_complete", "data": {"summaryContent": f"- {step}"}},
    ]


def copilot_rewinds(step):
    rewind = {"id": f"r{step}", "type": "session.snapshot_rewind", "data": {"upToEventId": f"u{step}a"}}
    return [*copilot_round(step), *copilot_round(f"{step}a"), rewind]


def gemini_turn(step):
    return [
        {"id": f"u{step}", "type": "user", "content": asked(step)},
        {"id": f"a{step}", "type": "gemini", "content": chosen(step), "model": "model-a"},
    ]


def gemini_retries(step):
    return [*gemini_turn(step), *gemini_turn(f"{step}a"), {"$patch": {"removeIds": [f"u{step}a", f"a{step}a"]}}]


def gemini_truncations(step):
    return [*gemini_turn(step), {"$patch": {"removeIds": [f"u{step - 3}", f"a{step - 3}"]}}]


def chained(name, previous, *output):
    request = {"model": "model-a", "input": [user(asked(name))], "previous_response_id": previous and f"r{previous}"}
    return {"request": request, "response": {"id": f"r{name}", "output": [*output, assistant(chosen(name))]}}


def calls_retried_in_a_chain(step):
    return [chained(f"{step}a", step - 1 or None), chained(step, step - 1 or None)]


def calls_compacted_in_a_chain(step):
    return [chained(step, step - 1 or None, *[{"type": "compaction", "encrypted_content": f"{step}"}] * (step % 2))]


def records_of(shape, steps):
    if shape.__name__.startswith("claude"):
        log = ClaudeLog()
        for step in range(1, steps + 1):
            shape(log, step)
        return log.records
    records = [record for step in range(1, steps + 1) for record in shape(step)]
    return [{"timestamp": f"2026-03-02T10:00:00.{at:06d}Z", **record} for at, record in enumerate(records)]


def lines_run(records):
    path, count, tracer = str(write(Path("log.jsonl").absolute(), records)), 0, sys.gettrace()

    def trace(*_):
        nonlocal count
        count += 1
        return trace

    sys.settrace(trace)
    try:
        outcome = read_log(path)
    finally:
        sys.settrace(tracer)
    assert (outcome.status, outcome.detail, len(outcome.sessions)) == ("ok", None, 1)
    return count


@pytest.mark.parametrize(
    "shape",
    [
        *(claude_rewinds_past_a_cut, claude_tasks, claude_replaced_replies, claude_cleared_results),
        *(claude_fork_with_tails, codex_rollbacks, copilot_round, copilot_rewinds, gemini_retries, gemini_truncations),
        *(calls_retried_in_a_chain, calls_compacted_in_a_chain),
    ],
)
def test_work_grows_in_step_with_the_log(shape):
    # The first reading imports its reader.
    session_of(records_of(shape, 5))
    assert lines_run(records_of(shape, 400)) < 12 * lines_run(records_of(shape, 40))


def test_a_task_list_with_no_end_shows_its_newest_tasks():
    log = ClaudeLog()
    for number in range(1, 204):
        log.tool("TaskCreate", {"subject": f"Task {number}"}, f"Task #{number} created")
    assert session_of(log.records).events[-2].tasks.splitlines() == [f"Task {number}" for number in range(4, 204)]
