"""The fields of Codex's rollout lines that matter here. The decoder skips all others."""

from typing import Any

from msgspec import Struct, field

READ_TYPES = frozenset({"session_meta", "turn_context", "response_item", "compacted"})
BOOKKEEPING_TYPES = frozenset({"world_state", "token_usage_record", "retained_context", "inter_agent_communication"})


class Content(Struct, gc=False):
    text: str | None = None


class Usage(Struct, gc=False):
    total_tokens: int | None = None


class TokenInfo(Struct, gc=False):
    last_token_usage: Usage | None = None


class Kind(Struct, gc=False):
    type: str = ""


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
    item: Kind | None = None
    num_turns: int = 0
    cwd: str | None = None
    model: str | None = None
    cli_version: str | None = None
    source: Any = None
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
    type: str = ""
    payload: Payload = field(default_factory=Payload)
    metadata: Metadata | None = None


def texts(content: list[Content | str] | list[Content] | str | None) -> list[str]:
    if isinstance(content, str):
        return [content]
    return [text for part in content or () if (text := part if isinstance(part, str) else part.text)]
