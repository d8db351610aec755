"""Whose words they are: injected, typed or chosen. A harness's own mark of origin, if it has one, comes first."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from holdover.settings import INJECTION_TAG

TYPED, INJECTED = "text", "injected"

_NAME = r"[A-Za-z][\w:.-]{0,80}+"
_OPENING = re.compile(rf"\s*+<({_NAME})(\s[^<>]{{0,2000}}+|/)?>")
_OPENS_A_LINE = re.compile(rf"^<({_NAME})(?:\s[^<>]{{0,2000}}+)?>", re.MULTILINE)
_CLOSES_THE_TEXT = re.compile(rf"</({_NAME})>\Z")
_OURS = re.compile(rf"<{INJECTION_TAG}[\s>].*?(?:</{INJECTION_TAG}>|\Z)", re.DOTALL)
# Programs name their blocks so. People who structure a prompt with tags hardly ever do.
_MACHINERY = re.compile(
    r"(?i)(?:^|[_-])(?:system|hook|ide|environment)[_-]|[_-](?:reminders?|notifications?|notice|hook|context)$"
    rf"|^{INJECTION_TAG}$"
)
# A wrapper's name for what the person typed or pasted.
_THE_USERS = re.compile(r"(?i)(?:user|human)(?:[_-]?(?:query|message|prompt|request|input|task))?|task|paste.*")
_MARKUP = re.compile(
    r"a|article|aside|b|blockquote|body|button|canvas|center|code|dd|details|dialog|div|dl|dt|em|fieldset|figure|font"
    r"|footer|form|g|h[1-6]|head|header|html|i|iframe|img|input|label|li|link|main|meta|nav|ol|option|p|path|picture"
    r"|pre|script|section|select|small|span|strong|style|svg|table|tbody|td|template|textarea|th|thead|title|tr|ul"
    # Components, namespaces, and what people call the things that they paste.
    r"|video|[A-Z]?[a-z]\w*[A-Z]\w*|[A-Z][a-z]+|.*[:.].*|errors?|logs?|output|stacktrace|traceback|examples?|quote"
)
_MARKUP_ATTRIBUTE = re.compile(r"\s(?:xmlns|class|className|style|href|src|v-\w+)[=:]")


def split(text: str, known: re.Pattern[str] | None = None, *, before_prompt: bool = False) -> list[tuple[str, str]]:
    """A user message as pieces, each with its kind of event: `text` if it was typed, else `injected`.

    `known` matches the whole names of the tags that the harness is known to add. `before_prompt` says that a further
    part of the same message follows this one.
    """
    if "<" not in text:
        return [(TYPED, text)] if text.strip() else []
    start = _lead(text, known, before_prompt)
    end = _trail(text, start)
    pieces = [(INJECTED, text[:start])]
    for ours in _OURS.finditer(text, start, end):
        if ours[0].endswith(f"</{INJECTION_TAG}>") or text[ours.start() - 1] == "\n":
            pieces += [(TYPED, text[start : ours.start()]), (INJECTED, ours[0])]
            start = ours.end()
    pieces += [(TYPED, text[start:end]), (INJECTED, text[end:])]
    return [(kind, piece) for kind, piece in pieces if piece.strip()]


def typed(text: str, known: re.Pattern[str] | None = None) -> str:
    """Only what was typed."""
    return "".join(piece for kind, piece in split(text, known) if kind == TYPED)


def ours(text: str) -> str:
    """The text of holdover's own hook, wherever it stands in this. Gemini CLI escapes its tags."""
    if INJECTION_TAG not in text:
        return ""
    return "\n".join(_OURS.findall(text.replace("&lt;", "<").replace("&gt;", ">")))


class Said(NamedTuple):
    """Words that a log has inside a tool's call or result. The fields are those of an event."""

    speaker: str
    text: str
    via: str | None
    question: str | None = None


def answer(question: str | None, reply: object, options: Collection[str]) -> Said:
    """A reply to the agent's question: a choice if it is one or more of the options, else the user's own answer."""
    text = ", ".join(map(str, reply)) if isinstance(reply, list) else str(reply)
    rest = f", {text}, "
    for option in sorted(options, key=len, reverse=True):
        rest = rest.replace(f", {option}, ", ", ")
    return Said("user", text, "choice" if rest == ", " else "answer", question)


def questions_of(arguments: Any) -> list[tuple[dict[str, Any], str, list[str]]]:
    """Each of a call's `questions`, with its text and the labels of its options. Harnesses agree on this shape."""
    listed = arguments.get("questions") if isinstance(arguments, dict) else None
    found = []
    for asked in listed if isinstance(listed, list) else ():
        if isinstance(asked, dict):
            options = asked["options"] if isinstance(asked.get("options"), list) else []
            labels = [str(option.get("label") if isinstance(option, dict) else option) for option in options]
            found.append((asked, str(asked.get("question") or asked.get("title") or ""), labels))
    return found


def options_by_question(arguments: Any) -> dict[str, list[str]]:
    return {question: labels for _, question, labels in questions_of(arguments)}


def _lead(text: str, known: re.Pattern[str] | None, before_prompt: bool) -> int:
    """Where the injected blocks that open the text end."""
    sure = at = 0
    while opening := _OPENING.match(text, at):
        name, attributes = opening[1], opening[2] or ""
        closing = opening.end() if attributes.endswith("/") else text.find(f"</{name}>", opening.end())
        end = closing if attributes.endswith("/") else closing + len(name) + 3
        if name == INJECTION_TAG or (known and known.fullmatch(name)):
            sure = at = end if closing >= 0 else len(text)
        elif closing < 0 or _is_the_users(name, attributes, text[opening.end() : closing], text[end : end + 80]):
            break
        else:
            at = end
            sure = end if _MACHINERY.search(name) else sure
    # With no prompt after them, blocks in unknown tags are themselves the prompt.
    return at if before_prompt or text[at:].strip() else sure


def _is_the_users(name: str, attributes: str, body: str, after: str) -> bool:
    if _MACHINERY.search(name):
        return False
    if _THE_USERS.fullmatch(name) or _MARKUP.fullmatch(name) or _MARKUP_ATTRIBUTE.search(attributes):
        return True
    if "_" in name or "-" in name:
        return False
    # A plain word for a name, and either data inside or a sentence that goes on after it.
    body = body.strip()
    return not body or (body[0] == "<" and body[-1] == ">") or after.partition("\n")[0].strip()[:1] not in ("", "<")


def _trail(text: str, start: int) -> int:
    """Where the injected blocks that close the text begin. After a prompt, an unknown block is a paste."""
    if not _CLOSES_THE_TEXT.search(text.rstrip()[-100:]):
        return len(text)
    run, after = None, start
    for opening in _OPENS_A_LINE.finditer(text, start):
        if opening.start() >= after and _MACHINERY.search(opening[1]):
            if (closing := text.find(f"</{opening[1]}>", opening.end())) < 0:
                break
            if run is None or text[after : opening.start()].strip():
                run = opening.start()
            after = closing + len(opening[1]) + 3
    return len(text) if run is None or text[after:].strip() else run
