import gzip
import json
import os

import pytest

import holdover
from call_logs import Agent, asked, chosen, records, user
from holdover.session import framed
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry


def texts(answer, key="forgotten"):
    return [item["text"] for item in answer[key]]


def test_the_answer_has_the_published_keys_and_totals_that_add_up(home, cli):
    answer = cli("session", "forgotten", ferry().write(home), "--json", "--order", "newest").json
    assert {"receipt", "headline", "compactions", "rounds", "returned", "truncated", "notes"} <= answer.keys()
    assert texts(answer) == [REJECTION, RULE]
    assert (answer["dropped_total"], answer["survived_in_summary"], answer["forgotten_total"]) == (3, 1, 2)
    assert answer["forgotten"][0]["followed_by"] == [{"what": "Bash pytest -q tests/search", "sequence": 6}]
    assert {"quoted", "conveyed"} <= set(answer["headline"].split())


def test_class_and_limit_narrow_the_list_but_limit_never_the_totals(home):
    log = ClaudeLog()
    for number in range(250):
        log.assistant(f"I decided to give gate number {number} its own printer.")
    path = log.user(RULE).compact().write(home)
    answer = holdover.forgotten(path, limit=999)
    assert (answer["returned"], answer["truncated"], answer["forgotten_total"]) == (200, True, 251)
    assert texts(holdover.forgotten(path, classes="constraint")) == [RULE]


def test_a_paraphrase_is_listed_last_and_dropped_by_survival_conveyed(home):
    said = "I decided to keep the ferry timetable in one SQLite table with a covering index on departure time."
    summary = (
        "Storage, settled after some talk with the user: ferry timetable kept in one SQLite table, "
        "covering index on departure time, see schema.sql for all of its other columns and types."
    )
    path = ClaudeLog().assistant(REJECTION).assistant(said).compact(summary).write(home)
    assert texts(holdover.forgotten(path)) == [REJECTION, said]
    assert texts(holdover.forgotten(path, survival="conveyed")) == [REJECTION]


def test_what_survived_one_summary_and_not_the_next_has_faded(home):
    answer = holdover.forgotten(ferry().user("more").compact(TAIL).write(home))
    assert [(item["text"], item["faded_in_round"]) for item in answer["faded"]] == [(CHOICE, 2)]
    assert CHOICE not in texts(answer)


@pytest.mark.parametrize(
    ("log", "round_", "note"),
    [
        (ClaudeLog().assistant(CHOICE), None, "no_compactions_in_this_session"),
        (ClaudeLog().assistant("Hello.").compact(), None, "nothing_decision_shaped_was_dropped"),
        (ClaudeLog().assistant(CHOICE).compact(CHOICE), None, "every_dropped_decision_survived_in_a_summary"),
        (ferry(), 2, "requested_round_does_not_exist"),
    ],
)
def test_an_empty_answer_has_its_note(log, round_, note, home):
    answer = holdover.forgotten(log.write(home), round=round_)
    assert (answer["forgotten"], answer["notes"]) == ([], [note])


def test_the_headline_does_not_take_text_that_it_cannot_judge_for_no_loss(home):
    unread = ClaudeLog("unread").assistant("我们决定按港口拆分订单，因为每个港口都要离线售票。").compact()
    assert holdover.forgotten(unread.write(home))["headline"].endswith("not English, so what it held is unknown.")
    assert "unknown" not in holdover.forgotten(ferry().write(home))["headline"]


def test_a_session_is_found_by_a_prefix_and_an_ambiguous_one_lists_the_choices(home, cli):
    for name in ("abc1", "abc2"):
        log = ferry(name)
        log.records = [record | {"sessionId": f"{name}-0000"} for record in log.records]
        log.write(home / f".claude/projects/p/{name}-0000.jsonl")
    assert cli("session", "forgotten", "abc2", "--json").json["receipt"]["session_id"] == "abc2-0000"
    error = cli("session", "forgotten", "abc", code=2).err
    assert "abc1-0000" in error
    assert "abc2-0000" in error
    assert "constraint" in cli("session", "forgotten", "abc2", "--class", "whim", code=2).err


@pytest.mark.parametrize(("suffix", "pack"), [("jsonl", bytes), ("jsonl.gz", gzip.compress)])
def test_an_id_finds_its_log_beside_the_folder_of_its_subagents(home, cli, suffix, pack):
    log = ferry()
    (home / f"{log.session_id}.{suffix}").write_bytes(pack(log.text().encode()))
    for name in (log.session_id, "other"):
        (home / name).mkdir()
        (home / f"{name}.csv").write_text("no,log")
    assert cli("session", "forgotten", log.session_id, "--json").json["receipt"]["session_id"] == log.session_id
    assert "is a folder" in cli("session", "forgotten", "other", code=2).err


def test_a_pipe_is_refused_by_name_and_stops_no_run(home, cli):
    os.mkfifo(home / "pipe.jsonl")
    assert "pipe.jsonl: a pipe" in cli("session", "forgotten", "pipe.jsonl", code=2).err
    done = cli("run", "pipe.jsonl", ferry().write(home), "--json")
    assert "pipe.jsonl: a pipe" in done.err
    assert done.json["rates"]


