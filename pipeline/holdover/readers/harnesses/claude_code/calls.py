"""What Claude Code's tool calls did, and the task list that they keep."""

import re
from bisect import bisect_left
from typing import Any

from holdover.readers.model import Event
from holdover.readers.tools import open_lines, open_tasks

ACTIONS = {
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "run"),
    "AskUserQuestion": "ask",
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "ExitPlanMode"), "plan"),
}
_CREATED = re.compile(r"Task #(\w+)")
# Each change lists all that is open, so a list with no end would grow with the square of the log.
_MOST_LISTED = 200


class Tasks:
    """`TodoWrite` gives the whole list. `TaskCreate` and `TaskUpdate` change one task, whose id the result gives."""

    def __init__(self) -> None:
        # Each task's place in the list, and its fields.
        self._tasks: dict[str, tuple[int, dict[str, Any]]] = {}
        # The places of the open ones, in order, and their lines.
        self._places: list[int] = []
        self._lines: list[str] = []

    def called(self, call: Event, arguments: dict[str, Any]) -> None:
        if call.tool == "TodoWrite":
            call.tasks = open_tasks(arguments.get("todos"), "content")

    def answered(self, call: Event, arguments: dict[str, Any], output: str) -> None:
        if call.failed:
            call.tasks = None
        elif call.tool in ("TaskCreate", "TaskUpdate"):
            if call.tool == "TaskCreate":
                created = _CREATED.match(output)
                self._set(created[1] if created else str(len(self._tasks) + 1), arguments)
            elif (name := str(arguments.get("taskId"))) in self._tasks or "subject" in arguments:
                self._set(name, self._tasks.get(name, (0, {}))[1] | arguments)
            call.tasks = "\n".join(self._lines[-_MOST_LISTED:])

    def _set(self, name: str, task: dict[str, Any]) -> None:
        place = self._tasks[name][0] if name in self._tasks else len(self._tasks)
        self._tasks[name] = (place, task)
        listed = slice(bisect_left(self._places, place), bisect_left(self._places, place + 1))
        self._lines[listed] = lines = open_lines([task], "subject")
        self._places[listed] = [place] * len(lines)
