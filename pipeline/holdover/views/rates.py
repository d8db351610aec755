"""Rates and runs for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from holdover.views.text import columns, count, interval, percent

Row = Mapping[str, Any]
# `run` shows this many of a session's first rounds; a long session would fill the screen.
ROUNDS_SHOWN = 6


def rates_table(rows: Sequence[Row], by: Sequence[str]) -> str:
    cued = any("cue_ratio" in row for row in rows)
    header = [
        *by,
        "sessions",
        "statements",
        "quoted",
        "95% interval",
        "conveyed",
        "95% interval",
        *["cue ratio"] * cued,
        "",
    ]
    lines = [
        [
            *("unknown" if row[name] is None else str(row[name]) for name in by),
            *(f"{row[name]:,}" for name in ("sessions", "statements")),
            *(percent(row["quoted"]), interval(row["quoted_low"], row["quoted_high"])),
            *(percent(row["conveyed"]), interval(row["conveyed_low"], row["conveyed_high"])),
            *[percent(row.get("cue_ratio"))] * cued,
            "thin" * row["thin"],
        ]
        for row in rows
    ]
    return columns(header, lines, len(by))


def overview_text(overview: Row, *, short: bool = False) -> str:
    by, rows = overview["by"], overview["rates"]
    blocks = [_coverage(overview["rounds"])]
    if not rows:
        return f"{blocks[0]}\nNo statement of a scored round to count."
    if "class" in by and by != ["class"]:
        blocks.append(rates_table(overview["by_class"], ["class"]))
    shown = [row for row in rows if not short or row["round"] <= ROUNDS_SHOWN]
    blocks.append(rates_table(shown, by))
    notes = ["Later rounds: holdover rates --by class,round"] * (len(shown) < len(rows))
    if gap := overview["gap"]:
        measures = (
            f"{name} {100 * gap[name]:+.1f} {interval(gap[f'{name}_low'], gap[f'{name}_high'])}".rstrip()
            for name in ("quoted", "conveyed")
        )
        notes.append(f"Decisions minus reasons, in points: {', '.join(measures)}{'; thin' * gap['thin']}.")
    if (why := overview.get("kept_what_lost_why")) and why["kept_what"]:
        notes.append(
            f"Kept the what, lost the why: about {why['lost_why']:,} of the {count(why['kept_what'], 'reason')} "
            "whose decision or rejection was conveyed."
        )
    if "chance_floor" in overview:
        notes.append(_chance(overview["chance_floor"]))
    notes.append(
        "quoted: nearly word for word, a floor. conveyed: an estimate, in any words. Intervals resample sessions."
    )
    if any(row["thin"] for row in shown):
        notes.append("thin: too few sessions or statements to lean on.")
    return "\n\n".join([*blocks, "\n".join(notes)])


def _chance(floor: Sequence[Row]) -> str:
    if not floor:
        return "Chance floor: unknown, as it takes another session's summary."
    by_class = (f"{row['class']} {percent(row['quoted'])} / {percent(row['conveyed'])}" for row in floor)
    return f"Chance floor (quoted / conveyed against another session's summary):\n  {', '.join(by_class)}."


def _coverage(rounds: Row) -> str:
    unknown = rounds["unknown"]
    reasons = f" ({', '.join(f'{number:,} {reason}' for reason, number in unknown.items())})" if unknown else ""
    line = (
        f"{count(rounds['total'], 'round')}: {rounds['scored']:,} scored, {sum(unknown.values()):,} unknown{reasons}."
    )
    if rounds["unjudged_text"] >= 0.0005:
        line += f"\n{unjudged_note(rounds['unjudged_text'])}"
    return line


def unjudged_note(share: float) -> str:
    return f"{percent(share)} of the text is in languages that the extractor cannot judge; see --language."


def run_text(run: Row) -> str:
    return (
        f"{count(run['files'], 'file')}, {run['files_read']:,} new or changed; "
        f"{run['damaged']:,} damaged, {run['skipped']:,} skipped, {run['failed']:,} failed. "
        f"{count(run['sessions'], 'session')}, {run['new_sessions']:,} new."
    )
