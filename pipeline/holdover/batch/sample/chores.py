"""The INVENTED tool work of the sample sessions, which plants their details and their rework."""

from pathlib import PurePosixPath
from random import Random
from typing import Any, NamedTuple

# The chance that a summary keeps each kind.
KEEPS = {"file_edited": 0.85, "file_read": 0.4, "command": 0.2, "error": 0.3, "value": 0.5, "task": 0.9}
# The chance that a test run fails, and that the agent reads a file again, within a span and just after a cut.
FAILS, REREADS, REREADS_AFTER_CUT = 0.35, 0.15, 0.6
_LABELS = {"file_edited": "Edited", "file_read": "Read", "command": "Ran", "error": "Saw", "value": "Noted"}
_ERRORS = (
    "ModuleNotFoundError: No module named 'ferrylib'",
    "PermissionError: socket is owned by root",
    "TimeoutError: stub gateway gave no answer",
    "KeyError: 'harbour_code' missing from fixture",
)
_FEATURES = ("vouchers", "waitlists", "refunds", "upgrades", "gifting", "bundles", "surveys", "badges")


class Call(NamedTuple):
    tool: str
    arguments: dict[str, Any]
    output: str
    failed: bool = False


class Chores:
    """Draws on chances of its own, so that a session's statements do not depend on its tool work."""

    def __init__(self, seed: int, cwd: str) -> None:
        self.random, self._cwd = Random(f"chores {seed}"), cwd
        self._read: list[Call] = []
        self._planted: dict[str, str] = {}
        self._just_cut = False

    def around(self, file: str) -> list[Call | str]:
        """The calls and remarks that go with work on a file."""
        random, name = self.random, PurePosixPath(file).stem
        chance = REREADS_AFTER_CUT if self._just_cut else REREADS
        steps: list[Call | str] = [call for call in self._read[-3:] if random.random() < chance]
        self._just_cut = False
        for other in (f"docs/{name}.md", f"fixtures/{name}.json"):
            self._read.append(
                Call("Read", {"file_path": f"{self._cwd}/{other}"}, "invented\n" * random.randint(20, 90))
            )
            steps.append(self._read[-1])
            self._planted[other] = "file_read"
        command, timing = f"pytest tests/test_{name}.py", f"{random.randint(12, 900)} ms"
        if random.random() < FAILS:
            error = random.choice(_ERRORS)
            steps += [Call("Bash", {"command": command}, f"Exit code 1\n{error}", True)] * random.choice([1, 1, 2])
            self._planted[error] = "error"
        self._planted |= {file: "file_edited", command: "command", timing: "value"}
        edit = Call("Edit", {"file_path": f"{self._cwd}/{file}"}, "edited")
        return [*steps, edit, Call("Bash", {"command": command}, "all passed"), f"That run took {timing}."]

    def plan(self) -> Call:
        task = f"Announce {self.random.choice(_FEATURES)}"
        self._planted[task] = "task"
        return Call("TodoWrite", {"todos": [{"content": task, "status": "pending"}]}, "noted")

    def summary_lines(self) -> list[str]:
        kept = [(kind, text) for text, kind in self._planted.items() if self.random.random() < KEEPS[kind]]
        self._planted, self._just_cut = {}, True
        return [f"- {_LABELS.get(kind, 'Open')}: {text}" for kind, text in kept]
