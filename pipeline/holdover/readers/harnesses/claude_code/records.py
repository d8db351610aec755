"""The fields of Claude Code's records that matter here. The decoder skips all others."""

from typing import Any

from msgspec import Struct, ValidationError, convert, field

READ_TYPES = frozenset({"user", "assistant", "system", "attachment"})
BOOKKEEPING_TYPES = frozenset(
    {
        *("progress", "summary", "file-history-snapshot", "file-history-delta", "queue-operation", "last-prompt"),
        *("ai-title", "custom-title", "tag", "mode", "permission-mode", "pr-link", "agent-name", "agent-color"),
        *("agent-setting", "worktree-state", "content-replacement", "atis-latch", "tools-used"),
        *("api-request", "api-request-blob", "api-request-shape", "api-request-route", "cost-state"),
        *("result", "stream_event", "rate_limit_event", "tool_progress", "conversation_reset", "auth_status"),
        *("tool_use_summary", "prompt_suggestion", "control_request", "control_response", "attribution-snapshot"),
    }
)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None
    content: Any = None
    id: str | None = None
    tool_use_id: str | None = None
    is_error: bool | None = None


class Edit(Struct, gc=False):
    cleared_tool_uses: int = 0


class ContextManagement(Struct, gc=False):
    applied_edits: list[Edit] = []


class Message(Struct, gc=False):
    model: str | None = None
    content: str | list[Block | str] | None = None
    context_management: ContextManagement | None = None


class ToolUseResult(Struct, gc=False, rename="camel"):
    """Each tool has a shape of its own here."""

    questions: Any = None
    answers: Any = None
    annotations: Any = None
    response: Any = None
    afk_timeout_ms: Any = None
    plan: Any = None


class Microcompaction(Struct, gc=False, rename="camel"):
    compacted_tool_ids: list[str] = []


class Replacement(Struct, gc=False, rename="camel"):
    tool_use_id: str = ""


class Sent(Struct, gc=False):
    model: str | None = None


class Origin(Struct, gc=False):
    kind: str = "human"


class Attachment(Struct, gc=False, rename="camel"):
    type: str = ""
    prompt: Any = None
    command_mode: str | None = None
    content: Any = None
    source: Any = None
    response: Any = None
    sent: Sent | None = None
    origin: Origin | None = None
    is_meta: bool = False


class Segment(Struct, gc=False, rename="camel"):
    head_uuid: str | None = None
    tail_uuid: str | None = None


class Preserved(Struct, gc=False):
    uuids: list[str] = []


class CompactMetadata(Struct, gc=False, rename="camel"):
    trigger: str | None = None
    pre_tokens: int | None = None
    preserved_segment: Segment | None = None
    preserved_messages: Preserved | None = None
    messages_summarized: int | None = None


class ForkedFrom(Struct, gc=False, rename="camel"):
    message_uuid: str | None = None


class Record(Struct, gc=False, rename="camel"):
    # In the order that Claude Code writes them, which is the order that the decoder tries.
    parent_uuid: str | None = None
    is_sidechain: bool = False
    cwd: str | None = None
    session_id: str | None = None
    version: str | None = None
    type: str = ""
    message: Message | None = None
    uuid: str | None = None
    timestamp: str | None = None
    tool_use_result: ToolUseResult | list[Any] | str | float | bool | None = None
    subtype: str | None = None
    agent_id: str | None = None
    is_meta: bool = False
    is_compact_summary: bool = False
    is_api_error_message: bool = False
    origin: Origin | None = None
    attachment: Attachment | None = None
    compact_metadata: CompactMetadata | None = None
    summarize_metadata: Any = None
    forked_from: ForkedFrom | None = None
    logical_parent_uuid: str | None = None
    prompt_source: str | None = None
    copy_of: str | None = None
    microcompact_metadata: Microcompaction | None = None
    replacements: list[Replacement] | None = None
    operation: str | None = None
    content: Any = None
    is_synthetic: bool = False
    supersedes: list[str] | None = None
    # `--output-format stream-json` spells these in its own way.
    stream_session_id: str | None = field(default=None, name="session_id")
    stream_metadata: dict[str, Any] | None = field(default=None, name="compact_metadata")
    stream_caller: str | None = field(default=None, name="parent_tool_use_id")
    stream_result: ToolUseResult | list[Any] | str | float | bool | None = field(default=None, name="tool_use_result")
    retracted: list[str] | None = field(default=None, name="retracted_message_uuids")

    @property
    def blocks(self) -> list[Block]:
        content = (self.message and self.message.content) or []
        listed = [content] if isinstance(content, str) else content
        return [Block("text", block) if isinstance(block, str) else block for block in listed]

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.blocks)

    @property
    def is_injected(self) -> bool:
        """By Claude Code's own marks, no person typed this user message."""
        by_another = self.origin is not None and self.origin.kind != "human"
        return self.is_meta or self.is_synthetic or by_another or self.prompt_source == "system"


def stream_metadata(record: Record) -> CompactMetadata:
    """A boundary's metadata where it is spelled with underscores."""
    try:
        return convert(_camel_case(record.stream_metadata or {}), CompactMetadata)
    except ValidationError:
        return CompactMetadata()


def _camel_case(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key[:1] + key.title().replace("_", "")[1:]: _camel_case(member) for key, member in value.items()}
