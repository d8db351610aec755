"""Tells the text that Codex adds from what people and models said."""

import re

from holdover.readers import origin
from holdover.readers.origin import INJECTED, TYPED

# An app around Codex sends these as if the user had.
_APP_TAGS = re.compile(r"codex_\w+|heartbeat|realtime_delegation|image")
_TAGS = re.compile(
    r"environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification|skill"
    rf"|hook_prompt|goal_context|recommended_plugins|permissions|collaboration_mode|{_APP_TAGS.pattern}"
)
_PREAMBLE = "Another language model started to solve this problem"
_IMAGE_MARKS = ("<image name=", "<image>", "</image>")
_NOTICES = (
    "# AGENTS.md instructions",
    _PREAMBLE,
    "You are performing a CONTEXT CHECKPOINT COMPACTION",
    "You were originally given instructions from a user over one or more turns",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    "The following is the Codex agent history",
    *_IMAGE_MARKS,
)
# The editor extension and the desktop app put their context first, under headings, and what was typed after this one.
_REQUEST = re.compile(r"^## My request(?: for Codex)?:\s*", re.MULTILINE)
_NO_SUMMARY = "(no summary available)"
REPLY = re.compile(r"\s*<send_user_message_question_reply>(.*)</send_user_message_question_reply>\s*", re.DOTALL)


def split_prompt(text: str, *, marked: bool = False, before_prompt: bool = False) -> list[tuple[str, str]]:
    """A part of a user message as (kind, text) pieces. `marked` says that Codex took it for the user's own."""
    opening = text[:200].lstrip()
    if opening.startswith(_IMAGE_MARKS if marked else _NOTICES):
        return [(INJECTED, text)]
    if opening.startswith(("#", "<")) and (heading := _REQUEST.search(text)):
        return [(INJECTED, text[: heading.end()]), *origin.split(text[heading.end() :])]
    return origin.split(text, _APP_TAGS if marked else _TAGS, before_prompt=before_prompt)


def typed(text: str) -> str:
    return "".join(piece for kind, piece in split_prompt(text) if kind == TYPED)


def unwrap_summary(message: str) -> str:
    summary = message.partition("\n")[2] if message.startswith(_PREAMBLE) else message
    return "" if summary.strip() == _NO_SUMMARY else summary
