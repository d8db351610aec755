"""What OpenClaw, which is built on Pi, adds to Pi's logs: the marks that tell it, and its words in the user's role."""

import re
from typing import Any

import msgspec

from holdover import files
from holdover.readers import origin
from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.harnesses.pi.records import Entry

NAME = "openclaw"
_ITS_FOLDER = re.compile(r"[/\\](?:\.openclaw|\.clawdbot|\.moltbot)(?:-[\w-]+)?(?:[/\\]|$)")
_CHECKPOINT = re.compile(r"\.checkpoint\.[^/\\]+\.jsonl[^/\\]*$")
_TIME = r"(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}"
# The time, and in older versions the channel and the sender before it.
_STAMP = re.compile(rf"\s*+\[(?:[A-Z]\w+ [^\]\n]{{0,200}}?)?{_TIME}\] *")
# Logs from before OpenClaw marked a message's `provenance` show only by these openings that nobody typed it.
_NOTICE = re.compile(
    r'\s*+(?:A (?:subagent task|background task|cron job) "(?s:.*?)" just '
    r"|\[(?:System Message|Inter-session message|Subagent Context"
    r"|Subagent Task|Internal task completion event|Queued announce messages[^\]\n]*|OpenClaw [a-z ]+|cron:[^\]\n]+)\]"
    r"|Read HEARTBEAT\.md if it exists|Follow the heartbeat monitor scratch|Pre-compaction memory flush"
    r"|A new session was started via /new or /reset|A scheduled reminder has been triggered|GatewayRestart:"
    r"|An async command (?:you ran earlier|the user already approved)|OpenClaw runtime context \(internal\)"
    r"|Continue the OpenClaw runtime event|Agent-to-agent announce step|Exec denied \((?:gateway|node)"
    r"|The previous attempt did not produce a user-visible answer|\[System\] Your previous turn was interrupted)"
)
# A heartbeat's prompt can be the owner's own, but ends with the time.
_HEARTBEAT = re.compile(r"\breply HEARTBEAT_OK\b.*^Current time: |^Current time: .*HEARTBEAT", re.DOTALL | re.MULTILINE)
_LABEL = r"[^\n]{1,120}(?:\((?:untrusted|[a-z ,-]+, untrusted)[^)\n]{0,80}\):|⟦openclaw:ctx⟧)"
_OWN_BLOCK = (
    rf"^{_LABEL}[ \t]*\n(?:```json\n.*?(?:\n```|\Z)|.*?(?:\n\n|\Z))"
    r"|^<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>.*?(?:<<<END_OPENCLAW_INTERNAL_CONTEXT>>>|\Z)"
    r"|^\[Chat messages since your last reply - for context\].*?(?:\[Current message - respond to this\]|\Z)"
)
_MARKED = re.compile(_OWN_BLOCK, re.DOTALL | re.MULTILINE)
_MARKS = ("untrusted", "⟦openclaw:", "_OPENCLAW_", "[Chat messages since")
_ENVELOPE = re.compile(
    # What is put before a message can have any shape, and ends at the message's own metadata or time.
    rf"\A(?:System: \[|\[Startup context loaded|\[Queued user message).*?(?=^(?:Conversation info|Sender)[: ]"
    rf"[^\n]*\n```json|^\[{_TIME}\] )"
    rf"|^(?:Untrusted context \(metadata|Context: ⟦openclaw:ctx⟧).*|{_OWN_BLOCK}"
    rf"|^System(?: \(untrusted\))?: \[{_TIME}\][^\n]*(?:\nSystem[^\n]*)*"
    r"|^Context:\n<active_memory_plugin>.*?(?:</active_memory_plugin>|\Z)"
    r"|^(?:\[(?:message_id|media attached|Retry after the previous model|Queued messages while)[^\n]*\]"
    r"|---\nQueued #\d+[^\n]*"
    r"|Delivery: [^\n]*`message` tool[^\n]*|To send an image back, prefer [^\n]*|Note: The previous agent run [^\n]*)",
    re.DOTALL | re.MULTILINE,
)
_SUBAGENT = "[Subagent Context] You are running as a subagent"


class _Indexed(msgspec.Struct, rename="camel"):
    session_id: str | None = None
    spawned_by: str | None = None


def is_its_path(path: str) -> bool:
    return bool(_ITS_FOLDER.search(path))


def refuse_checkpoint(path: str) -> None:
    if _CHECKPOINT.search(path):
        raise NotReadable("skipped", "a checkpoint, which is OpenClaw's copy of a session before a cut")


def marks_entry(entry: Entry) -> bool:
    if message := entry.message:
        return bool(message.provenance or message.openclaw or message.provider == NAME or entry.supersedes_entry_id)
    own_type = entry.type in ("reset", "leaf") or entry.custom_type.startswith((NAME, "model-snapshot"))
    return own_type or (is_its_path(cwd := entry.cwd or "") and "workspace" in cwd)


def marks_prompt(text: str) -> bool:
    stamp = _STAMP.match(text)
    notice = _NOTICE.match(text, stamp.end() if stamp else 0)
    return bool(notice or (any(mark in text for mark in _MARKS) and _MARKED.search(text)))


def starts_subagent(text: str) -> bool:
    return _SUBAGENT in text[:200]


def via(text: str) -> str | None:
    return "queue" if text.startswith("[Queued messages while") else None


def split(text: str) -> list[tuple[str, str]]:
    """As `origin.split`. A person's message comes inside an envelope of metadata and pending events."""
    if "HEARTBEAT" in text and _HEARTBEAT.search(text[-1000:]):
        return [(origin.INJECTED, text)]
    pieces, start = [], 0
    for begin, end in [*(block.span() for block in _ENVELOPE.finditer(text)), (len(text), len(text))]:
        stamp = _STAMP.match(text, start, begin)
        body = stamp.end() if stamp else start
        if _NOTICE.match(text, body, begin):
            pieces.append((origin.INJECTED, text[start:]))
            break
        pieces += [(origin.INJECTED, text[start:body]), *origin.split(text[body:begin])]
        pieces.append((origin.INJECTED, text[begin:end]))
        start = end
    return pieces if any(kind == origin.TYPED for kind, _ in pieces) else [(origin.INJECTED, text)]


def pruned_calls(entry: Entry) -> list[str]:
    """The ids of the calls whose output OpenClaw has trimmed or cleared."""
    pruned: Any = entry.data.get("prunedToolResults") if isinstance(entry.data, dict) else None
    keys = [str(mark.get("key")) for mark in pruned if isinstance(mark, dict)] if isinstance(pruned, list) else []
    return [re.sub(r"^tool:|:\d{10,}(?::.*)?$", "", key) for key in keys]


def parent_in_index(log: Log, session_id: str) -> str | None:
    """A subagent's log does not name its parent. The index of sessions beside it does."""
    log.depends_on.append(path := re.sub(r"[^/\\]*$", "sessions.json", log.path, count=1))
    try:
        index = msgspec.json.decode(files.read(path), type=dict[str, _Indexed])
    except (OSError, ValueError):
        return None
    parents = (index.get(row.spawned_by or "") for row in index.values() if row.session_id == session_id)
    return next((parent.session_id for parent in parents if parent), None)
