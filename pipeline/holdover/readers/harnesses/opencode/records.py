"""The fields of OpenCode's sessions, messages and parts that matter here. The database and the export share them."""

from typing import Any

from msgspec import Struct, field

PART_TYPES = frozenset(
    {
        *("text", "reasoning", "tool", "compaction", "subtask", "file", "agent"),
        *("step-start", "step-finish", "snapshot", "patch", "retry"),
    }
)


class Time(Struct, gc=False):
    created: float | None = None
    # On a tool call: when its output was pruned from the context.
    compacted: float | None = None


class Location(Struct, gc=False):
    directory: str | None = None


class Revert(Struct, gc=False):
    message_id: str | None = field(default=None, name="messageID")
    part_id: str | None = field(default=None, name="partID")


class Cache(Struct, gc=False):
    read: int = 0
    write: int = 0


class Tokens(Struct, gc=False):
    input: int = 0
    output: int = 0
    cache: Cache = field(default_factory=Cache)


class Info(Struct, gc=False):
    """Of a message if it has a role, else of a session."""

    id: str = ""
    role: str = ""
    time: Time = field(default_factory=Time)
    parent_id: str | None = field(default=None, name="parentID")
    session_id: str | None = field(default=None, name="sessionID")
    model_id: str | None = field(default=None, name="modelID")
    # True on a compaction's summary. On a user message it is an object of diffs.
    summary: "bool | Ignored | None" = None
    finish: str | None = None
    error: Any = None
    tokens: Tokens | None = None
    directory: str | None = None
    location: Location | None = None
    version: str | None = None
    revert: Revert | None = None


class Ignored(Struct, gc=False):
    pass


class Metadata(Struct, gc=False):
    exit: Any = None
    answers: Any = None


class State(Struct, gc=False):
    status: str = ""
    input: Any = None
    output: str | None = None
    error: Any = None
    metadata: Metadata | None = None
    time: Time | None = None


class Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    tool: str = ""
    state: State | None = None
    auto: bool | None = None
    overflow: bool = False
    tail_start_id: str | None = None


class CallState(Struct, gc=False):
    status: str = ""
    input: Any = None
    content: Any = None
    error: Any = None
    metadata: Metadata | None = None


class Content(Struct, gc=False):
    type: str = ""
    text: str = ""
    name: str = ""
    state: CallState = field(default_factory=CallState)


class Model(Struct, gc=False):
    id: str | None = None


class Tail(Struct, gc=False):
    keep_id: str | None = field(default=None, name="keepID")
    recent: str = ""


class Sent(Struct, gc=False):
    content: Any = None


class Native(Struct, gc=False):
    messages: list[Sent] | None = None


class Entry(Struct, gc=False):
    """A message of OpenCode 2."""

    id: str = ""
    type: str = ""
    time: Time = field(default_factory=Time)
    text: str = ""
    model: Model = field(default_factory=Model)
    tokens: Tokens | None = None
    content: list[Content] = []
    status: str | None = None
    reason: str | None = None
    summary: str | None = None
    recent: str = ""
    metadata: Tail = field(default_factory=Tail)
    native: Native | None = None


class Message(Entry, gc=False):
    """A record of an export, of either version."""

    info: Info | None = None
    parts: list[Part] = []
    # An export that is one line is a session's `info` with its messages.
    messages: "list[Message]" = []
