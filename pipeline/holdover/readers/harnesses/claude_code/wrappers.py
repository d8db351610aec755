"""Tells the text that Claude Code adds from what people and models said."""

import re

from holdover.readers import origin
from holdover.readers.origin import INJECTED, TYPED

_TAGS = re.compile(
    r"system-reminder|ide_\w+|local-command-\w+|command-(?:name|message|contents)|bash-(?:input|stdout|stderr)"
    r"|[\w-]+-notification|(?:teammate|cross-session|agent)-message|user-memory-input|[\w-]+-hook|channel|tick"
)
PLAN_OPENING = "Implement the following plan:"
_PLAN_TRAILER = "\nIf you need specific details from before exiting plan mode"
_ARGUMENTS = re.compile(r"(.*)</command-args>\s*", re.DOTALL)
# Nothing in these was typed. A notification goes on after its closing tag.
_NOTICE = re.compile(
    r"\[Request interrupted by user|Caveat: The messages below were generated|Stop hook feedback:|\{\"task_id\":"
    r"|<(?:task|bash|agent)-notification>|(?:Another Claude session|A peer session|The \S+ plugin) sent a message"
    r"|Activity was observed in the bound conversation|[^\n]{1,120}:\n<(?:teammate|cross-session)-message[ >]"
)

SUMMARY_OPENING = "This session is being continued from a previous conversation"
# An empty element and a line about it, such as that other people wrote some of the content.
_MARK = r"(?:<[\w-]+/>\n[^\n]*\n\s*)*"
_SUMMARY_HEAD = re.compile(
    rf"\s*{_MARK}{SUMMARY_OPENING}[^.\n]*\.(?: The (?:summary below|conversation is summarized)[^.:\n]*[.:])?"
    rf"\s*{_MARK}(?:<system-reminder>.*?</system-reminder>\s*)?",
    re.DOTALL,
)
_TAIL_NOTES = ("Recent messages are preserved", "The messages after this summary are")
_TRAILERS = (
    "If you need specific details from before compaction",
    "Continue the conversation from where it left off",
    "Please continue the conversation from where we left",
    *_TAIL_NOTES,
)


def split_prompt(text: str, *, marked: bool = False, before_prompt: bool = False) -> list[tuple[str, str]]:
    """A user message as (kind, text) pieces. Even one that is `marked` as a person's can be wrapped by an app."""
    if not marked and _NOTICE.match(text):
        return [(INJECTED, text)]
    command, _, rest = text.partition("<command-args>")
    if command and (arguments := _ARGUMENTS.fullmatch(rest)) and not origin.typed(command, _TAGS):
        # The words after a slash command are the user's own.
        pieces = [(INJECTED, command.rstrip()), (TYPED, arguments[1])]
    else:
        end = at if (at := text.rfind(_PLAN_TRAILER)) >= 0 else len(text)
        trailer, label, feedback = text[end:].partition("User feedback on this plan: ")
        pieces = origin.split(text[:end], _TAGS, before_prompt=before_prompt)
        pieces += [(INJECTED, trailer + label), (TYPED, feedback)]
    return [(kind, piece) for kind, piece in pieces if piece.strip()]


def is_typed(text: str) -> bool:
    return any(kind == TYPED for kind, _ in split_prompt(text))


def opens_a_summary(text: str) -> bool:
    return bool(_SUMMARY_HEAD.match(text))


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
