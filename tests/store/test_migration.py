"""The fixture was written by the first release, and must never be written again."""

import json
import os
import shutil
from pathlib import Path

import polars as pl
import pytest

import holdover
from holdover import schema
from holdover.batch.repair import repair_store
from holdover.store import parts
from holdover.store.draft import open_draft
from logs import CHOICE, REJECTION, ferry
from programs import TABLES, contents, count, globbed, rows

KEPT = (*TABLES, "summaries", "summary_fates", "replays")


@pytest.fixture
def store(home):
    shutil.unpack_archive(Path(__file__).parents[1] / "batch/format-1.tar.gz", home, filter="data")
    return home / "store"


def migrate(store):
    with open_draft(str(store), print):
        pass


def test_a_store_of_format_1_is_read_as_it_is(store, cli):
    before = contents(store)
    assert {name: count(name, store) for name in (*TABLES[:4], "summaries", "replays")} == {
        "sources": 1, "sessions": 1, "events": 11, "rounds": 1, "summaries": 1, "replays": 1,
    }  # fmt: skip
    opened = holdover.open(store)
    assert opened.statements.collect()["text"].to_list() == [CHOICE, REJECTION]
    assert opened.rates(())["quoted"].to_list() == [0.5]
    cli("show", opened.statements.collect()["address"][0], "--store", store)
    assert contents(store) == before


def test_the_first_writer_migrates_every_row_and_each_glob_has_todays_columns(store, home):
    before = rows(store, KEPT)
    migrate(store)
    assert rows(store, KEPT) == before
    assert json.loads((store / "holdover.json").read_text())["format"] == 2
    for name, table in schema.TABLES.items():
        assert (globbed(name, store).schema, globbed(name, store).height) == (table.schema, count(name, store))
    holdover.run(ferry("two").write(home), store)
    assert [count(name, store) for name in ("rounds", "summaries", "replays")] == [2, 1, 1]


def test_a_migration_that_is_killed_at_any_step_loses_and_doubles_nothing(store, home, monkeypatch):
    before, copies = rows(store, KEPT), []

    def copied_first(change):
        def step(*arguments):
            copies.append(shutil.copytree(store, home / f"killed {len(copies)}"))
            return change(*arguments)

        return step

    with monkeypatch.context() as patch:
        for name in ("replace", "remove", "link"):
            patch.setattr(os, name, copied_first(getattr(os, name)))
        migrate(store)
    in_commit = [copy for copy in copies if list(copy.glob("_commits/*.next.json"))]
    for copy in {*copies[::12], *in_commit}:
        assert sum(pl.read_parquet(path).height for path in copy.glob("events/*.parquet")) <= 11
        migrate(copy)
        assert rows(copy, KEPT) == before
        assert globbed("events", copy).height == 11


def test_a_column_that_a_later_version_adds_reaches_every_file(home, monkeypatch):
    holdover.run(ferry().write(home))
    later = schema.Table("rounds", "round", *schema.ROUNDS.columns, ("later", pl.Int64, ""))
    monkeypatch.setitem(schema.TABLES, "rounds", later)
    monkeypatch.setitem(parts.COLUMNS, "rounds", later.schema)
    migrate(home / "data/store")
    assert globbed("rounds")["later"].to_list() == [None]


@pytest.mark.parametrize("harm", ["missing", "older", "put back after the migration"])
def test_a_wrong_holdover_json_of_format_1_deletes_nothing(harm, store, home, cli):
    state = json.loads((store / "holdover.json").read_text())
    if harm == "put back after the migration":
        migrate(store)
    (store / "holdover.json").unlink()
    if harm != "missing":
        older = {"parts": {}, "singles": {}} if harm == "older" else {}
        (store / "holdover.json").write_text(json.dumps(state | older))
    assert "holdover repair" in cli("run", ferry("two").write(home), "--store", store, code=2).err
    repair_store(store, print)
    assert [globbed(name, store).height for name in ("events", "rounds", "summaries", "replays")] == [11, 1, 1, 1]
