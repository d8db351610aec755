"""Turns the content of Claude Code's messages into events."""

from collections.abc import Iterable
from typing import Any

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.claude_code import answers, calls, wrappers
from holdover.readers.harnesses.claude_code.queue import Queue
from holdover.readers.harnesses.claude_code.records import Attachment, Block, Record, ToolUseResult
from holdover.readers.model import Event, Session
from holdover.readers.recorder import clear

# The `block` of a queued prompt is beyond those of the record that it follows.
_QUEUED = 1 << 56
_NO_RESULT = ToolUseResult()


class Blocks:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.model: str | None = None
        self.queue = Queue()
        session.actions = calls.ACTIONS
        self._tasks = calls.Tasks()
        self._arguments: dict[str | None, dict[str, Any]] = {}
        self._results: dict[str | None, Event] = {}
        self._delivered: dict[str, Event] = {}
        self._queued = 0

    def add(self, key: str, index: int, line: int, record: Record, block: Block, *, more: bool) -> None:
        """Add one block of a user or assistant record. `more` says that further text follows it."""
        session, time, message = self.session, record.timestamp, record.message
        model = message.model if message and record.type == "assistant" else None
        spoken = record.type == "assistant" and model != "<synthetic>" and not record.is_api_error_message
        model = model if spoken else None
        self.model = model or self.model
        if block.type == "tool_result":
            self.result(key, index, line, record, block)
        elif block.type in ("tool_use", "server_tool_use"):
            self.call(key, index, line, time, block, model)
        elif block.thinking:
            session.add(key, index, line, time, "assistant", "thinking", block.thinking, model)
        elif not block.text or block.text.isspace():
            return
        elif spoken:
            session.add(key, index, line, time, "assistant", "text", block.text, model)
        elif record.type == "assistant" or record.is_injected:
            session.add(key, index, line, time, "harness", "injected", block.text)
        else:
            via = "queue" if record.prompt_source == "queued" else None
            pieces = wrappers.split_prompt(block.text, marked=record.origin is not None, before_prompt=more)
            if self._prompt(key, index, line, time, pieces, via):
                self.queue.prompted(block.text)

    def call(self, key: str, index: int, line: int, time: str | None, block: Block, model: str | None) -> None:
        call = self.session.add_call(key, index, line, time, block.name, block.input, model, block.id)
        if call.action in ("plan", "ask") and isinstance(block.input, dict):
            self._arguments[block.id] = block.input
            self._tasks.called(call, block.input)

    def result(self, key: str, index: int, line: int, record: Record, block: Block) -> None:
        session, call_id = self.session, block.tool_use_id
        output = block.content if type(block.content) is str else text_of(block.content)
        self._results[call_id] = session.add(key, index, line, record.timestamp, "tool", "tool_result", output)
        call = session.answer(call_id, output, block.is_error is True)
        if block.is_error or not call or call.action in ("plan", "ask"):
            for event in session.add_said(self._results[call_id], self._within(call, record, block, output)):
                event.model = self.model if event.speaker == "assistant" else None

    def _within(self, call: Event | None, record: Record, block: Block, output: str) -> Iterable[origin.Said]:
        arguments = self._arguments.pop(block.tool_use_id, {})
        result = record.tool_use_result or record.stream_result
        result = result if isinstance(result, ToolUseResult) else _NO_RESULT
        if call:
            self._tasks.answered(call, arguments, output)
        if block.is_error:
            if not answers.is_refusal(output):
                return ()
            if call:
                call.error = None
            return answers.in_refusal(arguments, output)
        if call.action == "ask" if call else result.questions:
            return answers.in_answer(arguments, output, result)
        return answers.in_approval(arguments, output, result) if call and call.tool == "ExitPlanMode" else ()

    def _prompt(
        self, key: str, index: int, line: int, time: str | None, pieces: list[tuple[str, str]], via: str | None
    ) -> Event | None:
        """Gives the event of what was typed, if anything was."""
        via = "plan" if pieces and pieces[0][1].startswith(wrappers.PLAN_OPENING) else via
        events = self.session.add_pieces(key, index, line, time, pieces, via)
        return next((event for event in events if event.kind == origin.TYPED), None)

    def attachment(self, key: str, line: int, time: str | None, attachment: Attachment) -> None:
        if attachment.type != "queued_command":
            if text := text_of(attachment.content) or _hook_context(attachment.response):
                self.session.add(key, 0, line, time, "harness", "injected", text)
            return
        text = text_of(attachment.prompt)
        if early := self._delivered.pop(text, None):
            # Its own record came late.
            early.speaker, early.kind, early.via, early.aside = "harness", "injected", None, True
        else:
            self.queue.logged(text)
        typed = not attachment.is_meta and (attachment.origin is None or attachment.origin.kind == "human")
        if typed and attachment.command_mode in (None, "prompt"):
            self._prompt(key, 0, line, time, wrappers.split_prompt(text, marked=bool(attachment.origin)), "queue")

    def deliver(self, after: str) -> None:
        """Add the queued prompts that have no record. They share the fate of the record that they came after."""
        delivered, self.queue.delivered = self.queue.delivered, []
        for item in delivered:
            self._queued += 1
            pieces = wrappers.split_prompt(item.text)
            if event := self._prompt(after, _QUEUED + self._queued, item.line, item.timestamp, pieces, "queue"):
                self._delivered = {item.text: event}

    def clear_results(self, call_ids: Iterable[str]) -> None:
        clear([self._results[name] for name in call_ids if name in self._results])


def _hook_context(response: Any) -> str:
    """What a hook that ran in the background added."""
    output = response.get("hookSpecificOutput") if isinstance(response, dict) else None
    return text_of(output.get("additionalContext")) if isinstance(output, dict) else ""
