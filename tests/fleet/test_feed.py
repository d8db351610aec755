"""Trouble with the runs reaches the report, and trips `--gate-feed`."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from holdover.batch import job
from holdover.store.history import RUNNING
from logs import ferry


def log(home, name="one", days=0, **options):
    start = str((datetime.now(UTC) - timedelta(days=days)).date())
    return ferry(name, start=start, **options).write(home / "logs")


@pytest.fixture
def gated(home, cli):
    def report(*flags, code):
        cli("report", "--out", "out", "--gate-feed", "--numbers-only", *flags, code=code)
        return json.loads((home / "out/report.json").read_text()), (home / "out/report.html").read_text()

    return report


def refused(home, cli, monkeypatch):
    cli("run", "logs", "--threshold", "0.5", code=2)
    cli("run", "--rescore")


def failed(home, cli, monkeypatch):
    def full(*arguments):
        raise OSError("No space left on /srv/logs/marguerite")

    monkeypatch.setattr(job, "choose_settings", full)
    cli("run", "logs", code=1)


def killed(home, cli, monkeypatch):
    (home / "data/store" / RUNNING).write_text("")


def missing(home, cli, monkeypatch):
    cli("run", "logs", "unmounted")


def restored(home, cli, monkeypatch):
    state = home / "data/store/holdover.json"
    older = state.read_bytes()
    cli("run", log(home, "two"))
    state.write_bytes(older)


@pytest.mark.parametrize(
    ("trouble", "problem", "said"),
    [
        (refused, "last_run_failed", "The last run was refused"),
        (failed, "last_run_failed", "The last run failed: No space left"),
        (killed, "last_run_killed", "The last run was killed"),
        (missing, "missing_paths", "1 path that did not exist"),
        (restored, "store_needs_repair", "holdover repair"),
    ],
)
def test_trouble_reaches_the_report(trouble, problem, said, home, cli, gated, monkeypatch):
    cli("run", log(home))
    trouble(home, cli, monkeypatch)
    found, page = gated(code=1)
    assert (found["status"], found["feed"]["problems"]) == ("dead_feed", [problem])
    assert said in page
    assert "marguerite" not in page


def test_a_store_that_cannot_be_read_does_not_leave_last_nights_report_standing(home, cli, gated):
    cli("run", log(home))
    gated(code=0)
    (home / "data/store/holdover.json").unlink()
    found, page = gated(code=2)
    assert found["feed"]["problems"] == ["store_needs_repair"]
    assert "The store needs repair" in page


def test_a_dead_feed_does_not_look_like_a_quiet_night(home, cli, gated):
    cli("run", log(home, days=9))
    found, page = gated(code=1)
    assert (found["status"], found["feed"]["problems"]) == ("dead_feed", ["no_recent_log"])
    assert "The feed looks dead" in page
    assert gated("--stale-after", 10, code=0)[0]["status"] == "too_little_data"


def test_a_version_that_was_never_checked_is_named(home, cli, gated):
    path = log(home, version="99.0.0")
    path.write_text(path.read_text() + '{"type":"hologram","version":"99.0.0"}\n')
    cli("run", path)
    assert "claude-code 99.0.0 is newer than any version" in gated(code=0)[1]
