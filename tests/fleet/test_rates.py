import csv
import io
import json

import polars as pl
import pytest

import holdover
from holdover.commands import invoke
from holdover.settings import EXTRACTORS
from holdover.store.tables import Tables
from logs import ClaudeLog

ROPE = "We decided on rope for the mooring lines."
PIER = "The ferry leaves the north pier because the tide is low."
BOTH = "I chose diesel pumps because batteries corrode quickly."


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """Scored: 3 decisions, of which 2 are quoted, and 3 reasons, of which 1 is."""
    folder = tmp_path_factory.mktemp("rates")
    first = ClaudeLog("first", version="1.0.0", start="2026-03-02").assistant(f"{ROPE} {PIER}").compact(ROPE)
    first.assistant(BOTH).compact(BOTH).write(folder / "logs")
    second = ClaudeLog("second", version="=1+1\x1b[2J", start="2026-03-05").assistant(f"{ROPE}\n{PIER}").compact()
    second.assistant(BOTH).boundary().write(folder / "logs")
    return holdover.run(folder / "logs", folder / "store", extractor="cues", tags={"team": "harbour"})


def rates(store, capsys, *arguments):
    assert invoke(["rates", "--store", store.path, *arguments]) == 0
    return capsys.readouterr().out


def test_rates_count_scored_rounds_only_and_a_statement_in_each_of_its_classes(store):
    found = store.rates().select("class", "sessions", "statements", "quoted", "thin").rows()
    assert found == [("decision", 2, 3, pytest.approx(2 / 3), True), ("reason", 2, 3, pytest.approx(1 / 3), True)]


def test_a_statement_counts_once_where_classes_are_not_asked_for(store):
    assert store.rates("round").select("round", "statements", "quoted").rows() == [(1, 4, 0.25), (2, 1, 1.0)]


def test_rates_by_age_follow_statements_into_the_next_summary(store):
    assert store.rates("age").select("age", "statements", "quoted").rows() == [(0, 5, 0.4), (1, 2, 0.0)]


def test_the_cue_ratio_pairs_nothing(store):
    assert store.rates()["cue_ratio"].to_list() == pytest.approx([2 / 3, 1 / 3])


def test_the_gap_is_decisions_minus_reasons(store):
    assert store.gap()["quoted"].item() == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("period", "statements"),
    [({"until": "2026-03-02"}, [3]), ({"since": "2026-03-03"}, [2]), ({"since": "2026-03-06"}, [])],
)
def test_a_period_includes_its_first_and_last_day(store, period, statements):
    assert store.rates("team", **period)["statements"].to_list() == statements


def test_json_has_the_groups_and_says_how_many_rounds_are_unknown(store, capsys):
    found = json.loads(rates(store, capsys, "--by", "day,speaker", "--json"))
    assert [(row["day"], row["speaker"], row["statements"]) for row in found["rates"]] == [
        ("2026-03-02", "assistant", 3),
        ("2026-03-05", "assistant", 2),
    ]
    assert (found["rounds"]["scored"], found["rounds"]["unknown"]) == (3, {"summary_missing": 1})


def test_log_text_stays_text_in_csv_and_on_the_terminal(store, capsys):
    rows = list(csv.DictReader(io.StringIO(rates(store, capsys, "--by", "harness_version", "--csv"))))
    assert [row["harness_version"] for row in rows] == ["1.0.0", "'=1+1\\x1b[2J"]
    assert "=1+1\\x1b[2J" in rates(store, capsys, "--by", "harness_version")


@pytest.mark.parametrize(("arguments", "said"), [(["--by", "colour"], "harness_version"), (["--since", "May"], "7d")])
def test_a_wrong_group_or_date_is_exit_2_with_the_choices(store, capsys, arguments, said):
    assert invoke(["rates", "--store", store.path, *arguments]) == 2
    assert said in capsys.readouterr().err


def test_with_no_judge_the_level_is_a_wide_likely_range_with_a_way_to_narrow_it(store, capsys):
    row = json.loads(rates(store, capsys, "--json"))["rates"][1]
    assert (row["audited"], row["labels"]) == (None, None)
    assert row["likely_low"] <= max(0, row["conveyed"] - 0.2)
    assert row["likely_high"] >= row["conveyed"] + 0.2
    assert "holdover calibrate" in rates(store, capsys)


def test_a_wording_that_a_session_repeats_counts_once_but_not_with_cues(home):
    ClaudeLog().assistant(f"{ROPE} {ROPE}").compact(ROPE).assistant(ROPE.upper()).compact().write(home / "logs")
    counts = [holdover.run("logs", name, extractor=name).rates("age").row(0, named=True) for name in EXTRACTORS]
    assert [(row["statements"], row["quoted"]) for row in counts] == [(1, 1), (3, pytest.approx(2 / 3))]


def test_statements_are_grouped_by_where_they_stood_and_how_often_they_were_said(store):
    assert store.rates("position").select("position", "statements").rows() == [(0, 3), (0.25, 2)]
    assert store.rates("redundancy,shown").select("redundancy", "shown", "statements").rows() == [(0, None, 5)]


def test_assisted_rounds_count_only_where_they_are_told_apart(store, monkeypatch, capsys):
    scan = Tables.scan

    def second_rounds_assisted(tables, name):
        found = scan(tables, name)
        return found.with_columns(assisted=pl.col("round") == 2) if name == "rounds" else found

    monkeypatch.setattr(Tables, "scan", second_rounds_assisted)
    assert store.rates("round")["round"].to_list() == [1]
    assert store.rates("assisted").select("assisted", "statements").rows() == [(False, 4), (True, 1)]
    assert "had a hand in 1 round" in rates(store, capsys)


def test_where_every_round_is_assisted_it_says_how_to_see_their_rates(store, monkeypatch, capsys):
    scan = Tables.scan
    monkeypatch.setattr(Tables, "scan", lambda tables, name: scan(tables, name).with_columns(assisted=True))
    shown = rates(store, capsys)
    assert "holdover rates --by class,assisted" in shown
    assert "No statement" not in shown


def test_a_tag_may_have_the_name_of_an_answers_column(home):
    ClaudeLog().assistant(ROPE).compact(ROPE).write(home / "logs")
    found = holdover.run("logs", tags={"labels": "a", "weight": "b"}).rates("labels,weight")
    assert found.select("tag:labels", "weight", "quoted").rows() == [("a", "b", 1)]


def test_statements_that_the_summariser_was_never_shown_are_told_of(store, monkeypatch, capsys):
    assert "never shown" not in rates(store, capsys)
    scan = Tables.scan

    def only_ends_shown(tables, name):
        found = scan(tables, name)
        return found.with_columns(shown=pl.col("position") > 0) if name == "statements" else found

    monkeypatch.setattr(Tables, "scan", only_ends_shown)
    assert "never shown 3 of these statements" in rates(store, capsys)
