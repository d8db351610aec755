import gzip
import json
import stat
import threading
from pathlib import Path

import duckdb
import pytest
from polars.testing import assert_frame_equal

import holdover
from holdover import schema
from holdover.batch import plan
from holdover.batch.job import Job, run_job
from holdover.score import score
from holdover.store.tables import Tables
from logs import REJECTION, TAIL, ClaudeLog, ferry, write_fleet
from programs import count, everything_in, globbed, rows, spawn

SECRET = "ghp_" + "aB3dE5fG7h" * 4


def family():
    """A parent, a fork from its boundary that compacts again, and a whole copy that went its own way."""
    parent = ferry("parent").assistant("I chose tabs over spaces for the templates.")
    fork = parent.fork("fork").assistant("I ruled out a second ticket printer.").compact(TAIL)
    copy = parent.fork("copy", whole=True).assistant("We decided to print receipts in both languages.").compact()
    return parent, fork, copy


def test_a_second_run_reads_only_what_changed_and_a_grown_session_replaces_its_rows(home, cli):
    write_fleet(home / "logs", 3)
    cli("run", "logs")
    assert cli("run", "logs", "--json").json["run"]["files_read"] == 0
    ferry("session 1").user("more").compact().write(home / "logs")
    run = cli("run", "logs", "--json").json["run"]
    assert (run["files_read"], run["new_sessions"], run["new_rounds"]) == (1, 0, 1)
    cli("run", "logs", "--store", "clean")
    assert rows(None) == rows("clean")


def test_a_moved_or_compressed_copy_does_not_count_twice(home):
    path = ferry().write(home / "logs")
    before = holdover.run("logs").rates()
    (home / "logs/copy.jsonl.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.rename(home / "logs/moved.jsonl")
    assert holdover.run("logs").rates().equals(before)
    assert (count("rounds"), count("sources")) == (1, 2)


@pytest.mark.parametrize("fate", ["deleted", "emptied", "cut short", "rewritten"])
def test_rounds_outlive_their_log(fate, home, cli):
    path, _ = write_fleet(home / "logs", 2)
    cli("run", "logs")
    before = rows(None, ["rounds", "statements", "fates"])
    left = {"emptied": "", "cut short": path.read_text()[:900], "rewritten": ClaudeLog("session 0").user("new").text()}
    path.unlink() if fate == "deleted" else path.write_text(left[fate])
    assert ("cut short or rewritten" in cli("run", "logs").err) == (fate != "deleted")
    assert rows(None, ["rounds", "statements", "fates"]) == before


def test_other_settings_are_refused_until_all_is_scored_again_from_events(home, cli):
    paths = [log.write(home / "logs") for log in family()]
    cli("run", "logs")
    cli("run", "logs", "--store", "clean", "--extractor", "cues", "--threshold", 0.3)
    assert "--rescore" in cli("run", "logs", "--threshold", 0.3, code=2).err
    for path in paths:
        path.unlink()
    cli("run", "--rescore", "--extractor", "cues", "--threshold", 0.3)
    assert rows(None) == rows("clean")
    runs = holdover.open().runs.collect()
    assert [json.loads(settings)["threshold"] for settings in runs["settings"]] == [0.6, 0.6, 0.3]
    assert json.loads(runs["versions"][0])["holdover"] == holdover.__version__


def test_a_run_after_an_upgrade_scores_the_store_again_once_and_goes_on(home, cli, monkeypatch):
    one, two = ferry().write(home), ferry("two").user("Go on.").write(home)
    cli("run", one, two, "--store", "clean")
    with monkeypatch.context() as older:
        older.setattr("holdover.survival.conveyed.MODEL_VERSION", "older")
        older.setattr("holdover.survival.conveyed.P_COPIED", 1.0)
        cli("run", one)
    one.unlink()
    before = rows(None)
    assert 1.0 in holdover.open().fates.collect()["p_conveyed"]
    cli("run", two, "--threshold", 0.3, code=2)
    assert rows(None) == before

    assert "conveyed older, now" in cli("run", two).err
    assert rows(None) == rows("clean")
    assert "scored again" not in cli("run", two).err
    assert holdover.open().runs.filter(status="ok").collect()["rescored"].to_list() == [False, True, False, False]


def test_two_runs_that_meet_after_an_upgrade_score_the_store_again_once(home, monkeypatch):
    log = ferry().write(home)
    holdover.run(log)
    monkeypatch.setattr("holdover.survival.conveyed.MODEL_VERSION", "next")
    arrived = threading.Event()
    second = threading.Thread(target=run_job, args=[Job([log], warn=lambda message: arrived.set())])

    def let_the_second_in(message):
        if "scored again" in message:
            second.start()
            assert arrived.wait(60)

    run_job(Job([log], warn=let_the_second_in))
    second.join()
    assert holdover.open().runs.collect()["rescored"].to_list() == [False, True, False, False]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0), (1, 2, 0)])
def test_rows_do_not_depend_on_the_order_in_which_forks_arrive(order, home):
    paths = [log.write(home / "logs") for log in family()]
    for number in order:
        holdover.run(paths[number])
    together = holdover.run("logs", "together")
    assert rows(None) == rows("together")
    assert together.rounds.collect()["status"].to_list() == ["scored"] * 3
    assert together.statements.collect()["item_id"].is_unique().all()


def test_rows_do_not_depend_on_workers_or_batches(home, monkeypatch):
    holdover.demo(home / "demo")
    monkeypatch.setattr(plan, "MIN_BATCH_BYTES", 1)
    holdover.run("demo/logs", workers=3)
    assert rows(None) == rows("demo/store")


