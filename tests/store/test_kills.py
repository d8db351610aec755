"""Real processes, really killed. Afterwards the store must be readable, and the next run must end like a clean one."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import holdover
from holdover.store.tables import Tables
from logs import ferry, write_fleet
from programs import globbed, rows, spawn, wait_for

# Every file is a batch and a commit, and the process sends itself a signal at its nth change to the disk.
RUN = """
import os, sys
from holdover.batch import job
from holdover.batch import plan
from holdover.__main__ import main

job.COMMIT_SECONDS, plan.MIN_BATCH_BYTES, plan.MAX_BATCH_BYTES = 0, 1, 1
left, number = int(sys.argv.pop(1)), int(sys.argv.pop(1))

def count(event, arguments):
    global left
    if event in ("os.rename", "os.remove", "os.link") and (left := left - 1) == 0:
        os.kill(os.getpid(), number)

sys.addaudithook(count)
main()
"""


def run(*arguments, at=-1, signal_number=signal.SIGKILL):
    command = [sys.executable, "-B", "-c", RUN, str(at), str(int(signal_number)), "run", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


@pytest.fixture
def night(home):
    """A store of two sessions. Since then one has grown, and a third has come."""
    write_fleet(home / "logs", 2)
    holdover.run("logs")
    write_fleet(home / "logs", 3)
    ferry("session 0").user("more").compact().write(home / "logs")
    holdover.run("logs", "clean")


def assert_recovers():
    store = holdover.open()
    rounds = store.rounds.collect()
    assert rounds.height >= 2
    assert rounds["round_id"].is_unique().all()
    assert set(store.statements.collect()["round_id"]) == set(rounds["round_id"])
    holdover.run("logs")
    assert rows(None) == rows("clean")
    assert globbed("events").height == len(rows("clean")["events"])


@pytest.mark.parametrize("at", [2, 17, 23, 29, 50])
def test_kill_9_at_any_step_loses_nothing(at, night):
    assert run("logs", at=at).wait() == -signal.SIGKILL
    assert Tables().last_run_was_killed()
    assert_recovers()
    assert not Tables().last_run_was_killed()


@pytest.mark.parametrize("rescore", [False, True])
def test_at_no_step_does_a_plain_glob_read_a_row_twice(rescore, night, monkeypatch):
    """What is on the disk before each change is what a kill would leave there."""
    seen = set()

    def watched(change):
        def step(*arguments):
            rounds, events = globbed("rounds"), globbed("events")
            assert rounds["round_id"].is_unique().all()
            assert events.select("store_id", "item_id").is_unique().all()
            assert globbed("sessions")["store_id"].is_unique().all()
            seen.add(rounds.height)
            return change(*arguments)

        return step

    with monkeypatch.context() as patch:
        for name in ("replace", "remove", "link"):
            patch.setattr(os, name, watched(getattr(os, name)))
        holdover.run("logs", rescore=rescore)
    assert {2, 4} <= seen


def test_a_log_that_exhausts_memory_is_one_failed_row_in_a_small_run_too(home):
    ferry().write(home / "logs")
    huge = ferry("huge").user("filler " * 700_000).write(home / "logs")
    # Polars aborts the process when it is refused memory.
    (home / "sitecustomize.py").write_text(
        "import os, sys\nsys.addaudithook(lambda event, given: event == 'open' and "
        f"given[0] == {str(huge)!r} and os.kill(os.getpid(), 9))"
    )
    running = spawn("run", "logs", env=os.environ | {"PYTHONPATH": str(home)})
    assert running.wait() == 0, running.stderr.read()
    sources = holdover.open().sources.collect().sort("status")
    assert sources["status"].to_list() == ["failed", "ok"]
    assert "memory" in sources["detail"][0]


@pytest.mark.parametrize("at", [1, 3, 17])
def test_a_kill_while_the_store_is_first_made_leaves_a_folder_that_the_next_run_takes(at, night):
    shutil.rmtree("data/store")
    assert run("logs", at=at).wait() == -signal.SIGKILL
    holdover.run("logs")
    assert rows(None) == rows("clean")


def test_a_killed_rescore_mixes_no_methods(night):
    before = rows(None)
    assert run("--rescore", "--extractor", "cues", at=5).wait() == -signal.SIGKILL
    assert rows(None) == before


def test_ctrl_c_ends_with_a_message(night):
    interrupted = run("logs", at=14, signal_number=signal.SIGINT)
    assert (interrupted.wait(), interrupted.stderr.read().strip()) == (
        130,
        "holdover: interrupted; what was committed is kept",
    )
    assert_recovers()


def test_a_dead_workers_task_is_done_again(night):
    running = run("logs", "--workers", 2)
    wait_for(lambda: psutil.Process(running.pid).children())[0].kill()
    assert running.wait() == 0
    assert rows(None) == rows("clean")


def test_workers_die_with_their_run(night):
    running = run("logs", "--workers", 2)
    workers = wait_for(lambda: psutil.Process(running.pid).children())
    running.kill()

    def gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(gone, workers)))
    assert_recovers()


def test_a_write_that_the_system_refuses_fails_the_run_and_harms_nothing(night):
    refused = spawn("run", "logs", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)))
    assert refused.wait() == 1
    assert "File too large" in refused.stderr.read()
    assert_recovers()


def test_a_full_disk_fails_the_run_and_harms_nothing(night, home):
    (home / "disk").mkdir()
    script = """mount -t tmpfs -o size=400k tmpfs disk && cp -a data/store disk/ &&
        (cat /dev/zero > disk/filler; true) &&
        truncate -s -20k disk/filler && { holdover run logs --store disk/store; echo "exit $?"; } &&
        rm -r data/store && cp -a disk/store data/"""
    if subprocess.run("unshare -rm mount -t tmpfs tmpfs disk", shell=True, capture_output=True).returncode:
        pytest.skip("this user cannot mount a small disk")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert done.stdout == "exit 1\n"
    assert "holdover: error: [Errno 28] No space left" in done.stderr
    assert_recovers()
