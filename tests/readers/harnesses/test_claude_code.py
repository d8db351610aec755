import json
import random

import pytest

import holdover
from holdover.readers import read_log
from holdover.readers.harnesses.claude_code.thread import Thread
from logs import ClaudeLog, ferry


def read(log, home):
    [session] = read_log(str(log.write(home))).sessions
    return session


def cuts(log, home):
    return {event.text: event.cut_round for event in read(log, home).events if event.kind == "text"}


def test_a_kept_tail_belongs_to_the_round_that_cuts_it(home):
    log = ClaudeLog().user("a").assistant("b")
    log.compact(keep=[log.last]).user("c").compact().user("d")
    assert cuts(log, home) == {"a": 1, "b": 2, "c": 2, "d": None}


def test_a_tail_may_be_given_by_its_two_ends(home):
    log = ClaudeLog().user("a").assistant("b")
    head = log.last
    log.user("c").boundary(preservedSegment={"headUuid": head, "tailUuid": log.last}).summary("s")
    assert cuts(log, home) == {"a": 1, "b": None, "c": None}


def test_a_rewound_branch_belongs_to_no_span(home):
    log = ClaudeLog().user("a").assistant("b")
    fork = log.last
    log.user("wrong").assistant("wrong too").user("c", parentUuid=fork).assistant("d").compact()
    assert cuts(log, home) == {"a": 1, "b": 1, "wrong": None, "wrong too": None, "c": 1, "d": 1}


def test_history_that_is_written_again_counts_once_at_its_first_line(home):
    log = ClaudeLog().user("a").assistant("b").compact()
    log.records += log.records
    session = read(log, home)
    assert (len(session.rounds), [event.line for event in session.events]) == (1, [1, 2, 4])


def test_history_written_again_under_new_uuids_counts_once(home):
    log = ClaudeLog().user("a").assistant("b").compact()
    renamed = log.text()
    for record in log.records:
        renamed = renamed.replace(record["uuid"], f"copy-{record['uuid']}")
    log.records += map(json.loads, renamed.splitlines())
    session = read(log, home)
    assert (len(session.rounds), len(session.events)) == (1, 3)


def test_what_the_harness_wrote_is_not_the_users(home):
    log = ClaudeLog().user("<ide_selection>x</ide_selection>a").user("meta", isMeta=True)
    log.user("<system-reminder>y</system-reminder>").assistant("side", isSidechain=True)
    log.add("attachment", attachment={"type": "queued_command", "prompt": "typed meanwhile"}).compact()
    assert cuts(log, home) == {"a": 1, "side": None, "typed meanwhile": 1}


def test_an_old_log_with_no_boundary_has_its_round(home):
    assert cuts(ClaudeLog().user("a").summary("s").user("b"), home) == {"a": 1, "b": None}


def test_rounds_that_cannot_be_measured_say_why(home):
    logs = {
        "summary_missing": ClaudeLog("a").user("a").boundary(),
        "earlier_history_missing": ferry("b").fork("c").user("more"),
        "span_unclear": ClaudeLog("d").user("a").boundary(messagesSummarized=1).summary("s"),
    }
    for reason, log in logs.items():
        assert holdover.forgotten(log.write(home))["notes"] == [reason]


def test_a_subagents_log_is_a_session_of_its_own_and_the_summarisers_is_none(home):
    for agent in ("a1", "acompact-2"):
        log = ferry()
        log.records = [record | {"isSidechain": True, "agentId": agent} for record in log.records]
        log.write(home / "logs" / f"agent-{agent}.jsonl")
    assert holdover.run(home / "logs").sessions.collect()["session_id"].to_list() == [f"{log.session_id}:agent-a1"]


def test_the_summarys_fixed_wrapper_is_not_summary(home):
    log = ClaudeLog().user("a").compact("Body.\n\nPlease continue the conversation from where we left it off.")
    assert read(log, home).events[-1].text == "Summary:\nBody."


def test_the_short_way_for_plain_steps_reads_the_same(home, monkeypatch):
    log = ferry().user("a").assistant([{"type": "thinking", "thinking": "hm"}]).assistant(" ").tool("ls", {"path": "é"})
    log.add("progress").assistant("failed", isApiErrorMessage=True).assistant("b")
    copy = log.text()
    for record in log.records[3:]:
        copy = copy.replace(record["uuid"], f"copy-{record['uuid']}")
    log.records += map(json.loads, copy.splitlines())
    quick = read(log, home)
    monkeypatch.setattr(Thread, "add_step", lambda *arguments: False)
    assert read(log, home) == quick
    assert [event.text for event in quick.events].count("b") == 1


@pytest.mark.parametrize("seed", range(20))
def test_the_short_way_reads_branches_and_their_copies_the_same(seed, home, monkeypatch):
    log, dice = ClaudeLog().user("a"), random.Random(seed)
    for step in range(60):
        if dice.random() < 0.3:
            log.last = dice.choice(log.records[-6:])["uuid"]
        if (kind := dice.choices(["tool", "reply", "prompt", "link", "cut"], [8, 4, 4, 3, 1])[0]) == "tool":
            log.tool("ls", {"path": str(step)})
        elif kind == "link":
            log.add("progress")
        else:
            {"reply": log.assistant, "prompt": log.user, "cut": log.compact}[kind](f"{kind} {step}")
    copied = log.records[dice.randrange(1, 30) :]
    copy = "".join(json.dumps(record) + "\n" for record in copied)
    for record in copied:
        copy = copy.replace(record["uuid"], f"copy-{record['uuid']}")
    log.records += map(json.loads, copy.splitlines())
    quick = read(log.user("z"), home)
    monkeypatch.setattr(Thread, "add_step", lambda *arguments: False)
    assert read(log, home) == quick
    targets = [event.target for event in quick.events if event.kind == "tool_call"]
    assert len(targets) == len(set(targets)) > 0


def test_a_rewind_to_before_the_last_cut_leaves_behind_all_that_came_since(home):
    log = ClaudeLog().user("a").assistant("b")
    fork = log.last
    log.user("c").assistant("d").compact().user("e").assistant("f").user("g", parentUuid=fork).compact()
    assert cuts(log, home) == {"a": 1, "b": 1, "c": 1, "d": 1, "e": None, "f": None, "g": 2}


def test_a_new_root_after_a_cut_is_no_rewind(home):
    log = ClaudeLog().user("a").compact().user("b").assistant("c").add("progress", parentUuid=None).user("d").compact()
    assert cuts(log, home) == {"a": 1, "b": 2, "c": 2, "d": 2}
