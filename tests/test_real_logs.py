"""Floors and checks on the public logs. These tests are skipped where those logs are absent."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import holdover
from holdover.fleet.rates import coverage


def tool(shared, name, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = [sys.executable, shared / "tools" / name, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"PATH": path})
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_corpus(shared):
    with pytest.warns(UserWarning):
        store = holdover.run(shared / "corpus")
    rounds = store.rounds.collect()
    assert set(rounds.filter(status="scored")["harness"]) >= {"claude-code", "pi", "copilot", "opencode"}
    assert coverage(rounds).scored >= 98
    assert "failed" not in store.sources.collect()["status"]

    lines = tool(shared, "score_labels.py", store.path).splitlines()
    figures = {name: json.loads(found) for name, found in (line.split(maxsplit=1) for line in lines)}
    for name, floor in {"any": 0.69, "reason": 0.62, "decision": 0.56, "rejected": 0.43}.items():
        assert figures[name]["f1"] >= floor
    assert figures["any"]["auc"] >= 0.86
    assert figures["any"]["estimated"] == pytest.approx(figures["any"]["labelled"], abs=0.05)

    for name, command, verdict in (("cut", "head -c 1500", "worse"), ("cat", "cat", "better")):
        store.resummarise(name, command, sample=30)
        assert store.compare("original", name)["verdict"] == verdict


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_lsh_and_all_pairs_agree_on_every_statement(shared):
    def quoted(store):
        return sorted(store.fates.select("item_id", "age", "quoted", "p_conveyed").collect().rows())

    assert quoted(holdover.run(shared / "corpus/claude-code")) == quoted(holdover.run(rescore=True, candidates="exact"))


def test_what_real_clients_kept(shared):
    tool(shared, "check_recorded.py", *shared.glob("recorded/*/"), *shared.glob("recorded-more/*/"))


@pytest.mark.parametrize("check", ["check_cases.py", "check_reported.py"])
def test_inputs_that_break_log_readers(check, shared):
    tool(shared, check)


def test_the_published_cue_ratios(shared):
    rates = holdover.run(shared / "cases/published-counts.jsonl", extractor="cues").rates()
    assert [(round(100 * ratio, 1), quoted) for ratio, quoted in rates["cue_ratio", "quoted"].rows()] == [
        (15.4, 0),
        (9.3, 0),
        (1.7, 0),
    ]
