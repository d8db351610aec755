"""What Codex's tool calls did. It has no tool for reading text: that is a command like any other."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.codex.records import Payload
from holdover.readers.model import Event
from holdover.readers.origin import Said
from holdover.readers.recorder import Recorder
from holdover.readers.tools import open_tasks, target_of, telling_line

ACTIONS = {
    **dict.fromkeys(("read_file", "view_image"), "read"),
    "apply_patch": "edit",
    **dict.fromkeys(("shell", "shell_command", "exec_command", "local_shell", "container.exec"), "run"),
    **dict.fromkeys(("request_user_input", "request_user_input_async"), "ask"),
    "update_plan": "plan",
}
_HEADER_CHARS = 400
_RUNNING = re.compile(r"Process running with session ID (\d+)")
_FAILED = re.compile(
    r"apply_patch verification|\w+ failed\b|failed to |execution error|aborted|command timed out|unsupported call"
    r"|(?:patch|exec command) rejected"
)
_PATCH_COMMAND = re.compile(r"(?:cd \S+ && )?apply_patch\b")
# In code mode one script makes the calls.
_COMMAND_IN_SCRIPT = re.compile(r"""c(?<!\wc)(?:md|ommand)["']?\s*:\s*("(?:[^"\\]|\\.)*+"|'[^'\\]*+'|`[^`\\]*+`)""")
_NOTE, _OTHER = "user_note: ", "None of the above"


class Calls:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        recorder.session.actions = ACTIONS
        self._calls: dict[str | None, Event] = {}
        self._failed: set[str | None] = set()
        self._questions: dict[str | None, Any] = {}
        # A command that outlives its call ends in the result of a later `write_stdin`.
        self._processes: dict[str, Event] = {}
        self._polls: dict[str | None, Event] = {}
        self._script: str | None = None

    def call(self, item: Payload) -> None:
        given = item.arguments
        arguments = decoded(given) if isinstance(given, str) else given or item.input or item.action
        call = self._recorder.call(item.name or item.type.removesuffix("_call"), arguments, item.call_id)
        self._calls[item.call_id] = call
        named = arguments if isinstance(arguments, dict) else {}
        if call.action == "run":
            if _PATCH_COMMAND.match(call.target or ""):
                call.action, call.target = "edit", target_of(call.target)
        elif call.action == "edit":
            call.target = call.target or target_of(named.get("input"))
        elif call.action == "plan":
            call.tasks = open_tasks(named.get("plan"), "step")
        elif call.action == "ask":
            self._questions[item.call_id] = arguments
        elif call.tool == "write_stdin" and (process := self._processes.get(str(named.get("session_id")))):
            self._polls[item.call_id] = process
        elif call.tool == "exec" and isinstance(arguments, str):
            self._script = item.call_id
            _describe_script(call, arguments)

    def ended(self, call_id: str | None, changed: list[str], *, failed: bool) -> None:
        """Take a notice of how a call ended, before or after its result. A script's own calls have other ids."""
        call_id = call_id if call_id in self._calls else self._script
        if call_id is None or (call := self._calls.get(call_id)) is None:
            return
        if changed and not (call.action == "edit" and call.target):
            call.action, call.target = "edit", "\n".join(sorted(changed))
        if failed and call_id in self._recorder.session.unanswered:
            self._failed.add(call_id)
        elif failed:
            call.failed = True

    def result(self, item: Payload) -> None:
        recorder, call_id = self._recorder, item.call_id
        output = text_of(item.output.get("content") if isinstance(item.output, dict) else item.output)
        recorder.add("tool", "tool_result", output)
        text, failed = _outcome(output)
        if not (call := recorder.session.answer(call_id, text, failed or call_id in self._failed)):
            return
        self._script = None if call_id == self._script else self._script
        if call.action == "run":
            if running := _RUNNING.search(output, 0, _HEADER_CHARS):
                self._processes[running[1]] = call
        elif call.action == "ask":
            recorder.all_said(_answers(self._questions.pop(call_id, None), decoded(output)))
        elif (process := self._polls.pop(call_id, None)) and failed:
            process.failed, process.error, call.error = True, telling_line(text), None


def decoded(text: Any) -> Any:
    """What a string of JSON holds. Anything else is given back."""
    try:
        return msgspec.json.decode(text) if isinstance(text, str) else text
    except (ValueError, RecursionError):
        return text


def _outcome(output: str) -> tuple[str, bool]:
    """What a call printed, and whether it failed."""
    if output.startswith('{"output":') and isinstance(result := decoded(output), dict):
        metadata = result.get("metadata")
        return str(result["output"]), isinstance(metadata, dict) and bool(metadata.get("exit_code"))
    header = output[:_HEADER_CHARS].partition("\nOutput:")[0]
    if output.startswith("Command: "):
        header = output.partition("\nOutput:\n")[0]
    code = header.removeprefix("Exit code: ") if header.startswith("Exit code: ") else None
    code = code or header.partition("Process exited with code ")[2]
    return output, not code.startswith("0") if code else bool(_FAILED.match(header))


def _describe_script(call: Event, script: str) -> None:
    if "*** Begin Patch" in script and (paths := target_of(script.replace("\\n", "\n").replace("\\\\", "\\"))):
        call.action, call.target = "edit", paths
    elif quoted := _COMMAND_IN_SCRIPT.findall(script):
        commands = (text[1:-1] if (plain := decoded(text)) == text else plain for text in quoted)
        call.action, call.target = "run", "\n".join(commands)


def _answers(arguments: Any, result: Any) -> Iterator[Said]:
    given = result.get("answers") if isinstance(result, dict) else None
    for asked, question, options in origin.questions_of(arguments) if isinstance(given, dict) else ():
        entry = given.get(str(asked.get("id"))) if given and not asked.get("isSecret") else None
        replies = entry.get("answers") if isinstance(entry, dict) else None
        for reply in replies if isinstance(replies, list) else ():
            if reply != _OTHER:
                yield origin.answer(question, str(reply).removeprefix(_NOTE), options)
