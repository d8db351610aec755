"""Spans of OpenTelemetry's GenAI conventions and of OpenInference, as calls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec
from msgspec import Raw, Struct

from holdover.readers.harnesses.calls.history import CLIP_MARKS, Block, Call, History
from holdover.readers.harnesses.calls.messages import items, members, name_in, parsed
from holdover.readers.harnesses.calls.requests import Request, call_of, request_in, time_of

_CHATS = ("", "chat", "generate_content", "text_completion")
_NUMBERED = re.compile(r"(\w+\.\w+\.)(\d{1,9})(?:\.|\Z)")
_decode_list = msgspec.json.Decoder(list[Raw]).decode


class _Value(Struct, rename="camel", gc=False):
    string_value: str | None = None
    int_value: str | int | None = None
    bool_value: bool | None = None
    double_value: float | str | None = None
    array_value: "_Values | None" = None
    kvlist_value: "_Attributes | None" = None


class _Values(Struct, gc=False):
    values: list[_Value] = []


class _Attribute(Struct, gc=False):
    key: str = ""
    value: _Value | None = None


class _Attributes(Struct, gc=False):
    values: list[_Attribute] = []


class _Event(Struct, gc=False):
    attributes: list[_Attribute] = []


class _Span(Struct, rename="camel", gc=False):
    trace_id: str = ""
    start_time_unix_nano: str | float = 0
    attributes: list[_Attribute] = []
    events: list[_Event] = []


class _ScopeSpans(Struct, gc=False):
    spans: list[_Span] = []


class ResourceSpans(Struct, rename="camel", gc=False):
    scope_spans: list[_ScopeSpans] = []


def calls_in(line: int, resources: list[ResourceSpans], history: History) -> Iterator[Call]:
    """The calls in one record of OTLP JSON."""
    for span in (span for resource in resources for scope in resource.scope_spans for span in scope.spans):
        attributes = _plain_members(span.attributes)
        for event in span.events:
            attributes = _plain_members(event.attributes) | attributes
        if call := call_in(line, attributes, span.start_time_unix_nano, span.trace_id, history):
            yield call


def _plain_members(attributes: list[_Attribute]) -> dict[str, Any]:
    return {found.key: value.string_value or _plain(value) for found in attributes if (value := found.value)}


def _plain(value: _Value) -> Any:
    if value.array_value:
        return list(map(_plain, value.array_value.values))
    if value.kvlist_value:
        return _plain_members(value.kvlist_value.values)
    if value.int_value is not None:
        with suppress(ValueError):
            return int(value.int_value)
    return next((held for held in (value.string_value, value.bool_value, value.double_value) if held is not None), None)


def call_in(line: int, attributes: dict[str, Any], start: Any, trace_id: str, history: History) -> Call | None:
    """None if the span is no call to a chat model, or its content was not recorded."""
    call = None
    if "gen_ai.input.messages" in attributes and name_in(attributes, "gen_ai.operation.name") in _CHATS:
        call = _gen_ai(line, attributes, history)
    elif attributes.get("openinference.span.kind") == "LLM":
        call = _open_inference(line, attributes, history)
    elif "gen_ai.prompt.0.role" in attributes:
        # The conventions' earlier form, which OpenLLMetry writes.
        call = _flattened(line, attributes, "gen_ai.prompt.", "gen_ai.completion.", history)
    if call:
        call.timestamp = time_of(float(start) if isinstance(start, str) and start.isdecimal() else start)
        call.session_id = name_in(attributes, "gen_ai.conversation.id", "session.id") or call.session_id
        call.model = name_in(attributes, "gen_ai.request.model", "llm.model_name") or call.model
        call.id = call.id or name_in(attributes, "gen_ai.response.id")
        call.trace_id = trace_id
        tokens = attributes.get("gen_ai.usage.input_tokens") or attributes.get("llm.token_count.prompt")
        call.tokens = int(tokens) if type(tokens) in (int, float) and 0 < tokens < 1e18 else call.tokens  # type: ignore
    return call


def _gen_ai(line: int, attributes: dict[str, Any], history: History) -> Call:
    given = attributes["gen_ai.input.messages"]
    request = request_in(given if isinstance(given, str) else msgspec.json.encode(given).decode())
    if request is None:
        return Call(line=line, remains=str(given))
    request.system = parsed(attributes.get("gen_ai.system_instructions"))
    # Several messages are several choices.
    return call_of(line, request, items(parsed(attributes.get("gen_ai.output.messages")))[:1], history)


def _open_inference(line: int, attributes: dict[str, Any], history: History) -> Call | None:
    """The raw request is best, since the SDK keeps only 128 attributes of the flattened one."""
    given = attributes.get("input.value")
    request = request_in(given) if isinstance(given, str) else None
    if request is None or (isinstance(request.messages, list) and not _unnest(request)):
        # A limit on the length of attributes shows as JSON that stops short.
        limit = len(given) if isinstance(given, str) and given.startswith("{") and parsed(given) is given else None
        return _flattened(line, attributes, "llm.input_messages.", "llm.output_messages.", history, limit)
    response = parsed(attributes.get("output.value"))
    call = call_of(line, request, response if isinstance(response, dict) else None, history)
    call.reply = call.reply or _reply(attributes, "llm.output_messages.", None, history)
    return call


def _unnest(request: Request) -> bool:
    """LangChain's raw request is a batch of one. False if what it holds is no messages."""
    first = bytes(memoryview(request.messages[0])[:1]) if request.messages else b""  # type: ignore[arg-type]
    if first == b"[":
        request.messages = _decode_list(request.messages[0])  # type: ignore[index]
    return first in (b"[", b"{")


