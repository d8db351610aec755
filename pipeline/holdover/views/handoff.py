"""The handoff as Markdown, within a number of lines."""

from collections.abc import Callable, Mapping
from typing import Any

from holdover.views.text import count, markdown_quote

Row = Mapping[str, Any]
MIN_LINES = 10
# Each section's title, its noun, and how many lines it gets in each turn at those that are left.
_SECTIONS = {
    "task": ("The task", "prompt", 2),
    "rules": ("The user's standing rules", "rule", 3),
    "decisions": ("Decided, then compacted away", "decision", 5),
    "files": ("Files touched", "file", 1),
    "commands": ("Commands run", "command", 1),
}
# The title, and a heading and a line each for what was left out and the receipt.
_FIXED_LINES = 5


def handoff_text(brief: Row, max_lines: int) -> str:
    spaced = max_lines >= 40
    shown = _share_lines(brief, max_lines - _FIXED_LINES - 2 * spaced, 1 + spaced)
    blocks = [["# Handoff: quotations from the session's log. Later ones may overrule earlier ones."]]
    for key, (title, _, _) in _SECTIONS.items():
        if items := brief[key][: shown[key]]:
            in_order = sorted(items, key=lambda item: item.get("sequence", 0))
            blocks.append([f"## {title}", *(f"- {_LINES[key](item)}" for item in in_order)])
    blocks += [["## Left out", _left_out(brief, shown)], ["## Receipt", _receipt(brief["receipt"])]]
    return ("\n\n" if spaced else "\n").join("\n".join(block) for block in blocks)


def _share_lines(brief: Row, room: int, heading: int) -> dict[str, int]:
    """Every section gets its first item before any gets a second."""
    shown = dict.fromkeys(_SECTIONS, 0)
    turn = [key for key, (_, _, lines) in _SECTIONS.items() for _ in range(lines)]
    for key in [*_SECTIONS, *turn * min(room, max(len(brief[key]) for key in _SECTIONS))]:
        cost = 1 if shown[key] else 1 + heading
        if shown[key] < len(brief[key]) and cost <= room:
            shown[key] += 1
            room -= cost
    return shown


def _quoted(item: Row, most: int = 600) -> str:
    return f"{markdown_quote(item['text'], most)} ({markdown_quote(item['address'])})"


def _decision(item: Row) -> str:
    why = f" Why: {_quoted({'text': item['why'], 'address': item['reason_address']})}" if item["why"] else ""
    return _quoted(item) + why


_LINES: dict[str, Callable[[Row], str]] = {
    "task": _quoted,
    "rules": _quoted,
    "decisions": _decision,
    "files": lambda item: f"{markdown_quote(item['tool'], 30)} {_quoted(item)}",
    "commands": lambda item: _quoted(item, 160),
}


def _left_out(brief: Row, shown: Mapping[str, int]) -> str:
    rest = [count(left, noun) for key, (_, noun, _) in _SECTIONS.items() if (left := len(brief[key]) - shown[key])]
    line = f"For want of lines: {', '.join(rest)}. Always" if rest else "Nothing for want of lines. Always"
    unknown = f" Some rounds could not be measured: {', '.join(brief['notes'])}." if brief["notes"] else ""
    return f"{line}: tool output, decisions still in context, and whatever the extractor missed.{unknown}"


def _receipt(receipt: Row) -> str:
    return (
        f"{markdown_quote(receipt['store_id'])}, {count(receipt['compactions'], 'compaction')}, read from "
        f"{markdown_quote(receipt['source_path'])} at {receipt['generated_at']} by the {receipt['method']} extractor"
        f"{', redacted' * receipt['redacted']}. `holdover show ADDRESS` reads any item back."
    )
