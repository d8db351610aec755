import os
from pathlib import Path

import pytest
from hypothesis import settings

import holdover
from holdover.commands import invoke
from programs import Done
from servers import ModelServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

HARNESS_VARIABLES = ("CLAUDE_", "CODEX_", "PI_CODING_", "OPENCODE_", "GEMINI_", "COPILOT_", "XDG_", "HOLDOVER_")
HARNESS_VARIABLES += ("QWEN_", "OPENCLAW_", "PI_CONFIG_")
CREDENTIALS = ("AWS_", "OPENAI_", "ANTHROPIC_")
SHARED = Path(os.environ.get("HOLDOVER_SHARED", Path(__file__).resolve().parents[2] / "shared"))


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A scratch home and working folder, so that no test sees this machine's logs, settings or keys."""
    folder = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(HARNESS_VARIABLES + CREDENTIALS):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0):
        capsys.readouterr()
        status = invoke([str(argument) for argument in arguments])
        done = Done(*capsys.readouterr())
        assert status == code, done.err
        return done

    return run


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running


@pytest.fixture(scope="session")
def demo_store(tmp_path_factory):
    """For tests that only read."""
    return holdover.demo(tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real logs, recordings and labels, which is not part of the project."""
    if not (SHARED / "corpus").is_dir():
        pytest.skip("the folder of real logs is absent; set HOLDOVER_SHARED to it")
    return SHARED
