"""Which session a call that names none is about. A wrong guess would pass another's history off as its own."""

import json
import os
import re
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from holdover.errors import UsageError
from holdover.mcp.logs import LAST_EVENTS, Logs
from holdover.mcp.replies import WhichSession
from holdover.privacy.masking import redact_texts, repository_names
from holdover.readers.locate import Glimpse, Place, latest_part, sessions_of

# Started from Claude Code's shell, these inherit its variables.
_OTHER_CLIENTS = re.compile(r"(?i)codex|opencode|qwen|gemini|copilot|cursor")
_OUR_TOOL = re.compile(r"holdover\W*_+session_")
_ACTIVE_NS, _MOST_ACTIVE = 600 * 10**9, 8
_CHOICES, _PROMPT_CHARS = 10, 100


def callers_session(client: str, meta: Mapping[str, Any], roots: Sequence[str], logs: Logs) -> Place:
    """`client` is the name that it gave itself, and `meta` the call's `_meta`."""
    may_be_claude_code = not _OTHER_CLIENTS.search(client)
    if named := _in_the_call(meta) or (may_be_claude_code and _claude_codes()):
        return latest_part(named, roots)
    project = (may_be_claude_code and os.environ.get("CLAUDE_PROJECT_DIR")) or os.getcwd()
    choices = sessions_of(project, roots)
    if not choices:
        raise UsageError(f"no session has been logged in {project}. To ask about another's, give its session_id")
    if len(known := choices if len(choices) == 1 else _waiting_for_us(choices, logs)) == 1:
        return Place(known[0].path, known[0].store_id)
    raise WhichSession(f"which session is yours is not known. Call again with one as session_id:\n{_listed(choices)}")


def _in_the_call(meta: Mapping[str, Any]) -> str | None:
    if isinstance(thread := meta.get("threadId"), str):
        return f"codex:{thread}"
    qwen = meta.get("qwen-code/invocation")
    return f"qwen-code:{qwen['sessionId']}" if isinstance(qwen, dict) and "sessionId" in qwen else None


def _claude_codes() -> str | None:
    """The variable goes stale at `/clear`, as the server lives on. The client's record of its own process does not."""
    folder = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude") / "sessions"
    running = {path.stem: _session_in(path) for path in folder.glob("*.json")}
    if own := running.get(str(os.getppid())):
        return f"claude-code:{own}"
    # Behind a launcher such as uvx, the client is not the parent.
    started = os.environ.get("CLAUDE_CODE_SESSION_ID")
    return f"claude-code:{started}" if started and (not running or started in running.values()) else None


def _session_in(path: Path) -> str | None:
    try:
        return str(json.loads(path.read_bytes())["sessionId"])
    except (OSError, ValueError, KeyError, TypeError):
        return None


def _waiting_for_us(choices: list[Glimpse], logs: Logs) -> list[Glimpse]:
    """Some clients log a call before they make it, so the caller's log ends with one to us that has no result yet."""
    active = [seen for seen in choices if seen.modified_ns > time.time_ns() - _ACTIVE_NS]

    def waits(seen: Glimpse) -> bool:
        session = logs.open(Place(seen.path, seen.store_id), keep_tool_text=True).found.session
        since = {id(event) for event in session.events[-LAST_EVENTS:]}
        calls = (call for call in session.unanswered.values() if id(call) in since)
        return any(_OUR_TOOL.search(f"{call.tool} {call.tool_text!r}") and not call.action for call in calls)

    return list(filter(waits, active)) if len(active) <= _MOST_ACTIVE else []


def _listed(choices: list[Glimpse]) -> str:
    shown = choices[:_CHOICES]
    prompts = redact_texts([seen.first_prompt for seen in shown], repository_names(seen.project for seen in shown))
    lines = [
        f"- {seen.store_id}, last written {datetime.fromtimestamp(seen.modified_ns / 1e9, UTC):%Y-%m-%d %H:%M} UTC"
        + f", began “{' '.join(prompt.split())[:_PROMPT_CHARS]}”" * bool(prompt)
        for seen, prompt in zip(shown, prompts, strict=True)
    ]
    return "\n".join(lines + [f"and {len(choices) - _CHOICES} older"] * (len(choices) > _CHOICES))
