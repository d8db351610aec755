"""The fields of Pi's entries that matter here, with those that oh-my-pi and OpenClaw add."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

IN_CONTEXT = frozenset({"message", "custom_message", "branch_summary"})
RESETS = frozenset({"reset", "reset_boundary"})
READ_TYPES = IN_CONTEXT | RESETS | {"session", "compaction", "context_edit", "model_change", "leaf"}
KNOWN_TYPES = READ_TYPES | {
    *("custom", "usage", "thinking_level_change", "label", "session_info", "lost"),
    *("title", "title_change", "model_usage", "service_tier_change", "ttsr_injection", "session_init"),
    *("mode_change", "credential_pin", "mcp_tool_selection"),
}


class Block(Struct, gc=False):
    type: str = ""
    id: str | None = None
    text: str = ""
    thinking: str = ""
    name: str = ""
    arguments: Any = None


class Provenance(Struct, gc=False):
    kind: str = ""


class Message(Struct, gc=False, rename="camel"):
    role: str = ""
    content: str | list[Block | str] = ""
    timestamp: float | str | None = None
    provider: str | None = None
    model: str | None = None
    output: str = ""
    summary: str = ""
    tool_call_id: str | None = None
    is_error: bool = False
    details: Any = None
    exclude_from_context: bool = False
    # oh-my-pi's.
    attribution: str | None = None
    synthetic: bool = False
    pruned_at: float | None = None
    # OpenClaw's.
    provenance: Provenance | None = None
    supersedes_entry_id: str | None = None
    openclaw: Any = field(default=None, name="__openclaw")


class Entry(Struct, gc=False, rename="camel"):
    type: str = ""
    id: str | None = None
    parent_id: str | UnsetType | None = UNSET
    timestamp: str | None = None
    message: Message | None = None
    cwd: str | None = None
    parent_session: str | None = None
    model_id: str | None = None
    custom_type: str = ""
    content: Any = None
    data: Any = None
    summary: str | None = None
    first_kept_entry_id: str | None = None
    first_kept_entry_index: int | None = None
    retained_tail: list[Any] | None = None
    tokens_before: int | None = None
    details: Any = None
    target_id: str | None = None
    replacement: Message | None = None
    # oh-my-pi's.
    attribution: str | None = None
    preserve_data: dict[str, Any] | None = None
    provider_replay_through_entry_id: str | None = None
    # OpenClaw's.
    reason: str | None = None
    append_mode: str | None = None
    supersedes_entry_id: str | None = None
