"""The fields of Qwen Code's records that matter here."""

from typing import Any

from msgspec import UNSET, Struct, UnsetType, field

SYSTEM_SUBTYPES = frozenset(
    {
        *("chat_compression", "slash_command", "ui_telemetry", "at_command", "attribution_snapshot", "custom_title"),
        *("background_task_completed", "parent_session", "rewind", "file_history_snapshot", "branch_checkpoint"),
        *("agent_bootstrap", "agent_launch_prompt", "agent_retry", "agent_session_ready", "omni_recall", "turn_result"),
        *("session_source", "session_model", "session_sources_snapshot", "goal_state", "goal_turn_end"),
        *("session_artifact_event", "session_artifact_snapshot", "user_text_elements"),
        *("managed_session_header_v1", "managed_session_event_v1", "managed_session_commit_v1"),
    }
)


class Call(Struct, gc=False):
    id: str | None = None
    name: str = ""
    args: Any = None
    response: dict[str, Any] | None = None


class Part(Struct, gc=False, rename="camel"):
    text: str = ""
    thought: bool = False
    function_call: Call | None = None
    function_response: Call | None = None


class Content(Struct, gc=False):
    role: str = ""
    parts: list[Part] = []


class Compression(Struct, gc=False, rename="camel"):
    original_token_count: int | None = None
    trigger_reason: str | None = None
    # 1 is success.
    compression_status: int | str = 1


class Payload(Struct, gc=False, rename="camel"):
    info: Compression = field(default_factory=Compression)
    compressed_history: list[Content] | None = None
    display_text: str | None = None
    parent_session_id: str | None = None


class Outcome(Struct, gc=False, rename="camel"):
    status: str | None = None
    result_display: Any = None


class Record(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str = ""
    parent_uuid: str | UnsetType | None = UNSET
    timestamp: str | None = None
    subtype: str | None = None
    provenance: str | None = None
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool = False
    cwd: str | None = None
    version: str | None = None
    model: str | None = None
    message: Content | None = None
    system_payload: Payload = field(default_factory=Payload)
    tool_call_result: Outcome = field(default_factory=Outcome)
