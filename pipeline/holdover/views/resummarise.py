"""`resummarise` for a terminal."""

from holdover.experiments.resummarise import Counts
from holdover.views.text import count, one_line


def resummarise_text(counts: Counts, artificial: bool) -> str:
    name = counts.summariser
    size = f"about {counts.input_tokens:,} tokens of input, the largest {counts.largest_input_tokens:,}"
    if isinstance(counts.exported, str):
        lines = [
            f"Wrote {count(counts.rounds, 'span')} to {counts.exported}: {size}.",
            f"Add a `summary` to each line, then: holdover resummarise {name} --from FILE",
        ]
    elif isinstance(counts.calls, int):
        lines = [f"Dry run: {count(counts.calls, 'call')}, {size}. {counts.already_done:,} already done."]
    else:
        waiting = f", {counts.not_done:,} not done yet" if counts.not_done else ""
        lines = [
            f"{'Dry run of ' * counts.dry_run}{name}: {counts.scored:,} scored, {counts.unknown:,} unknown, "
            f"{counts.already_done:,} already done{waiting}.",
            *(f"  {number:,} failed: {one_line(cause)}" for cause, number in counts.failures.items()),
            _what_next(counts, artificial),
        ]
    if bare := counts.without_tool_output:
        lines.insert(1, f"Tool output is missing from {count(bare, 'span')}, as the log is gone or has changed.")
    return "\n".join(lines)


def _what_next(counts: Counts, artificial: bool) -> str:
    name = counts.summariser
    if not counts.rounds:
        return "No session that never compacted is that long." if artificial else "No round is there to summarise."
    if counts.unfinished_as:
        return f"{name} is as it was. The replacement waits as {counts.unfinished_as}; run this again to finish it."
    if old := counts.old_kept_as:
        return f"The old results are now {old}. Next: holdover compare --paired {old} {name}"
    if artificial:
        return f"Next: run a second summariser on the same cuts, then holdover compare --paired {name} OTHER"
    return f"Next: holdover compare --paired original {name}"
