import json

import pytest

import holdover
from holdover.batch import tasks
from holdover.batch.job import Job, run_job
from holdover.readers import read_log
from holdover.store.tables import Tables
from logs import ferry


def last_run():
    return holdover.open().runs.collect().row(-1, named=True)


@pytest.mark.parametrize(
    ("words", "code", "status", "missing"),
    [
        (["logs", "--threshold", 0.5], 2, "refused", None),
        (["logs", "--tag", "class=a"], 2, "refused", None),
        (["logs", "unmounted"], 0, "ok", 1),
        (["unmounted"], 2, "refused", 1),
    ],
)
def test_a_refused_run_or_a_missing_folder_is_recorded_and_trips_the_feeds_gate(
    words, code, status, missing, home, cli
):
    ferry().write(home / "logs")
    holdover.run("logs")
    gate = ("report", "--out", "out", "--gate-feed", "--stale-after", 36500, "--numbers-only")
    cli("run", *words, code=code)
    assert (last_run()["status"], last_run()["missing"]) == (status, missing)
    cli(*gate, code=1)
    assert holdover.open().runs.collect().height == 2


def test_a_run_that_fails_on_the_way_is_recorded_without_its_paths_in_a_redacted_store(home, cli, monkeypatch):
    holdover.run(ferry().write(home / "logs"), redact=True)

    def fail(path):
        raise OSError(f"the disk under {path} is gone")

    monkeypatch.setattr(tasks, "read_log", fail)
    cli("run", ferry("two").write(home / "logs"), code=1)
    assert last_run()["status"] == "failed"
    assert last_run()["error"].startswith("the disk under")
    assert str(home) not in last_run()["error"]


def test_a_run_that_is_going_on_is_not_taken_for_one_that_was_killed(home):
    answers = []
    run_job(Job([ferry().write(home)], progress=lambda done, total: answers.append(Tables().last_run_was_killed())))
    assert set(answers) == {False}


def test_a_harness_newer_than_any_checked_shows_in_every_runs_summary(home, cli, monkeypatch):
    ferry().write(home / "logs")
    monkeypatch.setattr(tasks, "read_log", lambda path: read_log(path)._replace(unchecked_version="9.0.1"))
    holdover.run("logs")
    assert "claude-code 9.0.1" in cli("run", "logs").out
    assert last_run()["unchecked"] == 1


@pytest.mark.parametrize("named", ["earlier", "earlier/part.jsonl"])
def test_a_log_is_read_again_when_a_file_that_it_depends_on_appears(named, home, monkeypatch):
    def files_read():
        return run_job(Job(["logs"])).files_read

    ferry().write(home / "logs")
    monkeypatch.setattr(tasks, "read_log", lambda path: read_log(path)._replace(depends_on=(str(home / named),)))
    assert [files_read(), files_read()] == [1, 0]
    sibling = ferry("two").write(home / "earlier/part.jsonl")
    assert [files_read(), files_read()] == [1, 0]
    sibling.unlink()
    assert files_read() == 0


def test_a_tag_may_have_the_name_of_any_column_of_an_answer(home, cli):
    plain = holdover.run(ferry().write(home), "plain")
    names = {*plain.rates().columns, *plain.gap().columns, "summary", "text", "bit", "kept"} - {"class"}
    holdover.run(ferry().write(home), tags=dict.fromkeys(names, "a"))
    store = holdover.run(ferry("two").write(home), tags=dict.fromkeys(names, "b"))
    for name in sorted(names):
        assert store.rates(name).to_series().to_list() == ["a", "b"]
    for name in ("summary", "sessions", "quoted"):
        assert json.loads(cli("rates", "--by", name, "--json").out)["rates"]
        cli("compare", "--by", name, "a", "b")
    cli("report", "--out", "out")
