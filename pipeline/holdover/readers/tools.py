"""What a tool call was about, from its arguments and its output. Harnesses spell these in much the same ways."""

import re
from itertools import islice
from typing import Any

ACTIONS = ("read", "edit", "run", "ask", "plan")
_TARGET_KEYS = ("command", "cmd", "file_path", "filePath", "path", "notebook_path", "pattern", "url", "query")
# A pattern that opens with fixed text is searched for many times quicker than one that opens with `^`.
_PATCHED = re.compile(r"\n\*\*\* (?:Add|Update|Delete) File: (.+)")
_DONE = ("completed", "done", "cancelled", "deleted")
_SHELLS = ("-c", "-lc", "-Command")

_WRAPPING = re.compile(r"\x1b\[[0-9;]*[A-Za-z]|</?(?:tool_use_)?error>|^(?:Output|Stdout|Stderr): ")
# A harness's own framing, a wrapper's word that something below it failed, and calls that never ran.
_SAYS_NOTHING = re.compile(
    r"(?i)^\W*(?:exit code|wall time|chunk id|original token|total output|command:|directory:|signal:|traceback \(most"
    r"|warning|0 errors|collect2:|compilation terminated|sibling tool call|error: \(none\)|\d+ (?:failed|errors?)\b)"
    r"|exit(?:ed with|ed with exit)? (?:code|status):? -?\d+\W*$|\] error \d+$|task failed$|^fail\s+\S+\s+[\d.]+s$"
    r"|^command aborted|: (?:warning|note): |by (?:the )?user|user (?:doesn't|rejected|denied)|\b0 failed"
)
_COMPLAINTS = (
    "not found|no such|denied|refused|timed out|cannot|can't|could not|couldn't|unable to|failed|invalid|unknown"
    "|undefined|unexpected|does not exist|already exists|conflict|segmentation fault|error"
)
# From the surest sign of a cause to the weakest.
_SIGNS = (
    re.compile(r"^(?:E\s+)?[\w.]*(?:Error|Exception): \S"),
    re.compile(r"(?i)\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: \S|panicked at|^\S+\.\w+:\d+:\d+: \S"),
    re.compile(r"\b(?:FAIL|FAILED|ERROR|ERR!|E[A-Z]{4,}:)"),
    re.compile(rf"(?i)\b(?:{_COMPLAINTS})\b|\*\*\* "),
)
# All the signs in small letters and without their edges, which is many times quicker to search for.
_MAY_HAVE_SIGN = re.compile(rf"{_COMPLAINTS}|err|exception|fatal|panic|fail|\*\*\* |:\d+:|e[a-z]{{4,}}:")
_TWO_WORDS = re.compile(r"[^\W\d_]{2}[\W\d_]+[^\W\d_]{2}|[^\W\x00-\u024f]{4}")
# A cause stands near the start or the end of a long output.
_FIRST_LINES, _LAST_LINES = 20, 60
# The characters of a line that are searched. It is given whole, as half a secret could not be masked.
_LOOKED_AT = 300


def target_of(arguments: Any) -> str | None:
    """The call's whole command, path or pattern. A patch gives its paths, a line each."""
    if isinstance(arguments, dict):
        for key in _TARGET_KEYS:
            if value := arguments.get(key):
                if type(value) is not list:
                    return str(value)
                return " ".join(map(str, value[2:] if len(value) == 3 and value[1] in _SHELLS else value))
    elif isinstance(arguments, str) and (patched := _PATCHED.findall(f"\n{arguments}")):
        return "\n".join(patched)
    return None


def open_tasks(tasks: Any, text_key: str) -> str:
    """The open ones of a list of tasks that each have a `status`, a line each."""
    return "\n".join(open_lines(tasks, text_key))


def open_lines(tasks: Any, text_key: str) -> list[str]:
    listed = (task for task in tasks if isinstance(task, dict)) if isinstance(tasks, list) else ()
    return [" ".join(str(task.get(text_key) or "").split()) for task in listed if task.get("status") not in _DONE]


def telling_line(output: str) -> str | None:
    """The one line of a failed call's output that says what went wrong, if any does."""
    lines = output.splitlines()
    del lines[_FIRST_LINES:-_LAST_LINES]
    hinted = [_plain(line) for line in lines if _MAY_HAVE_SIGN.search(line[:_LOOKED_AT].lower())]
    # A compiler's first error causes its others, but of chained tracebacks the last one ended the program.
    for sign, ordered in zip(_SIGNS, (hinted[::-1], hinted, hinted, hinted), strict=True):
        for line in ordered:
            if sign.search(line, 0, _LOOKED_AT) and _says_something(line):
                return line
    said = list(islice(filter(_says_something, map(_plain, lines)), 2))
    return said[0] if len(said) == 1 else None


def _plain(line: str) -> str:
    return _WRAPPING.sub("", line).strip()


def _says_something(line: str) -> bool:
    return bool(_TWO_WORDS.search(line, 0, _LOOKED_AT)) and not _SAYS_NOTHING.search(line[:_LOOKED_AT])
