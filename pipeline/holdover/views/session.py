"""`manifest` and `show` for a terminal."""

from holdover.session.manifest import CutItem, Manifest
from holdover.session.read_back import Missing, Shown
from holdover.views.text import columns, count, one_line


def manifest_text(manifest: Manifest) -> str:
    blocks = [one_line(manifest.store_id)]
    by_round: dict[int, list[CutItem]] = {round_.round: [] for round_ in manifest.rounds}
    for item in manifest.items:
        by_round[item.round].append(item)
    for round_, items in zip(manifest.rounds, by_round.values(), strict=True):
        unknown = f" ({round_.unknown_reason})" if round_.unknown_reason else ""
        rows = [[item.address, item.kind, item.tool or item.speaker, f"{item.size:,}"] for item in items]
        head = f"Round {round_.round}{unknown} cut {count(len(items), 'item')}, {count(round_.size, 'character')}."
        if back := sum(item.in_context for item in items):
            head += f" The agent has {back:,} of them in context again."
        blocks.append(f"{head}\n{columns(['address', 'kind', 'from', 'size'], rows, 3)}" if rows else head)
    last = "Read one back: holdover show ADDRESS --log LOG" if manifest.rounds else "The log shows no compaction."
    return "\n\n".join([*blocks, last])


def item_text(item: Shown | Missing) -> str:
    if isinstance(item, Missing):
        return f"unknown: {item.reason}"
    cut = f"cut by round {item.cut_round}" if item.cut_round else "not cut"
    cut += {"restored": " but in context again", "cleared": " but cleared from context"}.get(item.context or "", "")
    source = f"store of {one_line(item.source_path)}" if item.read_from == "store" else f"log {item.source_path}"
    blocks = [f"{item.speaker}, {item.kind}, line {item.line}, {cut}; from the {source}"]
    if item.question:
        blocks.append(f"In answer to: {item.question}")
    blocks.append(item.text or "")
    if item.read_from == "log":
        blocks += [
            f"{title}:\n{_indented(text)}"
            for title, text in (("Error", item.error), ("Open tasks", item.tasks))
            if text
        ]
    if item.message and item.message.strip() != item.text:
        blocks.append(f"The whole message:\n{_indented(item.message)}")
    for title, near in (("Before", item.before), ("After", item.after)):
        if near:
            lines = (f"  {row.speaker}, {row.kind}: {one_line(row.text or '(not stored)', 200)}" for row in near)
            blocks.append("\n".join([f"{title}:", *lines]))
    return "\n\n".join(blocks)


def _indented(text: str) -> str:
    return "\n".join(f"  | {line}" for line in text.split("\n"))
