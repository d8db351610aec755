"""Calls, over one copy of what they hold.

Each call repeats the history, so a message is known by a hash of its bytes, and is decoded the first time only. Tool
input and output are measured and let go. Memory therefore goes by what was said, and not by how often it was sent.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, compress, count
from operator import attrgetter, not_
from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh3_64_intdigest

from holdover.readers.decoding.log import Log
from holdover.readers.harnesses.calls import actions
from holdover.readers.harnesses.calls.messages import Part, members, name_in, parts_of, role_of
from holdover.readers.model import Event

NAME = "calls"
# What LiteLLM and OpenInference leave where they have shortened or hidden content.
CLIP_MARKS = ("litellm_truncated", "truncated by litellm")
_HIDDEN = ("redacted-by-litellm", "__REDACTED__")
# Clients add and drop the other kinds at will, so only these tell how the history changed.
_COMPARED = frozenset({"text", "tool_call", "tool_result", "compaction"})
_MESSAGES_IN_A_RUN = 32
_LONG_TEXT = 2000
_SHORTEST_BRIEF = 20
_encode = msgspec.json.Encoder().encode
_canonical = msgspec.json.Encoder(order="sorted").encode
_said, _blocks = attrgetter("said"), attrgetter("blocks")


class Block(Struct, eq=False, gc=False):
    """A piece of content. There is one for each content, so `is` compares them."""

    mark: int
    # The mark as bytes, by which a row of blocks is hashed.
    code: bytes
    speaker: str
    kind: str
    # Prompts that a program fills in differ in little, so long ones share their paragraphs.
    paragraphs: tuple[str, ...] = ()
    joint: str = ""
    call_id: str = ""
    # For a tool's call or result: its event, less its place.
    event: Event | None = None
    # For a tool call: the marks of its arguments, one of which may be a subagent's prompt.
    briefs: tuple[int, ...] = ()
    # For a tool's result, if it failed: the end of its output.
    failure: str | None = None

    @property
    def text(self) -> str:
        return self.joint.join(self.paragraphs)

    @property
    def clipped(self) -> bool:
        text = self.text
        return text in _HIDDEN or any(mark in text for mark in CLIP_MARKS)


class Message(Struct, eq=False, gc=False):
    blocks: tuple[Block, ...]
    said: tuple[Block, ...]


class Call(Struct, eq=False, kw_only=True):
    line: int
    timestamp: str | None = None
    session_id: str = ""
    # The shape that it came in.
    api: str = ""
    model: str | None = None
    tokens: int | None = None
    trace_id: str = ""
    # The id of its response.
    id: str = ""
    # The response, or the conversation, whose history the server put before the input.
    previous_id: str = ""
    conversation_id: str = ""
    instructions: tuple[Block, ...] = ()
    # Where the server holds the history: the call whose input stands before `runs`.
    earlier: "Call | None" = None
    runs: tuple[tuple[Message, ...], ...] = ()
    reply: tuple[Block, ...] = ()
    # The server compacted the context in this call.
    compacts: bool = False
    # If its input cannot be read: what is left of it.
    remains: str | None = None

    def newest_first(self) -> Iterator[Message]:
        call: Call | None = self
        while call:
            for run in reversed(call.runs):
                yield from reversed(run)
            call = call.earlier

    @property
    def messages(self) -> list[Message]:
        return [*self.newest_first()][::-1] if self.earlier else list(chain.from_iterable(self.runs))

    @property
    def blocks(self) -> list[Block]:
        return [*self.instructions, *chain.from_iterable(map(_blocks, self.messages))]

    @property
    def said(self) -> list[Block]:
        """The blocks of its input that are compared."""
        return list(chain.from_iterable(map(_said, self.messages))) if self.earlier else self.own_said

    @property
    def own_blocks(self) -> list[Block]:
        """Its blocks, less the `earlier` call's input."""
        return [*self.instructions, *chain.from_iterable(map(_blocks, chain.from_iterable(self.runs)))]

    @property
    def own_said(self) -> list[Block]:
        return list(chain.from_iterable(map(_said, chain.from_iterable(self.runs))))

    @property
    def answer(self) -> list[Block]:
        """Those of its reply."""
        return [block for block in self.reply if block.kind in _COMPARED]


def said_last(call: Call) -> Iterator[Block]:
    """The blocks of its input that are compared, the newest first."""
    return (block for message in call.newest_first() for block in reversed(message.said))


def mark_of(text: str) -> int:
    return xxh3_64_intdigest(text.strip().encode())


