"""Tells the text that Codex adds from what people and models said."""

import re

from holdover.readers.recorder import split_wrapped
from holdover.settings import INJECTION_TAG

_TAGS = (
    r"environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification|skill"
    rf"|hook_prompt|goal_context|codex_\w+|recommended_plugins|permissions|collaboration_mode|{INJECTION_TAG}"
)
_OPENING = re.compile(rf"\s*<({_TAGS})(?:\s[^<>]*)?>")
_PREAMBLE = "Another language model started to solve this problem"
_NOTICES = (
    "# AGENTS.md instructions",
    _PREAMBLE,
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
    "You were originally given instructions from a user over one or more turns",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "<image name=",
    "<image>",
    "</image>",
)
# The editor extension and the desktop app put their context first, and what was typed after this heading.
_CONTEXTS = ("# Context from my IDE setup", "# Files mentioned by the user", "# In app browser", "# Selected text")
_REQUEST = re.compile(r"^## My request(?: for Codex)?:\s*", re.MULTILINE)
_NO_SUMMARY = "(no summary available)"


def split_prompt(text: str) -> tuple[str, str]:
    """What Codex put into a user message, and what was typed."""
    opening = text[:200].lstrip()
    if opening.startswith(_NOTICES):
        return text, ""
    if opening.startswith(_CONTEXTS) and (heading := _REQUEST.search(text)):
        return text[: heading.end()], text[heading.end() :]
    return split_wrapped(text, _OPENING)


def unwrap_summary(message: str) -> str:
    summary = message.partition("\n")[2] if message.startswith(_PREAMBLE) else message
    return "" if summary.strip() == _NO_SUMMARY else summary
