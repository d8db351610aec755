"""Ranked rows as a block of text within a budget, and such a block read again."""

import re
from collections.abc import Iterable, Iterator

from holdover.session.items import Item, affordable
from holdover.settings import INJECTION_TAG

_READ_BACK = "`holdover show ADDRESS` reads one back."
_TITLES = {
    "rule": "The user's rules",
    **dict.fromkeys(("correction", "answer", "request"), "The user said"),
    "plan": "From an approved plan",
    "task": "Open tasks",
    "rejected": "Ruled out",
    "decision": "Decided",
    "reason": "Found",
    "advice": "Advised, but not known to be decided",
    "fix": "Failed, then worked",
    "command": "Commands run",
    "error": "Errors seen",
    "file_edited": "Files edited",
    "file_read": "Files read",
    "value": "Names and values in use",
}
_IN_ONE_LINE = ("file_edited", "file_read", "value")
# Details may take this much of the budget before the statements have had theirs.
_DETAILS_SHARE = 0.5
_MOST_CHARS, _LEAD_CHARS, _COMMAND_CHARS = 500, 160, 200


def block(opening: str, items: list[Item], max_chars: int, addressed: bool) -> str:
    """The first items that fit. Empty if none does."""
    head, foot = f"<{INJECTION_TAG}>\n{opening}{f' {_READ_BACK}' * addressed}", f"</{INJECTION_TAG}>"
    if not (chosen := _within(items, max_chars - _size(head + foot) - 1, addressed)):
        return ""
    bare = _size("\n".join([head, *_sections(chosen, set()), foot]))
    marked = affordable([_size(_line(item, True)) - _size(_line(item, False)) for item in chosen], bare)
    marked = marked if addressed else set()
    return "\n".join([head, *_sections(chosen, marked), foot])


def _within(items: list[Item], room: int, addressed: bool) -> list[Item]:
    """The best that fit. Details are many and short, so they have a share of their own, and then what is left over."""
    chosen: dict[int, Item] = {}
    titles: set[str] = set()

    def take(wanted: Iterable[tuple[int, Item]], most: float) -> int:
        used = 0
        for number, item in wanted:
            title = _TITLES[item.role]
            cost = _size(_line(item, addressed)) + 1 + (len(title) + 2) * (title not in titles)
            if number not in chosen and used + cost <= most:
                chosen[number], used = item, used + cost
                titles.add(title)
        return used

    numbered = list(enumerate(items))
    firsts = [pair for pair in numbered if pair[1].role in ("rule", "correction", "answer", "task")]
    details = [pair for pair in numbered if pair[1].kind]
    left = room - take(firsts, room * (1 - _DETAILS_SHARE))
    left -= take(details, min(left, room * _DETAILS_SHARE))
    take(numbered, left)
    return [chosen[number] for number in sorted(chosen)]


def _sections(chosen: list[Item], marked: set[int]) -> Iterable[str]:
    in_order = sorted(enumerate(chosen), key=lambda pair: (pair[1].sequence, pair[1].offset or 0))
    for title in dict.fromkeys(_TITLES.values()):
        if members := [(place, item) for place, item in in_order if _TITLES[item.role] == title]:
            joint = " " if members[0][1].role in _IN_ONE_LINE else "\n"
            yield joint.join([f"{title}:", *(_line(item, place in marked) for place, item in members)])


def _line(item: Item, addressed: bool) -> str:
    if item.role in _IN_ONE_LINE:
        return f"`{_flat(item.text, _MOST_CHARS)}`"
    if item.kind:
        note = (
            f" (had failed: {_flat(item.lead, _LEAD_CHARS)})" if item.lead else " (failed)" * (item.outcome == "failed")
        )
        return f"- {_flat(item.text, _COMMAND_CHARS)}{note}"
    lead = f"({_flat(item.lead, _LEAD_CHARS)}) " if item.lead else ""
    who = "user: " * (item.speaker == "user" and item.role in ("decision", "rejected", "reason"))
    why = f" Why: “{_flat(item.why, _MOST_CHARS)}”" if item.why else ""
    return f"- {who}{lead}“{_flat(item.text, _MOST_CHARS)}”{why}{f' [{item.short_address}]' * addressed}"


def _flat(text: str, most: int) -> str:
    """No quotation can close its own marks, this block, or the one that Claude Code puts around it."""
    line = re.sub(rf"(?i)<(?=/?(?:{INJECTION_TAG}|system-reminder))", "‹", re.sub("[“”]", '"', " ".join(text.split())))
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _size(text: str) -> int:
    """Claude Code counts UTF-16 units, which are never fewer than the characters."""
    return len(text.encode("utf-16-le")) // 2


def quotations_in(text: str) -> Iterator[tuple[str, str]]:
    """The speaker and the words of each quotation in the blocks of this text."""
    speaker = "assistant"
    for inside in re.findall(rf"(?s)<{INJECTION_TAG}>(.*?)</{INJECTION_TAG}>", text):
        for line in inside.splitlines():
            if not line.startswith("- "):
                speaker = "user" if line.startswith("The user") else "assistant"
            elif quoted := re.findall("“([^”]*)”", line):
                yield "user" if line.startswith("- user: ") else speaker, " ".join(quoted)
