"""A client's event, and the answers that need no log. Every client uses Claude Code's names for them."""

import json
import os
import re
from typing import Any, NamedTuple

from holdover.hook.notes import HELD, UNMARKED, WAITING, Notes

# Plain text, or a document.
Output = str | dict[str, Any] | None

BEFORE_CUT, AFTER_CUT, PROMPT, TOOL = "PreCompact", "SessionStart", "UserPromptSubmit", "PreToolUse"
# Sent by our own mod for Claude Code, on either side of the two above.
MOD_BEFORE, MOD_AFTER = "ModPreCompact", "ModPostCompact"
SESSION_TOOLS = "mcp__.*holdover__session_.*"
_COMPACTION = re.compile(rb'"subtype":\s*"compact_boundary"|"isCompactSummary":\s*true')


class Event(NamedTuple):
    name: str | None
    session_id: str
    agent_id: str | None
    # The session's log, or the subagent's own. None if it is not there.
    log: str | None
    # OpenCode's plugin knows no path, and names the session by this.
    store_id: str | None
    # From the mod: the new summary and the kept tail.
    summary: str | None
    tool: str | None
    tool_input: dict[str, Any]

    def notes(self, state: str) -> Notes:
        return Notes(state, self.session_id, self.agent_id)


def read_event(given: bytes | str) -> Event:
    fields = json.loads(given)
    text = {key: value for key, value in fields.items() if isinstance(value, str)}.get
    name, log, agent_id = text("hook_event_name"), os.path.expanduser(text("transcript_path", "")), text("agent_id")
    session_id = text("session_id") or os.path.splitext(os.path.basename(log))[0]
    own = _subagents_log(log, session_id, agent_id) if agent_id else log
    return Event(
        None if name == AFTER_CUT and text("source") != "compact" else name,
        session_id,
        agent_id,
        own if os.path.isfile(own) else None,
        text("store_id"),
        text("summary"),
        text("tool_name"),
        fields["tool_input"] if isinstance(fields.get("tool_input"), dict) else {},
    )


def _subagents_log(log: str, session_id: str, agent_id: str) -> str:
    """Claude Code and Qwen Code name the parent's log, whose history a subagent must never be handed."""
    if os.path.splitext(log)[0].endswith(f"-{agent_id}"):
        return log
    beside = os.path.join(os.path.splitext(log)[0], "subagents")
    above = os.path.join(os.path.dirname(os.path.dirname(log)), "subagents", session_id)
    name = f"agent-{agent_id}.jsonl"
    walked = (step for top in (beside, above) for step in os.walk(top))
    return next((os.path.join(folder, name) for folder, _, names in walked if name in names), "")


def needs_the_log(event: Event, state: str) -> bool:
    if event.name in (BEFORE_CUT, AFTER_CUT):
        return bool(event.log or event.store_id)
    if event.name == MOD_AFTER:
        return bool(event.notes(state).read(HELD))
    return event.name not in (TOOL, MOD_BEFORE) and boundary_arrived(event.log, event.notes(state))


def boundary_arrived(log: str | None, notes: Notes) -> bool:
    if not log or (size := notes.number(WAITING)) is None:
        return False
    with open(log, "rb") as stream:
        stream.seek(size)
        return any(map(_COMPACTION.search, stream))


def answer_at_once(event: Event, state: str) -> Output:
    notes = event.notes(state)
    if event.name == TOOL:
        return _naming_the_caller(event)
    if event.name == MOD_BEFORE:
        notes.write(HELD)
    elif event.name == MOD_AFTER:
        notes.take(HELD)
    elif event.name == PROMPT and (rounds := notes.number(UNMARKED)):
        from holdover.hook.marks import mark

        notes.take(UNMARKED)
        return as_context(PROMPT, mark(rounds))
    return None


def as_context(name: str, text: str) -> Output:
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None


def _naming_the_caller(event: Event) -> Output:
    """An MCP call does not say which session makes it, and a server outlives `/clear`."""
    if not re.fullmatch(SESSION_TOOLS, event.tool or "") or event.tool_input.get("session_id"):
        return None
    caller = f"{event.session_id}:agent-{event.agent_id}" if event.agent_id else event.session_id
    return {"hookSpecificOutput": {"hookEventName": TOOL, "updatedInput": event.tool_input | {"session_id": caller}}}
