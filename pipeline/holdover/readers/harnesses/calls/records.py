"""The records of a log of calls: a request with its response, or what LiteLLM logs of them."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from holdover.readers.harnesses.calls.history import Call, History
from holdover.readers.harnesses.calls.messages import members, parsed
from holdover.readers.harnesses.calls.requests import Request, call_of, request_in, time_of
from holdover.readers.harnesses.calls.spans import ResourceSpans

_NO_CHAT = ("embedding", "image", "speech", "transcription", "rerank", "moderation", "count_tokens", "mcp")


class Record(Struct, gc=False):
    request: Request | str | None = None
    response: Any = None
    timestamp: str | float | None = None
    session_id: str | int | None = None
    # LiteLLM's payloads, and rows of its table of spending.
    call_type: str | None = None
    start: str | float | None = msgspec.field(default=None, name="startTime")
    model: Any = None
    messages: list[Raw] | str | dict[str, Any] | None = None
    model_parameters: Request | None = None
    proxy_server_request: Request | str | None = None
    resource_spans: list[ResourceSpans] | None = msgspec.field(default=None, name="resourceSpans")


def is_call(record: dict[str, Any]) -> bool:
    request = members(parsed(record.get("request")))
    if "messages" in request or ("input" in request and ("model" in request or "response" in record)):
        return True
    return "litellm_call_id" in record or ("call_type" in record and "startTime" in record)


def call_in(line: int, record: Record, history: History) -> Call | None:
    """None if the record has no input, as when it is no call to a chat model."""
    request = request_in(record.request) or request_in(record.proxy_server_request)
    if request is None and (given := request_in(record.messages)):
        request = msgspec.structs.replace(record.model_parameters or given, messages=given.messages or given.input)
    if request is None or any(word in (record.call_type or "") for word in _NO_CHAT):
        return None
    call = call_of(line, request, record.response, history)
    call.timestamp = time_of(record.timestamp or record.start)
    call.session_id = str(record.session_id or call.session_id)
    call.model = call.model or (record.model if isinstance(record.model, str) else None)
    return call