class History:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_bytes: dict[int, Message] = {}
        self._by_id: dict[str, Message] = {}
        self._messages: dict[tuple[Block, ...], Message] = {}
        self._blocks: dict[int, Block] = {}
        self._paragraphs: dict[str, str] = {}
        self._runs: dict[tuple[Message, ...], tuple[Message, ...]] = {}
        self._scratch = log.session(NAME)
        self.has_compactions = False

    def of_bytes(self, line: int, encoded: Sequence[Raw]) -> list[Message]:
        hashes = list(map(xxh3_64_intdigest, encoded))
        found: list[Any] = list(map(self._by_bytes.get, hashes))
        for at in compress(count(), map(not_, found)):
            data = bytes(encoded[at])
            value = self._log.decode(line, data if data[:1] == b"{" else b'{"role":"user","content":%b}' % data, dict)
            found[at] = self._by_bytes[hashes[at]] = self.message(value)
        return found

    def of_fields(self, fields: dict[str, Any], nested: Callable[[dict[str, Any]], Any]) -> Message:
        """A message that comes as flat fields, which are nested only the first time."""
        name = xxh3_64_intdigest(_encode(fields))
        if not (message := self._by_bytes.get(name)):
            message = self._by_bytes[name] = self.message(nested(fields))
        return message

    def message(self, value: Any) -> Message:
        if members(value).get("type") == "item_reference":
            return self._by_id.get(name_in(value, "id")) or self.of_blocks(())
        blocks = tuple(map(self._block, parts_of(value)))
        if not blocks and (role := members(value).get("role")) and not role_of(value):
            self._log.unknown(f"role {role}")
        return self.of_blocks(blocks)

    def of_blocks(self, blocks: tuple[Block, ...]) -> Message:
        if not (message := self._messages.get(blocks)):
            said = tuple(block for block in blocks if block.kind in _COMPARED)
            message = self._messages[blocks] = Message(blocks, blocks if said == blocks else said)
        return message

    def reply(self, values: Iterable[Any]) -> tuple[Block, ...]:
        blocks: list[Block] = []
        for value in values:
            message = self.message(value)
            blocks += message.blocks
            if "object" not in members(value) and (item_id := name_in(members(value), "id")):
                self._by_id[item_id] = message
        return tuple(blocks)

    def instructions(self, content: Any) -> tuple[Block, ...]:
        return self.message({"role": "system", "content": content}).blocks if content else ()

    def runs(self, messages: Sequence[Message]) -> tuple[tuple[Message, ...], ...]:
        """The messages in runs, which the calls of a conversation share."""
        whole, size = tuple(messages), _MESSAGES_IN_A_RUN
        runs = [whole[at : at + size] for at in range(0, len(whole), size)]
        return (*map(self._runs.setdefault, runs[:-1], runs[:-1]), *runs[-1:])

    def _block(self, part: Part) -> Block:
        content = _canonical(part.arguments) if part.tool else part.text.strip().encode()
        identity = f"{part.speaker}|{part.kind}|{part.call_id}|{part.tool}".encode()
        mark = xxh3_64_intdigest(content, xxh3_64_intdigest(identity))
        if block := self._blocks.get(mark):
            return block
        block = self._blocks[mark] = Block(mark, mark.to_bytes(8), part.speaker, part.kind, call_id=part.call_id)
        self.has_compactions |= part.kind == "compaction"
        if part.kind == "tool_call":
            block.event, block.briefs = self._tool_call(part), _briefs(part.arguments)
        elif part.kind == "tool_result":
            block.event = self._scratch.add("", 0, 0, None, "tool", "tool_result", part.text)
            block.failure = part.text[-_LONG_TEXT:] if part.failed or actions.says_it_failed(part.text) else None
        elif len(part.text) > _LONG_TEXT and part.speaker != "assistant":
            block.joint = next((joint for joint in ("\n\n", "\n") if joint in part.text), ". ")
            paragraphs = part.text.split(block.joint)
            block.paragraphs = tuple(map(self._paragraphs.setdefault, paragraphs, paragraphs))
        else:
            block.paragraphs = (part.text,)
        self._scratch.events.clear()
        return block

    def _tool_call(self, part: Part) -> Event:
        event = self._scratch.add_call("", 0, 0, None, part.tool, part.arguments, None)
        event.action = actions.action_of(part.tool, part.arguments)
        if event.action == "plan":
            event.tasks = actions.tasks_in(part.arguments)
        elif event.action in ("read", "edit"):
            event.target = name_in(members(part.arguments), "path", "file_path", "filename", "file") or event.target
        return event


def _briefs(arguments: Any) -> tuple[int, ...]:
    values = members(arguments).values()
    return tuple(mark_of(value) for value in values if isinstance(value, str) and len(value) >= _SHORTEST_BRIEF)
