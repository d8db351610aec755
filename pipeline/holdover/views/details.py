"""The rates of details, and rework, for a terminal."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from holdover.views.rates import coverage_text
from holdover.views.text import columns, count, interval, percent

if TYPE_CHECKING:
    from holdover.fleet.details import DetailRates

Row = Mapping[str, Any]
_MEASURES = {"rereads": "files read again", "reruns": "failed commands run again", "chars": "characters brought back"}


def details_text(answer: "DetailRates") -> str:
    blocks = [coverage_text(answer.rounds)]
    if answer.rates:
        blocks.append(_rates_table(answer.rates, answer.by))
    else:
        blocks.append("No detail of a scored round to count.")
    if answer.rework:
        names = list(answer.rework[0])
        blocks.append(_rework_table(answer.rework, names[: names.index("measure")]))
    if answer.rates or answer.rework:
        blocks.append("\n".join(_notes(answer)))
    return "\n\n".join(blocks)


def _groups(row: Row, by: Sequence[str]) -> list[str]:
    return ["unknown" if row[name] is None else str(row[name]) for name in by]


def _rates_table(rows: Sequence[Row], by: Sequence[str]) -> str:
    header = [*by, "sessions", "details", "kept", "95% interval", "needed", "of those, kept", "95% interval", ""]
    lines = [
        [
            *_groups(row, by),
            *(f"{row[name]:,}" for name in ("sessions", "details")),
            percent(row["kept"]) if row["details"] else "unknown",
            interval(row["kept_low"], row["kept_high"]),
            f"{row['needed']:,}",
            percent(row["needed_kept"]),
            interval(row["needed_kept_low"], row["needed_kept_high"]),
            "thin" * (row["thin"] and row["details"] > 0),
        ]
        for row in rows
    ]
    return columns(header, lines, len(by))


def _rework_table(rows: Sequence[Row], by: Sequence[str]) -> str:
    lines = []
    for row in rows:
        digits = ",.0f" if row["measure"] == "chars" else ".2f"
        low, high = row["excess_low"], row["excess_high"]
        lines.append(
            [
                *_groups(row, by),
                _MEASURES[row["measure"]],
                f"{row['rounds']:,}",
                *(f"{row[side]:{digits}}" for side in ("before", "after")),
                f"{row['excess']:+{digits}}",
                "" if low is None else f"({low:{digits}} to {high:{digits}})",
                "thin" * row["thin"],
            ]
        )
    header = [*by, "rework a round", "rounds", "before", "after", "excess", "95% interval", ""]
    return columns(header, lines, len(by) + 1)


def _notes(answer: "DetailRates") -> list[str]:
    floors = ", ".join(f"{floor.kind} {percent(floor.kept)}" for floor in answer.chance_floor)
    notes = [
        f"Chance floor (kept by another session's summary):\n  {floors}."
        if floors
        else "Chance floor: unknown, as it takes another session's summary.",
        "needed: the agent used it again soon after the cut. A summary also steers what is used next.",
        "Rework is counted in as many steps before the cut as after it. Intervals resample sessions.",
    ]
    # A group that is split by what only details have repeats its rounds' count on each row.
    of_rounds = [name for name in answer.by if name not in ("speaker", "position", "outcome")]
    unknown: dict[str, int] = {}
    for (kind, *_), number in {tuple(_groups(row, of_rounds)): row["unknown_rounds"] for row in answer.rates}.items():
        unknown[kind] = unknown.get(kind, 0) + number
    if listed := ", ".join(f"{kind} in {count(number, 'round')}" for kind, number in unknown.items() if number):
        notes.append(f"Unknown, as the events do not say what the calls did or what came of them: {listed}.")
    if any(row["thin"] and row["sessions"] for row in (*answer.rates, *answer.rework)):
        notes.append("thin: too few sessions or details to lean on.")
    return notes
