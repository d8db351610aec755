"""What a tool call was about, from its arguments and its output. Harnesses spell these in much the same ways."""

import re
from typing import Any

ACTIONS = ("read", "edit", "run", "ask", "plan")
_TARGET_KEYS = ("command", "cmd", "file_path", "filePath", "path", "notebook_path", "pattern", "url", "query")
_PATCHED = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: (.+)", re.MULTILINE)
_DONE = ("completed", "done", "cancelled", "deleted")


def target_of(arguments: Any) -> str | None:
    """The call's whole command, path or pattern. A patch gives its paths, a line each."""
    if isinstance(arguments, dict):
        for key in _TARGET_KEYS:
            if value := arguments.get(key):
                return " ".join(map(str, value)) if type(value) is list else str(value)
    elif isinstance(arguments, str) and (patched := _PATCHED.findall(arguments)):
        return "\n".join(patched)
    return None


def open_tasks(tasks: Any, text_key: str) -> str:
    """The open ones of a list of tasks that each have a `status`, a line each."""
    listed = (task for task in tasks if isinstance(task, dict)) if isinstance(tasks, list) else ()
    return "\n".join(
        " ".join(str(task.get(text_key) or "").split()) for task in listed if task.get("status") not in _DONE
    )


def telling_line(output: str) -> str | None:
    """The one line of a failed call's output that says what went wrong."""
    return output.strip().rpartition("\n")[2] or None
