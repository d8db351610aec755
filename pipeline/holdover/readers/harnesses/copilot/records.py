"""The fields of Copilot CLI's events that matter here. The decoder skips all others."""

import re
from typing import Any

from msgspec import Struct, field

START, COMPLETE, LINK = "session.compaction_start", "session.compaction_complete", "session.journal_link"
TURNS = frozenset({"user.message", "assistant.message", "tool.execution_complete", "system.notification"})
SETTINGS = frozenset({"session.start", "session.resume", "session.model_change", "session.context_changed"})
_CHANGES = ("session.snapshot_rewind", "session.context_cleared", "session.truncation", "session.task_complete")
READ_TYPES = TURNS | SETTINGS | {START, COMPLETE, LINK, *_CHANGES}
BOOKKEEPING = re.compile(
    r"abort|system\.message|tool\.(execution_start|user_requested)"
    r"|(hook|permission|subagent|skill|command|mcp|model|user_input|external_tool|human_response|tool_search)\..*"
    r"|assistant\.(turn_start|turn_end|reasoning|intent|usage|fusion_\w+)"
    r"|session\.(info|warning|error|idle|shutdown|handoff|binary_asset|completion_receipt|compaction_summarized"
    r"|(usage|fusion|schedule|permission|auto|mode|model|request_body)_\w+|canvas\.\w+|\w+_(changed|loaded))"
)


class Folder(Struct, gc=False):
    cwd: str | None = None


class Request(Struct, gc=False, rename="camel"):
    tool_call_id: str | None = None
    name: str = ""
    arguments: Any = None


class Result(Struct, gc=False, rename="camel"):
    content: Any = None
    message: Any = None
    model: str | None = None
    exit_code: int | None = None


class HookOutput(Struct, gc=False, rename="camel"):
    additional_context: Any = None


class Data(Struct, gc=False, rename="camel"):
    content: Any = None
    transformed_content: Any = None
    source: Any = None
    delivery: Any = None
    is_autopilot_continuation: bool = False
    model: str | None = None
    reasoning_text: str | None = None
    tool_requests: list[Request] | None = None
    tool_call_id: str | None = None
    parent_tool_call_id: str | None = None
    result: Result | str | None = None
    error: Result | str | None = None
    shell_execution: Result | None = None
    output: HookOutput | str | None = None
    summary: Any = None
    session_id: str | None = None
    copilot_version: str | None = None
    context: Folder | str | None = None
    cwd: str | None = None
    selected_model: str | None = None
    new_model: str | None = None
    success: bool | None = None
    summary_content: str | None = None
    pre_compaction_tokens: int | None = None
    compaction_tokens_used: Result | None = None
    trigger: str | None = None
    messages_removed_during_truncation: int = 0
    post_truncation_messages_length: int | None = None
    pre_truncation_tokens_in_messages: int | None = None
    up_to_event_id: str | None = None
    event_ids: list[str] | None = None
    previous_file: str | None = None


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    data: Data = field(default_factory=Data)
    agent_id: str | None = None
    id: str | None = None
    timestamp: str | None = None
    # A rotated journal's copy of an earlier record.
    checkpoint: Any = None