def _flattened(
    line: int, attributes: dict[str, Any], inputs: str, outputs: str, history: History, limit: int | None = None
) -> Call | None:
    messages = _messages(attributes, inputs, limit)
    if not messages:
        return None
    if max(messages) >= len(messages) or not all("role" in message for message in messages.values()):
        # Past its limit on their number, the SDK drops attributes. What is left would look like a cut.
        return Call(line=line, remains=name_in(attributes, "input.value"))
    runs = history.runs([history.of_fields(fields, _nested) for fields in messages.values()])
    return Call(line=line, runs=runs, reply=_reply(attributes, outputs, limit, history))


def _reply(attributes: dict[str, Any], prefix: str, limit: int | None, history: History) -> tuple[Block, ...]:
    return history.reply(map(_nested, _messages(attributes, prefix, limit).values()))


def _messages(attributes: dict[str, Any], prefix: str, limit: int | None) -> dict[int, dict[str, Any]]:
    """The fields of each message, by its number."""
    messages: defaultdict[int, dict[str, Any]] = defaultdict(dict)
    for (side, number, field), value in zip(map(_field, attributes), attributes.values(), strict=True):
        if side == prefix:
            clipped = limit and isinstance(value, str) and len(value) == limit
            messages[number][field] = value + CLIP_MARKS[0] if clipped else value
    return dict(sorted(messages.items()))


@lru_cache(maxsize=1 << 15)
def _field(key: str) -> tuple[str, int, str]:
    """The three parts of a key such as `llm.input_messages.0.message.tool_calls.0.tool_call.id`."""
    if not (found := _NUMBERED.match(key)):
        return "", 0, ""
    steps = (step for step in key[found.end() :].split(".") if step not in ("message", "tool_call", "message_content"))
    return found[1], int(found[2]), ".".join(steps)


def _nested(fields: dict[str, Any]) -> dict[str, Any]:
    message: dict[str, Any] = {}
    for field, value in fields.items():
        *steps, name = field.split(".")
        holder = message
        for step in steps:
            holder = members(holder.setdefault(step, {}))
        holder[name] = value
    message["content"] = _numbered(message.get("contents")) or message.get("content")
    message["tool_calls"] = _numbered(message.get("tool_calls"))
    return message


def _numbered(tree: Any) -> list[dict[str, Any]]:
    found = {int(key): members(value) for key, value in members(tree).items() if key.isdecimal() and len(key) < 10}
    return [found[number] for number in sorted(found)]
