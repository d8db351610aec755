"""What Claude Code's tool calls did, and the task list that they keep."""

import re
from typing import Any

from holdover.readers.model import Event
from holdover.readers.tools import open_tasks

ACTIONS = {
    **dict.fromkeys(("Read", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "MultiEdit", "Write", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "run"),
    "AskUserQuestion": "ask",
    **dict.fromkeys(("TodoWrite", "TaskCreate", "TaskUpdate", "ExitPlanMode"), "plan"),
}
_CREATED = re.compile(r"Task #(\w+)")


class Tasks:
    """`TodoWrite` gives the whole list. `TaskCreate` and `TaskUpdate` change one task, whose id the result gives."""

    def __init__(self) -> None:
        self._tasks: dict[str, dict[str, Any]] = {}

    def called(self, call: Event, arguments: dict[str, Any]) -> None:
        if call.tool == "TodoWrite":
            call.tasks = open_tasks(arguments.get("todos"), "content")

    def answered(self, call: Event, arguments: dict[str, Any], output: str) -> None:
        if call.failed:
            call.tasks = None
        elif call.tool in ("TaskCreate", "TaskUpdate"):
            if call.tool == "TaskCreate":
                created = _CREATED.match(output)
                self._tasks[created[1] if created else str(len(self._tasks) + 1)] = arguments
            elif (name := str(arguments.get("taskId"))) in self._tasks or "subject" in arguments:
                self._tasks[name] = self._tasks.get(name, {}) | arguments
            call.tasks = open_tasks(list(self._tasks.values()), "subject")
