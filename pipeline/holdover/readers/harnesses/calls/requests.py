"""A request and its response, in the shape of any of the three APIs, as a call."""

from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from holdover.readers.harnesses.calls.history import Call, History
from holdover.readers.harnesses.calls.messages import members, name_in, parsed, reply_in
from holdover.readers.model import iso_time
from holdover.readers.recorder import moment

_INPUT_TOKENS = ("prompt_tokens", "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Request(Struct, gc=False):
    model: Any = None
    messages: list[Raw] | str | None = None
    input: list[Raw] | str | None = None
    system: Any = None
    instructions: Any = None
    previous_response_id: str | None = None
    conversation: Any = None
    metadata: Any = None
    client_metadata: Any = None


_decode_request = msgspec.json.Decoder(Request | list[Raw]).decode


def request_in(value: Any) -> Request | None:
    """A request, or only its messages. A database's export has them as a string of JSON."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = _decode_request(value)
    if isinstance(value, list):
        value = Request(messages=value)
    return value if isinstance(value, Request) and (value.messages or value.input) else None


def call_of(line: int, request: Request, response: Any, history: History) -> Call:
    given, response = request.messages or request.input or [], parsed(response)
    messages = [history.message(given)] if isinstance(given, str) else history.of_bytes(line, given)
    about = members(response)
    usage = members(about.get("usage"))
    conversation = request.conversation
    conversation_id = conversation if isinstance(conversation, str) else name_in(members(conversation), "id")
    return Call(
        line=line,
        session_id=_session_in(request) or conversation_id,
        api="responses" if request.input else "messages" if request.system or "content" in about else "chat",
        model=request.model if isinstance(request.model, str) else name_in(about, "model") or None,
        tokens=sum(count for key in _INPUT_TOKENS if type(count := usage.get(key)) is int) or None,
        id=name_in(about, "id"),
        previous_id=request.previous_response_id or "",
        conversation_id=conversation_id,
        instructions=history.instructions(request.system or request.instructions),
        runs=history.runs(messages),
        reply=history.reply(reply_in(response)),
    )


def time_of(value: str | float | None) -> str | None:
    if isinstance(value, str):
        return moment(value) or None
    if not value:
        return None
    # Seconds, or a thousandth, millionth or billionth of one: any date since 1974 tells which.
    return next((iso_time(value * scale) for scale in (1e3, 1, 1e-3, 1e-6) if value * scale < 1e14), None)


def _session_in(request: Request) -> str:
    metadata = members(request.metadata)
    # Claude Code puts a JSON object in `user_id`, and Codex has a field of its own.
    holders = (metadata, members(parsed(metadata.get("user_id"))), members(request.client_metadata))
    return next(filter(None, (name_in(holder, "session_id", "thread_id", "conversation_id") for holder in holders)), "")
