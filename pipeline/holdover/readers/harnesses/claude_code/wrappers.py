"""Tells the text that Claude Code adds from what people and models said."""

import re

from holdover.settings import INJECTION_TAG

_TAGS = (
    r"system-reminder|ide_\w+|local-command-\w+|command-(?:name|message|contents)|bash-(?:input|stdout|stderr)"
    rf"|task-notification|bash-notification|teammate-message|user-memory-input|[\w-]+-hook|{INJECTION_TAG}"
)
_OPENING = re.compile(rf"\s*<({_TAGS})(?:\s[^<>]*)?>")
_TRAILING = re.compile(rf"^<(system-reminder|{INJECTION_TAG})[\s>]", re.MULTILINE)
_PLAN_TRAILER = "\nIf you need specific details from before exiting plan mode"
_ARGUMENTS = re.compile(r"\s*<command-args>(.*)</command-args>\s*", re.DOTALL)
# Nothing in these was typed. A notification goes on after its closing tag.
_NOTICES = (
    *("[Request interrupted by user", "Caveat: The messages below were generated", "Stop hook feedback:"),
    *("<task-notification>", "<bash-notification>"),
)

SUMMARY_OPENING = "This session is being continued from a previous conversation"
_SUMMARY_HEAD = re.compile(
    rf"\s*{SUMMARY_OPENING}[^.\n]*\.(?: The (?:summary below|conversation is summarized)[^.:\n]*[.:])?"
    r"\s*(?:<system-reminder>.*?</system-reminder>\s*)?",
    re.DOTALL,
)
_TAIL_NOTES = ("Recent messages are preserved", "The messages after this summary are")
_TRAILERS = (
    "If you need specific details from before compaction",
    "Continue the conversation from where it left off",
    "Please continue the conversation from where we left",
    *_TAIL_NOTES,
)


def split_prompt(text: str) -> list[tuple[str, str]]:
    """A user message as (kind, text) pieces: an editor or a hook can wrap its own text around what was typed."""
    if text.startswith(_NOTICES):
        return [("injected", text)]
    start = 0
    while opening := _OPENING.match(text, start):
        closing = text.find(f"</{opening[1]}>", opening.end())
        start = closing + len(opening[1]) + 3 if closing >= 0 else len(text)
    if start and (arguments := _ARGUMENTS.fullmatch(text, start)):
        # The words after a slash command are the user's own.
        pieces = [("injected", text[:start]), ("text", arguments[1])]
    else:
        trailing = _TRAILING.search(text, start) if text.rstrip().endswith(">") else None
        end = trailing.start() if trailing else len(text)
        if (plan_end := text.rfind(_PLAN_TRAILER, start, end)) >= 0:
            end = plan_end
        pieces = [("injected", text[:start]), ("text", text[start:end]), ("injected", text[end:])]
    return [(kind, piece) for kind, piece in pieces if piece.strip()]


def unwrap_summary(text: str) -> str:
    """The summary without the fixed text around it, which would otherwise score as survival."""
    head = _SUMMARY_HEAD.match(text)
    lines = text[head.end() if head else 0 :].rsplit("\n", 40)
    while lines and (not lines[-1].strip() or lines[-1].startswith(_TRAILERS)):
        lines.pop()
    # A newer version may add a note of its own below the log's path.
    for at in range(len(lines) - 1, max(0, len(lines) - 8), -1):
        if lines[at].startswith(_TRAILERS[0]):
            return "\n".join(lines[:at]).rstrip()
    return "\n".join(lines)


def mentions_kept_tail(summary: str) -> bool:
    return any(f"\n{note}" in summary[-1000:] for note in _TAIL_NOTES)
