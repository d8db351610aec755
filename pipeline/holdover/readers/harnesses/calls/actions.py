"""What a tool of any agent does, going by the names that such tools usually have."""

import re
from functools import lru_cache
from typing import Any

from holdover.readers.harnesses.calls.messages import items, members
from holdover.readers.tools import open_tasks

_NAMES = {
    "read": r"(read|view|open|cat|get)(text)?files?|read|view|fileread|readmanyfiles|notebookread",
    "edit": r"(write|edit|create|update|patch|replacein|appendto|writeto)files?|file(write|edit)|write"
    r"|(multi|notebook)?edit|(apply)?(patch|diff)(call)?|replace|strreplace\w*|texteditor",
    "run": r"(local|run)?(bash|shell|terminal|powershell)(command|cmd|call)?|(run|exec|execute)(command|cmd)?",
    "ask": r"ask(user|human)?(question)?|askfollowupquestion|question|requestuserinput",
    "plan": r"todo(write)?|(write|update)todos?(list)?|updateplan|exitplanmode|task(create|update)",
}
_ACTION = re.compile("|".join(f"(?P<{action}>{names})" for action, names in _NAMES.items()))
_ENDS = 200
_FAILED = re.compile(r"\s*(?:Error\b|Traceback \(|<tool_use_error>)")
_EXIT_CODE = re.compile(r"[Ee]xit(?:ed with)?[ _](?:[Cc]ode|status)\"?:? -?[1-9]")


@lru_cache(maxsize=1024)
def _by_name(tool: str) -> str | None:
    # An MCP tool's name starts with its server's.
    found = _ACTION.fullmatch(re.sub(r"[\W_]", "", tool.rpartition("__")[2].lower()))
    return found.lastgroup if found else None


def action_of(tool: str, arguments: Any) -> str | None:
    action = _by_name(tool)
    # Anthropic's editor is one tool for both.
    return "read" if action == "edit" and members(arguments).get("command") == "view" else action


def tasks_in(arguments: Any) -> str | None:
    """The open tasks, if the call wrote a whole list of them."""
    tasks = next((value for value in members(arguments).values() if isinstance(value, list)), None)
    if tasks is None:
        return None
    first = members(next(iter(items(tasks)), None))
    return open_tasks(tasks, next((key for key in ("content", "step", "description", "title") if key in first), "text"))


def says_it_failed(output: str) -> bool:
    """OpenAI's shapes have no flag for a failed tool, so its output has to tell."""
    ends = f"{output[:_ENDS]}\n{output[-_ENDS:]}"
    return bool(_FAILED.match(output) or ("xit" in ends and _EXIT_CODE.search(ends)))
