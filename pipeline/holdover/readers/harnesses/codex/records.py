"""The fields of Codex's rollout lines that matter here. The decoder skips all others."""

from typing import Any

from msgspec import Struct, field

READ_TYPES = frozenset({"session_meta", "turn_context", "response_item", "compacted"})
BOOKKEEPING_TYPES = frozenset(
    {
        *("world_state", "token_usage_record", "retained_context"),
        *("inter_agent_communication", "inter_agent_communication_metadata"),
    }
)


class Content(Struct, gc=False):
    text: str | None = None


class Usage(Struct, gc=False):
    total_tokens: int | None = None


class TokenInfo(Struct, gc=False):
    last_token_usage: Usage | None = None


class Change(Struct, gc=False):
    """What a patch did to one file."""


class Completed(Struct, gc=False):
    type: str = ""
    id: Any = None
    status: Any = None
    changes: dict[str, Change] | list[Any] | None = None


class Provenance(Struct, gc=False):
    type: str = ""


class PartMarks(Struct, gc=False):
    provenance: Provenance | None = None


class Marks(Struct, gc=False):
    """Where each part of a message came from."""

    content_item_kinds: list[str | None] | None = None
    content_item_metadata: list[PartMarks | None] | None = None

    def is_the_users(self, at: int) -> bool | None:
        """None if it is not marked."""
        kind = next(iter((self.content_item_kinds or [])[at:]), None) or "unknown"
        marks = next(iter((self.content_item_metadata or [])[at:]), None)
        if kind == "user.heartbeat":
            return False
        if marks and marks.provenance and marks.provenance.type not in ("", "unknown"):
            return marks.provenance.type == "user"
        return None if kind == "unknown" else kind.startswith("user.")


class UsageRecord(Struct, gc=False):
    model: str | None = None


class HistoryBase(Struct, gc=False):
    thread_id: str | None = None
    end_ordinal_exclusive: int | None = None


class Payload(Struct, gc=False):
    """Every type of line has its own payload. One shape for all lets a line be decoded in one pass."""

    type: str = ""
    id: str | None = None
    role: str = ""
    content: list[Content | str] | str | None = None
    summary: list[Content] | str | None = None
    name: str | None = None
    arguments: Any = None
    input: Any = None
    action: Any = None
    call_id: str | None = None
    output: Any = None
    turn_id: str | None = None
    info: TokenInfo | None = None
    item: Completed | None = None
    status: Any = None
    changes: dict[str, Change] | list[Any] | None = None
    exit_code: int | None = None
    marks: Marks | None = field(default=None, name="internal_chat_message_metadata_passthrough")
    num_turns: int = 0
    cwd: str | None = None
    model: str | None = None
    cli_version: str | None = None
    source: Any = None
    thread_source: Any = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: HistoryBase | None = None
    message: str | None = None
    replacement_history: "list[Payload] | None" = None
    window_id: str | int | None = None
    encrypted_content: str | None = None
    latest_token_usage_record: UsageRecord | None = None


class Metadata(Struct, gc=False):
    compaction_output: bool = False


class Line(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None
    type: str = ""
    payload: Payload = field(default_factory=Payload)
    metadata: Metadata | None = None


def texts(content: list[Content | str] | list[Content] | str | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [text for part in content or () if (text := part if isinstance(part, str) else part.text)]
