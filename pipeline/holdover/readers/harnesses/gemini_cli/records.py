"""The fields of Gemini CLI's chat records that matter here, and the content that a message holds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct, field, structs

from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.gemini_cli import wrappers

_ACKNOWLEDGEMENTS = ("Got it. Thanks for the additional context!", "Got it. Thanks for the context!")


class Call(Struct, gc=False):
    id: str | None = None
    name: str = ""
    args: Any = None
    response: Any = None
    result: "list[Part | str] | Part | str | None" = None


class Part(Struct, gc=False, rename="camel"):
    text: str = ""
    thought: Any = None
    function_call: Call | None = None
    function_response: Call | None = None


class Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class Tokens(Struct, gc=False):
    total: int | None = None


class Patch(Struct, gc=False, rename="camel"):
    remove_ids: list[str] = []
    updates: "list[Record]" = []


class Record(Struct, gc=False, rename="camel"):
    """A message, the header, or an edit of the list of messages."""

    id: str = ""
    timestamp: str | None = None
    type: str = ""
    content: list[Part | str] | Part | str | None = None
    thoughts: list[Thought] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    tool_calls: list[Call] | None = None
    session_id: str | None = None
    kind: str | None = None
    project_hash: str | None = None
    start_time: str | None = None
    last_updated: str | None = None
    messages: "list[Record] | None" = None
    set: "Record | None" = field(default=None, name="$set")
    patch: Patch | None = field(default=None, name="$patch")
    rewind_to: str | None = field(default=None, name="$rewindTo")

    @property
    def text(self) -> str:
        return "".join(part.text for part in _parts(self.content) if not part.thought)

    @property
    def managed_summary(self) -> str | None:
        return next((part.text for part in _parts(self.content) if wrappers.is_managed_summary(part.text)), None)

    @property
    def summary(self) -> str:
        return self.managed_summary or self.text

    def without_summary(self) -> "Record":
        """A managed summary can share a message with the first prompt that was kept."""
        summary = self.managed_summary
        return structs.replace(self, content=[p for p in _parts(self.content) if summary and p.text != summary])

    @property
    def acknowledges_snapshot(self) -> bool:
        return self.type == "gemini" and not self.model and self.text.strip() == _ACKNOWLEDGEMENTS[0]


class Piece(NamedTuple):
    """A content block. `name` is what a copy of it under a new id has too."""

    speaker: str
    kind: str
    name: str
    content: Any
    error: bool = False


def pieces(message: Record) -> Iterator[Piece]:
    parts = _parts(message.content)
    if message.type == "user":
        injected = False
        for text in (part.text for part in parts if part.text.strip()):
            injected = injected or text.lstrip().startswith(wrappers.REFERENCED_FILES)
            yield Piece("harness", "injected", text, text) if injected else Piece("user", "text", text, text)
    else:
        thoughts = [f"{thought.subject}\n{thought.description}".strip() for thought in message.thoughts or ()]
        for text in filter(None, thoughts or [part.text for part in parts if part.thought]):
            yield Piece("assistant", "thinking", text, text)
        if name := (text := message.text).strip():
            stock = name in _ACKNOWLEDGEMENTS and not message.model
            yield Piece("harness", "injected", name, text) if stock else Piece("assistant", "text", name, text)
    for call in [part.function_call for part in parts if part.function_call] + (message.tool_calls or []):
        yield Piece("assistant", "tool_call", call.id or call.name, call)
        parts += _parts(call.result)
    for part in parts:
        if result := part.function_response:
            response, error = result.response, False
            if isinstance(response, dict):
                error = bool(response.get("error"))
                response = response.get("output") or response.get("error") or response.get("content")
            yield Piece("tool", "tool_result", result.id or result.name, text_of(response), error)


def _parts(content: list[Part | str] | Part | str | None) -> list[Part]:
    listed = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in listed]
