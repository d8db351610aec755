"""The events of a message of Qwen Code: who said it, and what its tool calls did."""

import json
import re
from typing import Any, NamedTuple

from holdover.readers import origin
from holdover.readers.harnesses.qwen_code.records import Call, Part, Record
from holdover.readers.model import Event
from holdover.readers.recorder import Recorder
from holdover.readers.tools import open_tasks

ACTIONS = {
    "read_file": "read",
    **dict.fromkeys(("edit", "replace", "write_file", "notebook_edit"), "edit"),
    "run_shell_command": "run",
    "ask_user_question": "ask",
    **dict.fromkeys(("todo_write", "exit_plan_mode"), "plan"),
}
_SENT_BY_THE_HARNESS = ("notification", "cron", "goal_runtime")
_OWN_TAGS = re.compile(r"qwen:.*|system-reminder|task-notification")
_INJECTED = re.compile(r"\s*+(?:/compress(?:-fast)?(?:\s|$)|System: |I ran the following shell command:)")
# The files that a prompt names with @ follow it as further parts.
_REFERENCED_FILES = "--- Content from referenced files ---"
_EXIT_CODE = re.compile(r"^Exit Code: -?[1-9]", re.MULTILINE)


class Item(NamedTuple):
    """A part of a message."""

    # By this it is known in the context that a cut leaves.
    name: tuple[str, str]
    events: list[Event]


def name_of(role: str, part: Part) -> tuple[str, str]:
    if call := part.function_call:
        return "call", call.id or f"{call.name}{call.args}"
    if result := part.function_response:
        return "result", result.id or result.name
    return role, part.text.strip()


def output_of(result: Call) -> str:
    response = result.response or {}
    output = response.get("output") or response.get("error") or response
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False, sort_keys=True)


class Messages:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._arguments: dict[str, Any] = {}

    def add(self, record: Record, parts: list[Part]) -> list[Item]:
        recorder, events, items = self._recorder, self._recorder.session.events, []
        role = "model" if record.type == "assistant" else "user"
        typed = record.type == "user" and record.provenance in (None, "real_user")
        typed &= record.subtype not in _SENT_BY_THE_HARNESS
        for place, part in enumerate(parts, 1):
            start = len(events)
            if part.function_call:
                self._call(part.function_call)
            elif part.function_response:
                self._result(record, part.function_response)
            elif role == "model":
                recorder.add("assistant", "thinking" if part.thought else "text", part.text)
            elif typed := typed and not part.text.lstrip().startswith(_REFERENCED_FILES):
                pieces = _split(record, part.text, before_prompt=place < len(parts))
                recorder.pieces(pieces, "queue" if record.subtype == "mid_turn_user_message" else None)
            else:
                recorder.add("harness", "injected", part.text)
            items.append(Item(name_of(role, part), events[start:]))
        return items

    def _call(self, given: Call) -> None:
        call = self._recorder.call(given.name, given.args, given.id or given.name)
        if call.action in ("ask", "plan"):
            self._arguments[given.id or given.name] = given.args
        elif call.action == "read" and not call.target and isinstance(given.args, dict):
            call.target = str(given.args.get("absolute_path") or "") or None

    def _result(self, record: Record, result: Call) -> None:
        recorder, output, call_id = self._recorder, output_of(result), result.id or result.name
        failed = record.tool_call_result.status in ("error", "cancelled") or "error" in (result.response or {})
        failed |= ACTIONS.get(result.name) == "run" and bool(_EXIT_CODE.search(output[-500:]))
        call, arguments = recorder.result(output, call_id, failed), self._arguments.pop(call_id, None)
        if failed or not call or not isinstance(arguments, dict):
            return
        if "todos" in arguments:
            call.tasks = open_tasks(arguments["todos"], "content")
        elif output.startswith("User approved"):
            recorder.said("assistant", str(arguments.get("plan") or ""), "plan")
        questions = origin.questions_of(arguments)
        labels = [f"\n**{asked.get('header') or f'Question {n}'}**: " for n, (asked, *_) in enumerate(questions, 1)]
        for label, (_, question, options) in zip(labels, questions, strict=True):
            reply = output.partition(label)[2]
            for other in labels:
                reply = reply.partition(other)[0]
            recorder.said(*origin.answer(question, reply.strip(), options))


def _split(record: Record, text: str, *, before_prompt: bool) -> list[tuple[str, str]]:
    if _INJECTED.match(text):
        return [(origin.INJECTED, text)]
    # Where the harness has added to a prompt, it logs what was typed beside it.
    if (shown := record.system_payload.display_text) and shown != text and shown in text:
        before, _, after = text.rpartition(shown)
        return [(origin.INJECTED, before), *origin.split(shown), (origin.INJECTED, after)]
    return origin.split(text, _OWN_TAGS, before_prompt=before_prompt)
