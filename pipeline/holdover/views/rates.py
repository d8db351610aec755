"""Rates and runs for a terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from holdover.views.text import columns, count, interval, percent, points

if TYPE_CHECKING:
    from holdover.fleet.overview import Overview
    from holdover.fleet.rates import Coverage

Row = Mapping[str, Any]
# `run` shows this many of a session's first rounds; a long session would fill the screen.
ROUNDS_SHOWN = 6
NARROW_IT = "To narrow it, have your model judge a sample: holdover calibrate --help"


def likely_text(row: Row) -> str:
    """In whole points, as the range is too wide for tenths to mean anything."""
    low, high = row["likely_low"], row["likely_high"]
    return "-" if low is None else f"{round(100 * low)} to {round(100 * high)}"


def rates_table(rows: Sequence[Row], by: Sequence[str]) -> str:
    """The best answer to "how much survives?" comes first: the audited rate, or without one the likely range."""

    def measure(name: str) -> list[tuple[str, list[str]]]:
        return [
            (name, [percent(row[name]) for row in rows]),
            ("95% interval", [interval(row[f"{name}_low"], row[f"{name}_high"]) for row in rows]),
        ]

    def counts(name: str) -> tuple[str, list[str]]:
        return name, ["" if row[name] is None else f"{row[name]:,}" for row in rows]

    audited = [row["audited"] is not None for row in rows]
    table = [(name, ["unknown" if row[name] is None else str(row[name]) for row in rows]) for name in by]
    if any(audited):
        table += [*measure("audited"), counts("labels")]
    if not all(audited):
        table.append(
            ("likely %", ["" if known else likely_text(row) for row, known in zip(rows, audited, strict=True)])
        )
    table += [*measure("conveyed"), *measure("quoted")]
    if any("cue_ratio" in row for row in rows):
        table.append(("cue ratio", [percent(row["cue_ratio"]) for row in rows]))
    table += [counts("sessions"), counts("statements"), ("", ["thin" * row["thin"] for row in rows])]
    return columns([name for name, _ in table], list(zip(*(cells for _, cells in table), strict=True)), len(by))


def gap_text(gap: Row) -> str:
    def measure(name: str) -> str:
        return f"{name} {points(gap[name])} {interval(gap[f'{name}_low'], gap[f'{name}_high'])}".rstrip()

    level = f"likely {likely_text(gap)}" if gap["audited"] is None else measure("audited")
    parts = [level, *(measure(name) for name in ("conveyed", "quoted") if gap[name] is not None)]
    return f"Decisions minus reasons, in points: {', '.join(parts)}{'; thin' * gap['thin']}."


def overview_text(overview: "Overview", *, short: bool = False) -> str:
    by, rows = overview.by, overview.rates
    blocks = [coverage_text(overview.rounds)]
    if not rows:
        if 0 < overview.rounds.assisted == overview.rounds.scored and "assisted" not in by:
            return f"{blocks[0]}\nThat is every scored round. For their rates: holdover rates --by class,assisted"
        return f"{blocks[0]}\nNo statement of a scored round to count."
    totals = overview.by_class if "class" in by and by != ["class"] else []
    shown = [row for row in rows if not short or row["round"] <= ROUNDS_SHOWN]
    blocks += [rates_table(table, groups) for table, groups in ((totals, ["class"]), (shown, by)) if table]
    notes = ["Later rounds: holdover rates --by class,round"] * (len(shown) < len(rows))
    if overview.gap:
        notes.append(gap_text(overview.gap))
    if overview.never_shown:
        notes.append(
            f"The summariser was never shown {overview.never_shown:,} of these statements: "
            "see --by shown, and docs/any-agent.md."
        )
    if (why := overview.kept_what_lost_why) and why.kept_what:
        notes.append(
            f"Kept the what, lost the why: about {why.lost_why:,} of the {count(why.kept_what, 'reason')} "
            "whose decision or rejection was conveyed."
        )
    if isinstance(overview.chance_floor, list):
        notes.append(_chance(overview.chance_floor))
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes), "\n".join(_legend(overview, [*totals, *shown]))]))


def audited_text(overview: "Overview") -> str:
    """The end of an audit."""
    if not any(row["audited"] is not None for row in overview.rates):
        return "There is no audited rate yet: it takes 20 labelled statements of a class, and a cover of most rounds."
    return "\n".join([rates_table(overview.rates, overview.by), *([gap_text(overview.gap)] if overview.gap else [])])


def _legend(overview: "Overview", rows: Sequence[Row]) -> list[str]:
    audit, lines = overview.audit, []
    if audit and any(row["audited"] is not None for row in rows):
        lines.append(f"audited: the share kept, as the judge ({audit.judge}) would find it if it read everything.")
    if any(row["audited"] is None for row in rows):
        lines.append("likely: where the true share probably lies, with the estimate's own error allowed for.")
        if not audit:
            lines.append(f"  {NARROW_IT}")
        elif not audit.rounds_uncovered:
            lines.append("  These groups have too few labels for an audited rate: holdover calibrate --more")
    if audit and audit.rounds_uncovered:
        lines.append(f"No sample covers {count(audit.rounds_uncovered, 'round')} yet: run holdover calibrate again.")
    if audit and audit.other_judges:
        lines.append(f"Other judges, for --judge: {', '.join(audit.other_judges)}.")
    lines.append(
        "conveyed: an estimate by word overlap, good for comparing groups. quoted: nearly word for word, a floor."
    )
    if any(row["thin"] for row in rows):
        lines.append("thin: too few sessions or statements to lean on, or a few sessions hold most of them.")
    return lines


def _chance(floor: Sequence[Row]) -> str:
    if not floor:
        return "Chance floor: unknown, as it takes statements and another session's summary."
    by_class = (f"{row['class']} {percent(row['quoted'])} / {percent(row['conveyed'])}" for row in floor)
    return f"Chance floor (quoted / conveyed against another session's summary):\n  {', '.join(by_class)}."


def coverage_text(rounds: "Coverage") -> str:
    unknown = rounds.unknown
    reasons = f" ({', '.join(f'{number:,} {reason}' for reason, number in unknown.items())})" if unknown else ""
    lines = [f"{count(rounds.total, 'round')}: {rounds.scored:,} scored, {sum(unknown.values()):,} unknown{reasons}."]
    if rounds.assisted:
        lines.append(
            f"holdover's hook had a hand in {count(rounds.assisted, 'round')}: only --by assisted counts those."
        )
    if rounds.unjudged_text >= 0.0005:
        lines.append(unjudged_note(rounds.unjudged_text))
    return "\n".join(lines)


def unjudged_note(share: float) -> str:
    return f"{percent(share)} of the text is in languages that the extractor cannot judge; see --language."
