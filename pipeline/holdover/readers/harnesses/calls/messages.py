"""A message in any of the known shapes, as a list of parts.

The shapes are OpenAI's Chat and Responses, Anthropic's Messages, OpenTelemetry's GenAI and LangChain's. Their names
do not clash, so one reading serves them all.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from holdover.readers import origin
from holdover.readers.decoding.log import text_of
from holdover.readers.decoding.salvage import number

_ROLES = {
    **dict.fromkeys(("user", "human", "humanmessagechunk"), "user"),
    **dict.fromkeys(("assistant", "ai", "model", "aimessagechunk"), "assistant"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_TEXTS = ("text", "input_text", "output_text", "refusal")
_CALLS = ("_call", "tool_use")
_RESULTS = ("_call_output", "tool_result", "tool_call_response")
_decode = msgspec.json.Decoder(float_hook=number).decode


class Part(msgspec.Struct, gc=False):
    speaker: str
    # An event's kind, or `system` or `compaction`.
    kind: str
    text: str = ""
    call_id: str = ""
    tool: str = ""
    arguments: Any = None
    failed: bool = False


def parsed(value: Any) -> Any:
    """What a string of JSON holds. Anything else stays as it is."""
    if isinstance(value, str) and value[:64].lstrip().startswith(("{", "[")):
        try:
            return _decode(value)
        except (ValueError, RecursionError):
            return value
    return value


def members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def name_in(holder: dict[str, Any], *keys: str) -> str:
    """The first of these members that is a string or a number, and not empty."""
    for key in keys:
        if (value := holder.get(key)) and type(value) in (str, int):
            return str(value)
    return ""


def role_of(message: dict[str, Any]) -> str | None:
    return _ROLES.get(name_in(message, "role", "type").strip().lower())


def parts_of(message: Any) -> Iterator[Part]:
    if isinstance(message, str):
        message = {"role": "user", "content": message}
    message = members(message)
    if "content" not in message:
        # LangChain's two ways of saving a message.
        message = members(message.get("kwargs") or message.get("data")) or message
    role = role_of(message)
    if role is None:
        # The Responses API's calls, results and reasoning are items with no role.
        yield from () if message.get("role") else _part(message, "assistant", False)
        return
    content = message.get("parts") or message.get("content")
    blocks = content if isinstance(content, list) else [content]
    if role == "tool" and not (blocks and name_in(members(blocks[0]), "type").endswith(_RESULTS)):
        call_id = name_in(message, "tool_call_id", "name")
        yield Part("tool", "tool_result", _output(content), call_id, failed=message.get("status") == "error")
        return
    if thought := name_in(message, "reasoning_content"):
        yield Part("assistant", "thinking", thought)
    found = [part for at, block in enumerate(blocks, 1) for part in _part(block, role, at < len(blocks))]
    yield from found
    if role != "assistant":
        return
    # LangChain lists a call both in the content and apart.
    listed = {part.call_id for part in found if part.kind == "tool_call"}
    for call in items(message.get("tool_calls")) or [message.get("function_call")]:
        if isinstance(call, dict) and (part := _call(call)).call_id not in listed:
            yield part
    # LiteLLM's place for Anthropic's blocks in a reply of OpenAI's shape.
    for block in items(members(message.get("provider_specific_fields")).get("compaction_blocks")):
        yield from _part(block, role, False)


def _part(block: Any, role: str, more: bool) -> Iterator[Part]:
    block = {"text": block} if isinstance(block, str) else members(block)
    kind = name_in(block, "type") or "text"
    if kind in _TEXTS:
        text = name_in(block, "text", "content", "refusal")
        if role == "user":
            for kind, piece in origin.split(text, before_prompt=more):
                yield Part("user" if kind == origin.TYPED else "harness", kind, piece)
        elif text.strip():
            yield Part("harness", "system", text) if role == "system" else Part("assistant", "text", text)
    elif kind in ("thinking", "reasoning"):
        thought = name_in(block, "thinking", "reasoning", "content")
        if thought := thought or text_of(block.get("summary") or block.get("content")):
            yield Part("assistant", "thinking", thought)
    elif kind.startswith("compaction"):
        # Anthropic's block with null content is a compaction that failed, and changed nothing.
        summary, sealed = block.get("content"), name_in(block, "encrypted_content", "id")
        if isinstance(summary, str):
            yield Part("harness", "compaction", summary)
        elif sealed and not ("content" in block and "id" not in block):
            yield Part("harness", "compaction", call_id=sealed)
    elif kind.endswith(_RESULTS):
        output = next((block[key] for key in ("content", "output", "response", "result") if key in block), "")
        call_id = name_in(block, "tool_use_id", "call_id", "id")
        yield Part("tool", "tool_result", _output(output), call_id, failed=block.get("is_error") is True)
    elif kind.endswith(_CALLS):
        yield _call(block)


def _call(call: dict[str, Any]) -> Part:
    inner = members(call.get("function") or call.get("custom")) or call
    arguments: Any = next((inner[key] for key in ("arguments", "input", "args", "action") if inner.get(key)), {})
    tool = name_in(inner, "name", "type")
    return Part("assistant", "tool_call", "", name_in(call, "call_id", "id"), tool, parsed(arguments))


def _output(content: Any) -> str:
    return text_of(content) or (msgspec.json.encode(content, order="sorted").decode() if members(content) else "")


def reply_in(response: Any) -> list[Any]:
    """The messages of a response."""
    response = parsed(response)
    if isinstance(response, str):
        return [{"role": "assistant", "content": response}]
    if isinstance(response, list):
        return response
    response = members(response)
    if choices := items(response.get("choices")):
        return [{"role": "assistant", **members(members(choices[0]).get("message"))}]
    if generations := items(response.get("generations")):
        return [members(generation).get("message") for generation in items(generations[0])[:1]]
    return items(response.get("output")) or [{"role": "assistant", **response}]
