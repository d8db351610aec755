"""The handoff as Markdown, within a number of lines."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from holdover.views.text import count, markdown_quote

if TYPE_CHECKING:
    from holdover.session.handoff import Handoff
    from holdover.session.items import Item

MIN_LINES = 10
# Each section's title, its noun, and how many lines it gets in each turn at those that are left.
_SECTIONS = {
    "task": ("The task", "prompt", 2),
    "rules": ("The user's standing rules", "rule", 3),
    "answers": ("The user's corrections and answers", "answer", 2),
    "tasks": ("Open tasks", "task", 3),
    "plan": ("From an approved plan", "planned step", 1),
    "rejections": ("Ruled out", "rejection", 2),
    "decisions": ("Decided", "decision", 3),
    "fixes": ("Failed, then worked", "retried command", 1),
    "files": ("Files touched", "file", 1),
    "commands": ("Commands run", "command", 1),
}
# The title, and a heading and a line each for what was left out and the receipt.
_FIXED_LINES = 5


def handoff_text(brief: "Handoff", max_lines: int) -> str:
    from holdover.session.items import affordable

    spaced = max_lines >= 40
    shown = _share_lines(brief, max_lines - _FIXED_LINES - 2 * spaced, 1 + spaced)
    listed = [(key, item) for key in _SECTIONS for item in brief.sections[key][: shown[key]]]

    def text(addresses: Mapping[int, str]) -> str:
        blocks = [["# Handoff: quotations from the session's log. Later ones may overrule earlier ones."]]
        in_order = sorted(enumerate(listed), key=lambda pair: (pair[1][1].sequence, pair[1][1].offset or 0))
        for key, (title, _, _) in _SECTIONS.items():
            if lines := [f"- {_line(item)}{addresses.get(at, '')}" for at, (of, item) in in_order if of == key]:
                blocks.append([f"## {title}", *lines])
        blocks += [["## Left out", _left_out(brief, shown)], ["## Receipt", _receipt(brief)]]
        return ("\n\n" if spaced else "\n").join("\n".join(block) for block in blocks)

    # A file's name or a command is all there is to it.
    wanted = [(at, f" (`{item.short_address}`)") for at, (_, item) in enumerate(listed) if not item.kind]
    return text(dict(wanted[place] for place in affordable([len(mark) for _, mark in wanted], len(text({})))))


def _share_lines(brief: "Handoff", room: int, heading: int) -> dict[str, int]:
    """Every section gets its first item before any gets a second."""
    shown = dict.fromkeys(_SECTIONS, 0)
    turn = [key for key, (_, _, lines) in _SECTIONS.items() for _ in range(lines)]
    for key in [*_SECTIONS, *turn * min(room, max(map(len, brief.sections.values())))]:
        cost = 1 if shown[key] else 1 + heading
        if shown[key] < len(brief.sections[key]) and cost <= room:
            shown[key] += 1
            room -= cost
    return shown


def _line(item: "Item") -> str:
    quoted = markdown_quote(item.text, 200 if item.kind else 600)
    if item.kind:
        failure = f" after {markdown_quote(item.lead, 160)}" if item.lead else " (failed)" * (item.outcome == "failed")
        return {"file_edited": "edited ", "file_read": "read "}.get(item.kind, "") + quoted + failure
    lead = (
        f"{'To' if item.role in ('answer', 'correction') else 'On'} {markdown_quote(item.lead, 200)}: "
        if item.lead
        else ""
    )
    return lead + quoted + (f" Why: {markdown_quote(item.why, 600)}" if item.why else "")


def _left_out(brief: "Handoff", shown: Mapping[str, int]) -> str:
    rest = [
        count(left, noun) for key, (_, noun, _) in _SECTIONS.items() if (left := len(brief.sections[key]) - shown[key])
    ]
    line = f"For want of lines: {', '.join(rest)}. Always" if rest else "Nothing for want of lines. Always"
    unknown = f" Some rounds could not be measured: {', '.join(brief.notes)}." if brief.notes else ""
    return f"{line}: tool output, guesses, options that were not taken up, and whatever the extractor missed.{unknown}"


def _receipt(brief: "Handoff") -> str:
    receipt = brief.receipt
    return (
        f"{markdown_quote(receipt.store_id)}, {count(brief.compactions, 'compaction')}, read from "
        f"{markdown_quote(receipt.source_path)} at {receipt.generated_at} by the {receipt.method} extractor"
        f"{', checked by a judge' * (not receipt.no_model)}{', redacted' * receipt.redacted}. "
        "`holdover show ADDRESS` reads an item back."
    )
