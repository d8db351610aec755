"""What Copilot CLI's tool calls did, and the words that it logs inside them."""

import re
from collections.abc import Iterator
from typing import Any

from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.copilot.records import Data, Request
from holdover.readers.harnesses.copilot.todos import Todos
from holdover.readers.model import Event
from holdover.readers.origin import Said
from holdover.readers.recorder import Recorder
from holdover.readers.tools import target_of

ACTIONS = {
    "view": "read",
    **dict.fromkeys(("edit", "create", "str_replace", "insert", "apply_patch"), "edit"),
    **dict.fromkeys(("bash", "powershell", "local_shell"), "run"),
    "ask_user": "ask",
    **dict.fromkeys(("update_todo", "exit_plan_mode"), "plan"),
}
# A command that exits with an error is a call that succeeded.
_EXIT = re.compile(r"(?:exited|completed) with exit code (-?\d+)>\s*\Z")
_OPEN_BOX = re.compile(r"^\s*[-*] \[ \] (.+)", re.MULTILINE)
_REFUSAL = "The user rejected this tool call"
_PLAN_REFUSED = re.compile(r"Plan not approved\. User feedback:\s*(.*?)(?:\n\nPlease update the plan.*)?", re.DOTALL)
_ANSWER = re.compile(r"User (selected|responded):\s*(.*)", re.DOTALL)
# What Copilot answers in the user's place.
_STOCK = ("The user is not available to respond", "User requested changes but did not provide")


class Calls:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        recorder.session.actions = ACTIONS
        self._arguments: dict[str | None, dict[str, Any]] = {}
        self._todos = Todos()

    def call(self, request: Request) -> None:
        call = self._recorder.call(request.name, request.arguments, request.tool_call_id)
        named = request.arguments if isinstance(request.arguments, dict) else {}
        if call.tool == "str_replace_editor":
            call.action, call.target = "read" if named.get("command") == "view" else "edit", text_of(named.get("path"))
        elif call.tool == "apply_patch":
            call.target = call.target or target_of(named.get("input") or named.get("patch"))
        elif call.tool == "update_todo":
            call.tasks = "\n".join(_OPEN_BOX.findall(text_of(named.get("todos"))))
        elif call.tool in ("ask_user", "exit_plan_mode", "sql"):
            self._arguments[request.tool_call_id] = named

    def result(self, data: Data) -> None:
        result = data.result or data.error or ""
        output = result if isinstance(result, str) else text_of(result.content or result.message)
        exited = _EXIT.search(output[-80:])
        code = data.shell_execution.exit_code if data.shell_execution else exited and exited[1] != "0"
        call = self._recorder.result(output, data.tool_call_id, data.success is False or bool(code))
        arguments = self._arguments.pop(data.tool_call_id, {})
        if output.startswith(_REFUSAL):
            self._recorder.said("user", output.partition("User feedback: ")[2], "refusal")
            if call:
                call.error = None
        elif call and call.tool == "sql":
            if not call.failed and (tasks := self._todos.after(text_of(arguments.get("query")))) is not None:
                call.action, call.tasks = "plan", tasks
        elif call and call.action in ("ask", "plan"):
            self._recorder.all_said(s for s in _words(call, arguments, output) if not s.text.startswith(_STOCK))


def _words(call: Event, arguments: dict[str, Any], output: str) -> Iterator[Said]:
    if call.action == "ask":
        if answer := _ANSWER.fullmatch(output):
            question = text_of(arguments.get("question") or arguments.get("message")) or None
            chosen = answer[1] == "selected" or answer[2] in _form_options(arguments.get("requestedSchema"))
            yield Said("user", answer[2], "choice" if chosen else "answer", question)
    elif refused := _PLAN_REFUSED.fullmatch(output):
        yield Said("user", refused[1], "refusal")
    elif output.startswith("Plan approved"):
        yield Said("assistant", text_of(arguments.get("summary")), "plan")


def _form_options(form: Any) -> list[Any]:
    """Newer versions ask with a JSON Schema, whose fields list their options."""
    fields = form.get("properties") if isinstance(form, dict) else None
    options = []
    for one in fields.values() if isinstance(fields, dict) else ():
        listed = (one.get("enum") or one.get("oneOf")) if isinstance(one, dict) else None
        options += [o.get("const") if isinstance(o, dict) else o for o in listed] if isinstance(listed, list) else []
    return options
