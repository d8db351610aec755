"""What Gemini CLI's tool calls did, and the user's words inside their results."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.model import Event, Session
from holdover.readers.origin import Said
from holdover.readers.tools import open_tasks

ACTIONS = {
    **dict.fromkeys(("read_file", "read_many_files"), "read"),
    **dict.fromkeys(("write_file", "replace"), "edit"),
    "run_shell_command": "run",
    "ask_user": "ask",
    **dict.fromkeys(("write_todos", "tracker_create_task", "tracker_update_task", "exit_plan_mode"), "plan"),
}
# A command that exits with an error is a call that succeeded.
_EXIT = re.compile(r"^Exit Code: -?[1-9]\d*$", re.MULTILINE)
_CREATED = re.compile(r"Created task (\w+)")
_PLAN_REFUSED = re.compile(r"Plan rejected\. User feedback: (.*?)(?:\n\nThe plan is stored at: .*)?", re.DOTALL)


class _Answers(msgspec.Struct):
    # By the question's place.
    answers: dict[int, str]


class Calls:
    def __init__(self, session: Session) -> None:
        self._session = session
        session.actions = ACTIONS
        self._arguments: dict[str, dict[str, Any]] = {}
        self._tracked: dict[str, dict[str, Any]] = {}

    def called(self, call: Event, call_id: str, arguments: Any) -> None:
        named = arguments if isinstance(arguments, dict) else {}
        if call.action == "read":
            listed = named.get("absolute_path") or named.get("paths") or named.get("include")
            call.target = call.target or text_of(listed) or None
        elif call.tool == "write_todos":
            call.tasks = open_tasks(named.get("todos"), "description")
        elif call.action in ("ask", "plan"):
            self._arguments[call_id] = named

    def answered(self, call_id: str, output: str, *, error: bool) -> Iterator[Said]:
        call, arguments = self._session.unanswered.get(call_id), self._arguments.pop(call_id, {})
        if call is None:
            return iter(())
        self._session.answer(call_id, output, error or (call.action == "run" and bool(_EXIT.search(output[-400:]))))
        if call.failed:
            call.tasks, call.error = None, None if output.startswith("[Operation Cancelled]") else call.error
        elif call.action == "ask":
            return _answers(arguments, output)
        elif call.tool == "exit_plan_mode" and (refused := _PLAN_REFUSED.fullmatch(output)):
            return iter([Said("user", refused[1], "refusal")])
        elif call.tool in ("tracker_create_task", "tracker_update_task"):
            name = created[1] if (created := _CREATED.match(output)) else str(arguments.get("id"))
            self._tracked[name] = self._tracked.get(name, {}) | arguments
            unclosed = [task for task in self._tracked.values() if task.get("status") != "closed" and "title" in task]
            call.tasks = open_tasks(unclosed, "title")
        return iter(())


def _answers(arguments: dict[str, Any], output: str) -> Iterator[Said]:
    try:
        given = msgspec.json.decode(output, type=_Answers).answers
    except (ValueError, RecursionError):
        return
    for at, (asked, question, options) in enumerate(origin.questions_of(arguments)):
        if given.get(at):
            yield origin.answer(question, given[at], ("Yes", "No") if asked.get("type") == "yesno" else options)