def test_many_runs_leave_few_files_that_any_engine_can_glob(home, monkeypatch):
    monkeypatch.setattr("holdover.store.intake.MAX_SMALL_PARTS", 4)
    for night in range(11):
        holdover.run(ferry(f"night {night}").write(home / "logs"))
    assert len(list(Path("data/store/events").iterdir())) <= 5
    assert len(list(Path("data/store/runs").iterdir())) <= 8
    holdover.run("logs", "clean")
    assert rows(None) == rows("clean")
    for table in schema.TABLES:
        assert duckdb.sql(f"SELECT count(*) FROM 'data/store/{table}/**/*.parquet'").fetchall() == [(count(table),)]
        assert globbed(table).schema == schema.TABLES[table].schema
        assert Tables().to_arrow(table).to_table().num_rows == count(table)


def test_tags_label_only_the_new_rounds(home):
    log = ferry()
    holdover.run(log.write(home), tags={"arm": "old"})
    store = holdover.run(log.user("more").compact().write(home), tags={"arm": "new"})
    assert store.rates("round,arm").select("round", "arm").rows() == [(1, "old"), (2, "new")]


def test_two_runs_at_once_both_land(home):
    paths = write_fleet(home / "logs", 8)
    runs = [spawn("run", *half) for half in (paths[:5], paths[3:])]
    assert [run.wait() for run in runs] == [0, 0]
    holdover.run("logs", "clean")
    assert rows(None) == rows("clean")


def test_the_store_is_private_to_its_owner(home):
    store = Path(holdover.run(ferry().write(home)).path)
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in (store, *store.rglob("*"))} == {0}


@pytest.mark.parametrize("afterwards", [False, True])
def test_redaction_keeps_secrets_out_of_every_table(afterwards, home, cli):
    log = ClaudeLog().assistant(f"I chose {SECRET} for the nightly deploy job, which signs and uploads each build.")
    log.tool("Bash", {"command": f"login {SECRET}"})
    path = log.compact(f"The key is {SECRET}").user("Which deploy job?").write(home)
    cli("run", path, *["--redact"] * (not afterwards))
    cli("resummarise", "echo", "--command", f"cat; echo {SECRET}")
    cli("session", "replay", path, "--command", f"echo {SECRET}", "--repeats", 4)
    if afterwards:
        assert SECRET in everything_in("data/store")
        cli("run", "--rescore", "--redact")
    assert count("replays") == count("summaries") == 1
    assert SECRET not in everything_in("data/store")
    assert str(home) not in everything_in("data/store")
    assert cli("run", path, "--json").json["run"]["files_read"] == 0


def test_a_redacted_store_is_masked_again_only_when_asked(home, cli, monkeypatch):
    log = ClaudeLog().assistant("We decided to log in with sshpass -p plumTart88 because the box takes no keys.")
    path = log.compact("We log in by password.").user("Which box?").write(home)
    with monkeypatch.context() as earlier_version:
        earlier_version.setattr("holdover.privacy.tables.redact", lambda text, names=(): text)
        cli("run", path, "--redact")
    path.unlink()
    projects = holdover.open().rounds.collect()["project"].to_list()
    cli("run", "--rescore")
    assert "plumTart88" in everything_in("data/store")
    cli("run", "--rescore", "--redact")
    assert "plumTart88" not in everything_in("data/store")
    assert "sshpass -p [secret] because" in holdover.open().statements.collect()["text"].item()
    assert holdover.open().rounds.collect()["project"].to_list() == projects


def test_an_erased_session_leaves_every_table_and_does_not_come_back(home, cli):
    private = ClaudeLog("private").assistant("I chose the marzipan plan for the merger.").compact().user("Which plan?")
    path = private.write(home / "logs")
    ferry().write(home / "logs")
    cli("run", "logs")
    cli("resummarise", "cat", "--command", "cat")
    cli("session", "replay", path, "--command", "echo yes", "--repeats", 4)
    cli("erase", private.session_id[:8])
    private.user("more").write(home / "logs")
    cli("run", "logs")
    kept = everything_in("data/store")
    assert "marzipan" not in kept
    assert private.session_id not in kept
    assert REJECTION in kept


def test_a_fork_takes_over_what_it_shared_with_an_erased_session(home, cli):
    parent, _, copy = family()
    for log in (parent, copy):
        log.write(home / "logs")
    cli("run", "logs")
    assert parent.session_id in cli("erase", copy.session_id).err
    holdover.run(parent.write(home / "logs"), "clean")
    assert rows(None) == rows("clean")


def test_a_newer_store_and_a_foreign_folder_are_refused_untouched(home, cli):
    path = ferry().write(home / "logs")
    assert "not a holdover store" in cli("run", path, "--store", "logs", code=2).err
    assert list((home / "logs").iterdir()) == [path]
    cli("run", path)
    state = Path("data/store/holdover.json")
    state.write_text(json.dumps(json.loads(state.read_text()) | {"format": 99}))
    for command in (["run", path], ["rates"]):
        assert "upgrade holdover" in cli(*command, code=2).err


def test_scoring_a_batch_in_slices_changes_no_row(home, demo_store, monkeypatch):
    monkeypatch.setattr("holdover.batch.tasks.SLICE_TEXT_BYTES", 50_000)
    calls = []
    monkeypatch.setattr("holdover.batch.tasks.score", lambda *given: calls.append(1) or score(*given))
    sliced = holdover.run(f"{demo_store.path}/../logs")
    assert len(calls) > 2
    for table in ("rounds", "statements", "fates"):
        assert_frame_equal(sliced.table(table).collect(), demo_store.table(table).collect(), check_row_order=False)
