"""Chains, artificial cuts, held-out sessions and workers."""

import shutil
import sys

import polars as pl
import pytest

import holdover
from holdover.experiments.resummarise.summary import count_invented
from logs import CHOICE, REJECTION, RULE, ClaudeLog, write_fleet


def summaries(name):
    store = holdover.open()
    rounds = pl.concat(store.table(table).select("round_id", "round") for table in ("rounds", "cuts"))
    return store.table("summaries").filter(summariser=name).join(rounds, on="round_id").sort("round").collect()


def three_rounds(name):
    log = ClaudeLog(name).assistant(CHOICE).compact(CHOICE)
    return log.assistant(REJECTION).compact(f"{CHOICE}\n{REJECTION}").user(RULE).compact(f"{CHOICE}\n{REJECTION}")


@pytest.mark.parametrize("at_once", [1, 1 << 20])
def test_a_chain_feeds_each_summary_to_the_next_round_and_resumes_after_a_failure(at_once, home, monkeypatch):
    monkeypatch.setattr(sys.modules["holdover.experiments.resummarise.spans"], "CHARS_AT_ONCE", at_once)
    store, given = holdover.run(three_rounds("one").write(home / "logs")), []

    def numbered(text):
        given.append(text)
        return "" if len(given) == 2 else f"Mine {len(given)}."

    counts = store.resummarise("mine", numbered, chain=True)
    assert counts["failures"] == {"the summary is empty": 1, "an earlier summary of its chain failed": 1}
    store.resummarise("mine", numbered, chain=True)
    assert summaries("mine")["text"].to_list() == ["Mine 1.", "Mine 3.", "Mine 4."]
    assert given[2] == f"[summary of the earlier conversation]\nMine 1.\n\n[assistant]\n{REJECTION}"
    assert given[3].startswith("[summary of the earlier conversation]\nMine 3.")


def test_only_a_chain_shows_what_is_lost_over_rounds(home):
    store = holdover.run([three_rounds(f"s{number}").write(home / "logs") for number in range(10)])
    store.resummarise("forgetful", lambda text: text.splitlines()[-1], chain=True)
    answer = store.compare("original", "forgetful")
    assert [check["name"] for check in answer["checks"] if not check["passed"]] == ["in_order_later"]
    ages = {one["name"]: [round(age["in_order"], 1) for age in one["by_age"]] for one in answer["ranking"]}
    assert ages == {"original": [0.7, 1, 1], "forgetful": [1, 0, 0]}
    assert store.resummarise("some", str.strip, chain=True, sample=4)["scored"] == 4
    assert summaries("some")["round"].to_list() == [1, 1, 2, 3]


def uncompacted(name, steps=3):
    """Each step has a decision and an edit, in a little over 100 tokens. The last step reads the first file again."""
    log = ClaudeLog(name)
    for part in ("fares", "berths", "crews", "tides")[:steps]:
        log.assistant(f"We decided to keep the {part} in one table because it is simpler.")
        log.tool("Edit", {"file_path": f"/srv/ferry/{part}.py"}, "Changed. " * 45)
    return log.tool("Read", {"file_path": "/srv/ferry/fares.py"}).assistant("That is all.")


def test_artificial_cuts_are_scored_outlive_the_logs_stay_out_of_rates_and_are_erased(home, cli):
    write_fleet(home / "logs", 1)
    logs = [uncompacted(f"s{number}") for number in range(10)]
    store = holdover.run([home / "logs", *(log.write(home / "logs") for log in logs)])
    rates = store.rates()
    assert store.resummarise("all", str.strip, cut_every=100, dry_run=True)["calls"] == 30
    assert store.table("cuts").collect().is_empty()
    store.resummarise("all", str.strip, cut_every=100)
    first = summaries("all")["text"][0]
    assert ("fares.py" in first, "Changed." in first, "berths" in first) == (True, True, False)

    shutil.rmtree("logs")
    store.resummarise("prose", lambda text: text.splitlines()[1], cut_every=100)
    answer = store.compare("all", "prose")
    checks = {check["name"]: (check["first"], check["second"]) for check in answer["checks"]}
    assert (answer["verdict"], answer["overall"]["statements_first"], answer["overall"]["quoted_second"]) == (
        "worse",
        30,
        1,
    )
    assert (checks["details_file_edited"], checks["details_needed"]) == ((1, 0), (1, 0))
    for example in answer["ranking"][-1]["losses"][0]["examples"]:
        assert example["text"] in cli("show", example["address"]).out
    assert store.rates().equals(rates)
    assert "two candidates" in cli("compare", "--paired", "original", "all", code=2).err

    cli("erase", logs[0].session_id)
    assert (store.table("cuts").collect().height, store.table("summaries").collect().height) == (27, 54)


def test_a_session_that_grows_keeps_its_cuts_and_their_exports_come_back(home):
    store = holdover.run(uncompacted("one", 2).write(home / "logs"))
    store.resummarise("mine", export="spans.jsonl", cut_every=100)
    spans = pl.read_ndjson("spans.jsonl")
    spans.with_columns(summary=pl.lit(CHOICE)).write_ndjson("made.jsonl")
    uncompacted("one", 2).assistant("More. " * 80).user("Thanks.").write(home / "logs")
    holdover.run("logs")
    assert store.resummarise("mine", source="made.jsonl")["scored"] == 2
    store.resummarise("other", str.strip, cut_every=100)
    assert summaries("other")["round_id"].to_list()[:2] == spans["round_id"].to_list()
    assert summaries("other").height == 3


def test_held_out_sessions_are_those_that_an_earlier_trial_did_not_see(home):
    store = holdover.run([three_rounds(f"s{number}").write(home / "logs") for number in range(3)])
    store.resummarise("first", str.strip, sample=1)
    assert store.resummarise("second", str.strip, held_out="first")["scored"] == 6
    assert summaries("first")["store_id"][0] not in summaries("second")["store_id"]


def test_workers_give_what_one_process_does(home):
    store = holdover.run([three_rounds(f"s{number}").write(home / "logs") for number in range(2)])
    for name, workers in (("here", None), ("there", 1)):
        store.resummarise(name, "cat", chain=True, workers=workers)
    here, there = (summaries(name).sort("round_id").drop("summariser", "made") for name in ("here", "there"))
    assert here.height == 6
    assert here.equals(there)


@pytest.mark.parametrize(
    ("summary", "invented"),
    [
        ("Raised it to 1500 ms in app/Fares.py at 9f86d08, see https://ferry.example/docs.", 0),
        ("1. There are 3 parts.", 0),
        ("It was 150 ms, and 150 again.", 1),
        ("Edited src/tides.py at 77aa1bc.", 2),
        (None, None),
    ],
)
def test_a_number_path_or_id_that_the_input_lacks_is_invented(summary, invented):
    given = "limit=1,500 in /srv/app/Fares.py; commit 9f86d081884c; https://ferry.example/docs"
    assert count_invented([given], [summary]) == [[invented]]


def test_carry_over_is_added_to_the_original_and_measured_like_any_summariser(home, cli):
    write_fleet(home / "logs", 12)
    store = holdover.run("logs")
    cli("resummarise", "carried", "--carry-over", 800)
    original, added = summaries("carried")["text"][0].split("\n\n", 1)
    assert (original.endswith(CHOICE), RULE in added, len(added) <= 800) == (True, True, True)
    assert store.compare("original", "carried")["verdict"] == "better"
    assert "--replace" in cli("resummarise", "carried", "--carry-over", 900, code=2).err
