from pathlib import Path

import polars as pl
import pytest

import holdover
from holdover import schema
from holdover.store import draft as drafts
from holdover.store import intake, parquet
from holdover.store.draft import open_draft
from holdover.store.tables import Tables, read_store
from logs import ferry, write_fleet
from programs import count, globbed


def replays(*models):
    return schema.REPLAYS.empty().clear(len(models)).with_columns(model=pl.Series(models))


def names(table):
    return {path.name for path in Path("data/store", table).iterdir()}


def test_a_save_writes_what_it_adds_and_a_rewrite_only_the_files_that_hold_its_rows(home):
    with open_draft(holdover.run(ferry().write(home)).path, print) as draft:
        draft.append("replays", replays("a", "b"))
        draft.commit()
        first = names("replays")
        draft.append("replays", replays("c", "d"))
        draft.rewrite("replays", pl.col("model") == "c", lambda rows: rows.with_columns(model=pl.lit("e")))
        draft.commit()
        assert first < names("replays")
        for number in range(30):
            draft.append("replays", replays(str(number)))
        draft.rewrite("replays", pl.col("model") == "a")
        draft.commit()
    assert sorted(globbed("replays")["model"]) == sorted(["b", "d", "e", *map(str, range(30))])
    assert len(names("replays")) <= 8


def test_a_commit_opens_no_part_that_it_does_not_bear_on(home, monkeypatch):
    holdover.run(write_fleet(home / "logs", 2))
    old, scan, opened = set(Path("data/store/_files").iterdir()), parquet.scan, set()

    def noted(root, held, *given, **options):
        held = list(held)
        opened.update(file.name for file in held)
        return scan(root, held, *given, **options)

    monkeypatch.setattr(parquet, "scan", noted)
    holdover.run(ferry("new").write(home))
    assert opened
    assert opened.isdisjoint(path.name for path in old)


def test_a_fork_finds_its_parent_after_parts_and_index_were_merged(home, monkeypatch):
    monkeypatch.setattr(intake, "MAX_SMALL_PARTS", 2)
    for path in write_fleet(home / "logs", 5):
        holdover.run(path)
    holdover.run(ferry("session 0").fork("copy", whole=True).write(home))
    assert (count("sessions"), count("rounds")) == (6, 5)


def test_a_lazyframe_gives_its_own_commits_rows_until_replaced_files_expire(home, monkeypatch):
    log = ferry()
    store = holdover.run(log.write(home))
    rounds, snapshot = store.rounds, Tables().snapshot()
    holdover.run(log.user("more").compact().write(home), rescore=True)
    assert (rounds.collect().height, snapshot.scan("rounds").collect().height, count("rounds")) == (1, 1, 2)

    later = drafts.time.time() + drafts.KEEP_REPLACED_SECONDS + 1
    monkeypatch.setattr("time.time", lambda: later)
    holdover.run(log.write(home))
    with pytest.raises(FileNotFoundError):
        rounds.collect()


def test_an_answer_is_begun_again_if_an_erasure_takes_its_files(home, cli):
    holdover.run(write_fleet(home / "logs", 2))
    waiting = [ferry("session 0").session_id]

    def question(tables):
        rounds = tables.scan("rounds")
        if waiting:
            cli("erase", waiting.pop())
        return rounds.collect().height

    assert read_store(None, question) == 1


def test_a_disk_without_hard_links_gets_copies(home, monkeypatch):
    def refuse(*names):
        raise PermissionError

    monkeypatch.setattr("os.link", refuse)
    holdover.run(ferry().write(home))
    assert globbed("rounds").height == 1
