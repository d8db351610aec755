import json

import polars as pl
import pytest

import holdover
from holdover.batch.sample.chores import KEEPS
from holdover.errors import UsageError
from holdover.fleet.details import detail_groups, detail_overview, detail_rates
from holdover.fleet.rates import select_rounds
from holdover.store.tables import Tables
from holdover.views.details import details_text
from logs import ClaudeLog
from planted import FOLDER, SCRIPT, claude_log


def overview(store, by=(), change=lambda rounds: rounds):
    tables = Tables(store.path)
    rounds = change(select_rounds(tables))
    return detail_overview(tables, rounds, detail_groups(by, rounds))


def test_the_demo_shows_its_planted_rates_above_their_floors_and_its_rework(demo_store):
    answer = overview(demo_store)
    floors = {floor.kind: floor.kept for floor in answer.chance_floor}
    assert [row["kind"] for row in answer.rates] == list(KEEPS)
    for row in answer.rates:
        assert floors[row["kind"]] < row["kept_low"] < row["kept"] < row["kept_high"]
        assert row["kept"] == pytest.approx(KEEPS[row["kind"]], abs=0.06)
    assert answer.rework[0]["measure"] == "rereads"
    assert answer.rework[0]["excess_low"] > 0


@pytest.mark.parametrize("by", ["model", "day,speaker", "position", "outcome,round", "store_id", "kind"])
def test_groups_part_the_details_without_losing_any(demo_store, by):
    answer = overview(demo_store, by)
    counted = demo_store.table("details").filter(pl.col("kept").is_not_null()).collect().height
    assert sum(row["details"] for row in answer.rates) == counted
    assert set(by.split(",")) <= set(details_text(answer).split())


def test_a_fork_counts_once_and_one_session_has_no_interval(home, cli):
    log = claude_log(SCRIPT)
    store = holdover.run([log.write(home), log.fork("copy", whole=True).write(home)], workers=1)
    rows = json.loads(cli("rates", "--store", store.path, "--of", "details", "--json").out)["rates"]
    figures = ("kind", "details", "kept", "kept_low", "needed", "needed_share", "needed_kept")
    assert [tuple(row[name] for name in figures) for row in rows if row["details"] == 2] == [
        ("file_edited", 2, 0.5, None, 1, 0.5, 1.0),
        ("command", 2, 0.5, None, 1, 0.5, 0.0),
        ("error", 2, 0.5, None, 1, 0.5, 0.0),
        ("task", 2, 0.5, None, 0, 0.0, None),
    ]


def test_a_kind_that_the_events_cannot_show_is_unknown_and_not_zero(home):
    log = ClaudeLog(cwd=FOLDER).assistant([{"type": "tool_use", "id": "c", "name": "Edit", "input": {"path": "a.py"}}])
    answer = overview(holdover.run(log.compact("a.py").write(home), workers=1))
    assert [(row["kind"], row["kept"], row["unknown_rounds"]) for row in answer.rates] == [
        ("file_edited", 1.0, 0),
        ("error", None, 1),
        ("task", None, 1),
    ]
    assert "error in 1 round, task in 1 round" in details_text(answer)


def test_no_rounds_and_groups_of_statements_are_told_plainly(demo_store):
    assert "No detail" in details_text(overview(demo_store, change=pl.DataFrame.clear))
    tables = Tables(demo_store.path)
    assert detail_rates(tables, select_rounds(tables).clear(), ["kind"]).is_empty()
    with pytest.raises(UsageError, match="details have no class"):
        overview(demo_store, "class")
