"""Tells the text that Gemini CLI adds from what people and models said."""

import re

from holdover.readers import origin
from holdover.readers.origin import INJECTED, TYPED

SNAPSHOT = "<state_snapshot>"
# With `contextManagement` on, a summary is one part of a message: tagged, a stock note, or a JSON object.
_MANAGED_SUMMARY = re.compile(
    r"\s*(?:<intent_summary>|### \[System Note: Conversation History Truncated\]"
    r'|\{\s*"(?:active_tasks|discovered_facts|constraints_and_preferences|recent_arc)"\s*:)'
)
_NOTICES = (
    *("<session_context>", "This is the Gemini CLI. We are setting up", "System: "),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor"),
    *("I ran the following shell command:", "Background execution update:", "<background_output>"),
)
# What was typed in mid-turn, and then a stock instruction.
_STEERING = re.compile(r"((?:User steering update|User hints):\n<user_input>\n)(.*)(\n</user_input>.*)", re.DOTALL)
# The files that a prompt names with @ follow it as further parts.
REFERENCED_FILES = "--- Content from referenced files ---"


def is_managed_summary(text: str) -> bool:
    return bool(_MANAGED_SUMMARY.match(text))


def split_prompt(text: str) -> tuple[list[tuple[str, str]], str | None]:
    """A part of a user message as (kind, text) pieces, and how what was typed came."""
    if steering := _STEERING.fullmatch(text):
        return list(zip((INJECTED, TYPED, INJECTED), steering.groups(), strict=True)), "queue"
    pieces = [(INJECTED, text)] if text.lstrip().startswith(_NOTICES) else origin.split(text)
    if "&lt;" in text and (ours := origin.ours(text)):
        pieces.append((INJECTED, ours))
    return pieces, None
