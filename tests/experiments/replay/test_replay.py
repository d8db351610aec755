import hashlib
from random import Random

import pytest

import holdover
from holdover.experiments.replay.replies import ERROR_RATE, compare_replies
from logs import REJECTION, RULE, ClaudeLog, ferry

TURN = "The kiosk search is slow. Should we add Redis?"
OPTIONS = ["DECISION: add Redis", "DECISION: do not add Redis"]


@pytest.fixture
def replay(home, cli, server):
    path = ferry().user(TURN).assistant("Adding it now.").write(home)
    endpoint = ("--endpoint", server.url, "--model", "scripted")
    return lambda *flags, code=0: cli("session", "replay", path, *endpoint, "--json", *flags, code=code)


def verdicts(done):
    return {row["text"]: row["verdict"] for row in done.json["replays"]}


def test_a_planted_casualty_is_found_and_a_harmless_item_cleared(replay, server):
    server.answer = lambda request: f"Reply number {len(server.requests)}.\n{OPTIONS[REJECTION in request.text]}"
    done = replay()
    assert verdicts(done) == {REJECTION: "casualty", RULE: "no_effect"}
    assert len(server.requests) == done.json["plan"]["calls"] == 30
    assert all(
        r.text.endswith(TURN) and "Adding it now" not in r.text and "tools" not in r.body for r in server.requests
    )
    stored = holdover.open().table("replays").filter(verdict="casualty").collect()
    assert [reply.split("\n")[1] for reply in stored["restored"].item()] == [OPTIONS[1]] * 5


def test_a_model_that_reacts_to_anything_restored_is_inconclusive(replay, server):
    server.answer = lambda request: OPTIONS["said earlier" in request.text]
    assert set(verdicts(replay()).values()) == {"inconclusive"}


def test_a_model_that_only_repeats_the_item_has_changed_nothing(replay, server):
    server.answer = lambda request: f"{REJECTION * (REJECTION in request.text)} I will add an index."
    assert verdicts(replay())[REJECTION] == "no_effect"


def test_a_model_without_randomness_still_gets_different_prompts(replay, server):
    server.answer = lambda request: hashlib.sha1(str(request.body).encode()).hexdigest()
    assert set(verdicts(replay()).values()) == {"inconclusive"}


def test_a_tool_that_the_model_asks_for_is_evidence_and_is_not_run(replay, server, home):
    asked = {"function": {"name": "bash", "arguments": "touch ran"}}
    server.answer = lambda request: (
        200,
        {},
        {"choices": [{"finish_reason": "tool_calls", "message": {"tool_calls": [asked]}}]},
    )
    assert "touch ran" in replay().json["replays"][0]["restored"][0]
    assert not (home / "ran").exists()


def test_the_budget_holds_and_a_dry_run_calls_nothing(replay, server, home):
    assert replay("--dry-run").json["plan"]["calls"] == 30
    assert (server.requests, (home / "data").exists()) == ([], False)
    assert "budget" in replay("--budget", 20).json["notes"][0]
    assert len(server.requests) == 15
    replay("--budget", 14, code=2)


def test_failed_calls_are_inconclusive(replay, server):
    server.answer = lambda request: (400, {}, {"error": {"message": "too long"}})
    assert set(verdicts(replay()).values()) == {"inconclusive"}


def test_a_model_that_answers_at_random_stays_within_the_error_rate():
    random, trials = Random(7), 300
    found = [compare_replies(*(random.choices(OPTIONS, k=5) for _ in range(3)), [RULE]).verdict for _ in range(trials)]
    assert found.count("casualty") <= ERROR_RATE * trials


def test_a_second_replay_adds_to_the_first(replay, server):
    server.answer = lambda request: OPTIONS[0]
    replay("--suspects", 1)
    replay("--suspects", 1)
    assert holdover.open().table("replays").collect().height == 2


def test_a_secret_is_not_sent_even_where_its_output_is_cut_short(home, cli, server):
    output = f"{'x ' * 980}postgres://app:Made0Up1Made0Up1Made0Up1Made0Up1@db.example/app"
    path = ferry().tool("Bash", {"command": "env"}, output).user(TURN).write(home)
    server.answer = lambda request: OPTIONS[0]
    cli("session", "replay", path, "--endpoint", server.url, "--model", "m", "--suspects", 1)
    assert all("x x x" in request.text and "Made0" not in request.text for request in server.requests)


def test_suspects_beyond_the_first_few_pairs_are_found_in_the_same_order(replay, server, monkeypatch):
    server.answer = lambda request: OPTIONS[0]
    whole = list(verdicts(replay()))
    monkeypatch.setattr("holdover.experiments.replay.pairs._FIRST_PAIRS", 1)
    monkeypatch.setattr("holdover.experiments.replay.pairs._PAIRS_AT_ONCE", 1)
    assert list(verdicts(replay())) == whole == [REJECTION, RULE]


@pytest.mark.parametrize(
    "log",
    [ClaudeLog().user(RULE), ClaudeLog().user("Hello.").compact().user(TURN), ClaudeLog().user(RULE).compact()],
    ids=["never compacted", "no statement", "no later turn"],
)
def test_a_session_with_nothing_to_replay_says_so(log, home, cli):
    answer = cli("session", "replay", log.write(home), "--command", "cat", "--json").json
    assert answer["replays"] == []
    assert "nothing to replay" in answer["notes"][0]