def test_last_prefers_this_project_and_says_which_it_took(home, cli, monkeypatch):
    here, elsewhere = ferry("here", cwd=str(home / "work")), ferry("elsewhere")
    os.utime(here.write(home / ".claude/projects/a"), (1, 1))
    elsewhere.write(home / ".claude/projects/b")
    done = cli("session", "forgotten", "--last", "--json")
    assert (done.json["receipt"]["session_id"], "anywhere" in done.err) == (elsewhere.session_id, True)
    (home / "work").mkdir()
    monkeypatch.chdir(home / "work")
    done = cli("session", "forgotten", "--last", "--json")
    assert (done.json["receipt"]["session_id"], "this project" in done.err) == (here.session_id, True)


@pytest.mark.parametrize("command", ["forgotten", "handoff"])
def test_a_log_cannot_drive_the_terminal(command, home, cli):
    path = ClaudeLog().assistant("I decided to print \x1b]0;owned\x07 in the title bar.").compact().write(home)
    printed = cli("session", command, path).out
    assert "owned" in printed
    assert "\x1b" not in printed


def test_the_text_lists_only_what_both_measures_find_lost_and_counts_the_rest(home, cli):
    said = "I decided to keep the ferry timetable in one SQLite table with a covering index on departure time."
    summary = (
        "Storage, settled after some talk with the user: ferry timetable kept in one SQLite table, "
        "covering index on departure time, see schema.sql for all of its other columns and types. The kiosk is slow."
    )
    path = ClaudeLog().assistant(REJECTION).assistant(said).compact(summary).write(home)
    printed = cli("session", "forgotten", path).out
    assert f"“{REJECTION}”\n    closest in the summary: “The kiosk is slow.”" in printed
    assert said not in printed
    assert "1 statement that the summary probably has in other words" in printed


def test_current_is_last_and_a_class_may_have_any_case(home, cli):
    ferry(cwd=str(home)).write(home / ".claude/projects/p")
    assert texts(cli("session", "forgotten", "--current", "--class", "Constraint", "--json").json) == [RULE]


def test_lost_details_stand_apart_from_the_totals_and_read_back(home, cli):
    path = ferry().write(home)
    answer = cli("session", "forgotten", path, "--json").json
    assert {row["kind"]: row["text"] for row in answer["details"]} == {
        "file_edited": "/srv/ferry/index.py",
        "command": "pytest -q tests/search",
    }
    assert (answer["details_total"], answer["dropped_total"]) == (2, 3)
    for row in answer["details"]:
        assert row["text"] in cli("show", row["short_address"]).out
    printed = cli("session", "forgotten", path, "--kind", "COMMAND").out
    assert ("pytest -q" in printed, "index.py" in printed, RULE in printed) == (True, False, False)
    assert "file_read" in cli("session", "forgotten", path, "--kind", "whim", code=2).err


def test_after_a_rewind_past_the_cut_nothing_is_listed_as_forgotten(home, cli):
    log = ClaudeLog().user(RULE).assistant(REJECTION)
    before = log.last
    log.user("More.").assistant("Here.").compact().user("Go on.").assistant("Going on.")
    log.user("Start again.", parentUuid=before).assistant("Yes.")
    answer = holdover.forgotten(path := log.write(home))
    assert (answer["shortlist"], answer["in_context_total"]) == ([], 2)
    assert "in context again" in cli("show", answer["forgotten"][0]["address"]).out
    assert "2 of them in context again" in cli("session", "manifest", path).out


def test_statements_that_the_summariser_was_never_shown_are_counted_where_its_call_is_logged(home, cli):
    summary, agent = "The work so far settled several matters of the ferry service.", Agent()
    agent.talk("fares", "seats", "decks", "cabins")
    agent.call([user(f"Summarise: {asked('seats')} {chosen('seats')} {asked('decks')} {chosen('decks')}")], summary)
    calls = agent.compact(summary, 2, logged=False).talk("meals").calls
    (home / "calls.jsonl").write_text("\n".join(map(json.dumps, records(calls))))
    answer = holdover.forgotten("calls.jsonl")
    assert (answer["dropped_total"], answer["never_shown_total"]) == (3, 1)
    assert "never shown 1 of the 3 dropped statements" in cli("session", "forgotten", "calls.jsonl").out
    assert holdover.forgotten(ferry().write(home))["never_shown_total"] is None


@pytest.mark.parametrize("at_once", [1, 5000])
def test_a_reply_gives_a_secret_away_however_many_events_are_searched_at_once(at_once, home, monkeypatch):
    monkeypatch.setattr(framed, "_EVENTS_AT_ONCE", at_once)
    log = ClaudeLog().assistant("What is the database password?").user("tr0ub4dor77")
    path = log.assistant("I decided to put tr0ub4dor77 on the blue label.").compact().write(home)
    assert "I decided to put [secret] on the blue label." in texts(holdover.forgotten(path, redact=True))
