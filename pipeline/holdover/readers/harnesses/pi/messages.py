"""The events of a message of Pi or its forks: who said it, and what its tool calls did."""

import re
from typing import Any

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.pi import claw
from holdover.readers.harnesses.pi.records import Block, Message
from holdover.readers.model import Event
from holdover.readers.recorder import Recorder, clear
from holdover.readers.tools import open_tasks, target_of

# Pi itself has no tool to ask or plan. Those are its published extensions', oh-my-pi's and OpenClaw's.
ACTIONS = {
    "read": "read",
    **dict.fromkeys(("edit", "write", "apply_patch", "ast_edit"), "edit"),
    **dict.fromkeys(("bash", "powershell", "exec"), "run"),
    **dict.fromkeys(("question", "questionnaire", "ask", "ask_user"), "ask"),
    **dict.fromkeys(("todo", "todo_write", "update_plan", "progress_card"), "plan"),
}
# Pi expands /skill:name and @file into the prompt.
_EXPANSIONS = re.compile("skill|file")
# oh-my-pi's patches name each file with a tag of its content.
_TAGGED_PATH = re.compile(r"^\[([^#\n]+)#\w*\]$", re.MULTILINE)
# oh-my-pi's read takes a range of lines after the path.
_LINE_RANGE = re.compile(r":(?:raw|\d[\d,+-]*)(?::raw)?$")


class Messages:
    def __init__(self, recorder: Recorder, *, in_claw: bool) -> None:
        self.in_claw = in_claw
        # By the id of their call.
        self.results: dict[str | None, Event] = {}
        self._recorder = recorder
        self._arguments: dict[str | None, Any] = {}

    def add(self, message: Message) -> None:
        recorder, role = self._recorder, message.role
        content = [message.content] if isinstance(message.content, str) else message.content
        blocks = [Block("text", text=block) if isinstance(block, str) else block for block in content]
        # OpenClaw logs as the assistant's what it delivered to a channel, and does not send that to the model.
        if role == "assistant" and message.provider != claw.NAME:
            for block in blocks:
                if block.type == "toolCall":
                    self._call(block)
                else:
                    recorder.add("assistant", "thinking" if block.thinking else "text", block.thinking or block.text)
        elif role == "user":
            texts = [block.text for block in blocks if block.text]
            for place, text in enumerate(texts, 1):
                self._prompt(message, text, before_prompt=place < len(texts))
        else:
            text = message.output or message.summary or "\n".join(block.text for block in blocks if block.text)
            if role == "toolResult":
                self._result(message, text)
            else:
                recorder.add("harness", "injected", text)

    def _prompt(self, message: Message, text: str, *, before_prompt: bool) -> None:
        recorder = self._recorder
        self.in_claw = self.in_claw or claw.marks_prompt(text)
        recorder.session.subagent |= self.in_claw and claw.starts_subagent(text)
        sent_by = message.provenance.kind if message.provenance else "external_user"
        if message.synthetic or message.attribution == "agent" or sent_by != "external_user":
            recorder.add("harness", "injected", text)
        elif self.in_claw:
            pieces = [(kind, piece) for kind, piece in claw.split(text) if piece.strip()]
            # An address can name the message as a whole, so that stays, outside the conversation.
            if len(pieces) > 1 and (whole := recorder.add("harness", "injected", text)):
                whole.aside = True
            recorder.pieces(pieces, claw.via(text))
        else:
            recorder.pieces(origin.split(text, _EXPANSIONS, before_prompt=before_prompt))

    def _call(self, block: Block) -> None:
        call, arguments = self._recorder.call(block.name, block.arguments, block.id), block.arguments
        if call.action in ("ask", "plan"):
            self._arguments[block.id] = arguments
        elif self.in_claw and block.name == "message":
            # In a group, OpenClaw's agent speaks through this tool.
            self._recorder.said("assistant", text_of(_mapping(arguments).get("message")), None)
        elif call.action == "read" and call.target:
            call.target = _LINE_RANGE.sub("", call.target)
        elif call.action == "edit" and not call.target and isinstance(arguments, dict):
            patch = arguments.get("input")
            paths = _TAGGED_PATH.findall(patch) if isinstance(patch, str) else _listed(arguments.get("paths"))
            call.target = target_of(patch) or "\n".join(dict.fromkeys(map(str, paths))) or None

    def _result(self, message: Message, output: str) -> None:
        details, recorder = _mapping(message.details), self._recorder
        # OpenClaw's tools report an error or an exit code in a result that is not marked as one.
        failed = message.is_error or details.get("status") in ("error", "failed") or bool(details.get("exitCode"))
        call = recorder.result(output, message.tool_call_id, failed)
        self.results[message.tool_call_id] = result = recorder.session.events[-1]
        if message.pruned_at:
            clear([result])
        if call and call.action in ("ask", "plan"):
            arguments = _mapping(self._arguments.pop(message.tool_call_id, None))
            if call.action == "plan":
                call.tasks = None if failed else _tasks(arguments, details)
            elif not failed:
                for said in _answers(arguments, details):
                    recorder.said(*said)


def _tasks(arguments: dict[str, Any], details: dict[str, Any]) -> str | None:
    if "phases" in details:
        tasks = [
            _mapping(task) for phase in _listed(details["phases"]) for task in _listed(_mapping(phase).get("tasks"))
        ]
        return open_tasks([task for task in tasks if task.get("status") != "abandoned"], "content")
    if "todos" in details:
        return open_tasks([task for task in _listed(details["todos"]) if not _mapping(task).get("done")], "text")
    return open_tasks(arguments.get("plan"), "step") if "plan" in arguments or "markdown" in arguments else None


def _answers(arguments: dict[str, Any], details: dict[str, Any]) -> list[origin.Said]:
    questions = origin.questions_of(arguments if "questions" in arguments else {"questions": [arguments]})
    given = details.get("results") or details.get("answers") or [details]
    if isinstance(given, dict):
        given = [{"id": name, "answer": reply} for name, reply in _mapping(given.get("answers")).items()]
    said = []
    for result in map(_mapping, _listed(given)):
        for asked, question, options in questions:
            if len(questions) == 1 or asked.get("id") == result.get("id"):
                # oh-my-pi picks an option itself when nobody answers in time.
                chosen = None if result.get("timedOut") else result.get("selectedOptions")
                replies = (chosen, *map(result.get, ("answer", "label", "customInput", "note")))
                said += [origin.answer(question or asked.get("prompt"), reply, options) for reply in replies if reply]
    return said


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
