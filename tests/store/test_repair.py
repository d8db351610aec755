import shutil
from pathlib import Path

import pytest

import holdover
from holdover.batch.repair import repair_store
from holdover.errors import UsageError
from holdover.store.recovery import SET_ASIDE
from logs import ferry, write_fleet
from programs import TABLES, contents, count, everything_in, globbed, rows

STORE, ALL = Path("data/store"), (*TABLES, "summaries", "summary_fates")


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory):
    """A copy of a store after each night. The second brought sessions and summaries, and the logs are gone."""
    folder = tmp_path_factory.mktemp("nights")
    holdover.run(write_fleet(folder / "logs", 1), folder / "second")
    shutil.copytree(folder / "second", folder / "first")
    holdover.run(write_fleet(folder / "logs", 3), folder / "second").resummarise("cat", "cat")
    shutil.rmtree(folder / "logs")
    return folder / "first", folder / "second"


@pytest.fixture
def nights(two_nights):
    shutil.copytree(two_nights[1], STORE)
    return two_nights


def repair():
    return repair_store(None, print)


@pytest.mark.parametrize("harm", ["older", "missing", "cut short"])
def test_a_wrong_holdover_json_stops_every_writer_and_repair_brings_all_back(harm, nights, home, cli):
    first, second = nights
    (STORE / "holdover.json").unlink()
    if harm != "missing":
        older = (first / "holdover.json").read_bytes()
        (STORE / "holdover.json").write_bytes(older if harm == "older" else older[:50])
    before = contents(STORE)
    for command in (["run", ferry().write(home)], ["erase", ferry("session 0").session_id]):
        assert "holdover repair" in cli(*command, code=2).err
    assert contents(STORE) == before
    assert repair().set_aside is None
    assert rows(None, ALL) == rows(second, ALL)
    assert not repair().repaired


def test_a_copy_whose_commits_are_older_than_its_tables_loses_no_session_and_no_summary(nights, home, cli):
    first, second = nights
    shutil.rmtree(STORE / "_commits")
    shutil.copytree(first / "_commits", STORE / "_commits")
    shutil.copy(first / "holdover.json", STORE)
    assert "holdover repair" in cli("run", ferry().write(home), code=2).err
    assert repair().saved_sessions == 2
    assert rows(None, ALL[1:]) == rows(second, ALL[1:])
    assert globbed("rounds").height == 3


def test_a_copy_that_lacks_the_last_commits_files_goes_back_to_the_last_whole_one(two_nights, home, cli):
    first, second = two_nights
    shutil.copytree(first, STORE)
    shutil.copytree(second / "_commits", STORE / "_commits", dirs_exist_ok=True)
    shutil.copy(second / "holdover.json", STORE)
    assert "holdover repair" in cli("run", ferry().write(home), code=2).err
    repair()
    assert rows(None) == rows(first)
    assert holdover.run(ferry().write(home)).rounds.collect().height == 2


def test_the_tables_folders_alone_are_enough(nights):
    for name in ("_files", "_commits"):
        shutil.rmtree(STORE / name)
    (STORE / "holdover.json").unlink()
    assert repair().commit is None
    assert rows(None, ALL[1:]) == rows(nights[1], ALL[1:])


def test_a_file_that_was_cut_short_under_one_name_is_taken_from_its_other(nights):
    for path in (STORE / "_files").glob("events.*"):
        path.write_bytes(path.read_bytes()[:-9])
    repair()
    assert rows(None) == rows(nights[1])


def test_a_backup_that_is_put_over_the_store_brings_no_erased_session_back(nights, cli):
    erased = ferry("session 0").session_id
    cli("erase", erased)
    shutil.copytree(nights[0], STORE, dirs_exist_ok=True)
    repair()
    shutil.rmtree(STORE / SET_ASIDE, ignore_errors=True)
    assert count("sessions") == 2
    assert erased not in everything_in(STORE)


def test_a_folder_that_never_was_a_store_is_left_alone(home):
    with pytest.raises(UsageError, match="not a holdover store"):
        repair_store(home, print)
    assert not list(home.iterdir())


def test_a_backup_from_before_a_redaction_doubles_nothing_and_unmasks_nothing(nights):
    holdover.run(rescore=True, redact=True)
    masked = rows(None, ALL)
    holdover.run(rescore=True)
    shutil.copytree(nights[1], STORE, dirs_exist_ok=True)
    repair()
    assert rows(None, ALL) == masked
