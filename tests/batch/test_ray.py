import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

import holdover

# Its own network, and its own process ids, so that nothing is reachable and nothing outlives the test.
APART = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--mount-proc",
    "--kill-child",
    "sh",
    "-c",
    'ip link set lo up && "$@"',
    "-",
]


def apart(*command):
    if sys.platform != "linux" or subprocess.run([*APART, "true"], capture_output=True).returncode:
        pytest.skip("this user cannot make a network namespace")
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as scratch:
        variables = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "RAY_TMPDIR": scratch}
        done = subprocess.run([*APART, *map(str, command)], capture_output=True, text=True, env=variables, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def test_two_nodes_and_s3_give_a_local_runs_rows_though_a_worker_is_killed():
    pytest.importorskip("moto")
    seen = json.loads(apart(sys.executable, Path(__file__).with_name("trial.py")).splitlines()[-1])
    assert (seen["run"]["files"], seen["run"]["failed"]) == (84, 0)
    assert (seen["nodes"], seen["equal"], seen["stray"]) == (2, True, 0)


def test_without_an_address_a_cluster_is_started_on_this_machine(home, demo_store):
    logs = Path(demo_store.path).with_name("logs")
    printed = apart(Path(sys.executable).with_name("holdover"), "run", logs, "--engine", "ray", "--json")
    assert json.loads(printed)["by_class"] == holdover.run(logs, "local").rates().to_dicts()
