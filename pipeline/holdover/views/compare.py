"""`compare` and `resummarise` for a terminal."""

from collections.abc import Mapping
from typing import Any

from holdover.views.text import columns, count, interval, one_line, percent, points

Row = Mapping[str, Any]
_VERDICTS = {
    "better": "{second} is better than {first}",
    "worse": "{second} is worse than {first}",
    "no_difference": "No difference beyond noise between {first} and {second}",
    "too_little_data": "Too little data to tell {second} from {first}",
}


def verdict_line(comparison: Row) -> str:
    return _VERDICTS[comparison["verdict"]].format(**{side: comparison[side]["name"] for side in ("first", "second")})


def comparison_text(comparison: Row) -> str:
    first, second = comparison["first"], comparison["second"]
    blocks = [f"{one_line(verdict_line(comparison))}, judged on conveyed. Verdict: {comparison['verdict']}."]
    if comparison["overall"]:
        for measure in ("conveyed", "quoted"):
            header = [measure, "sessions", "statements", first["name"], second["name"], "change", "95% interval", ""]
            rows = [_class_row(row, measure) for row in (comparison["overall"], *comparison["by_class"])]
            blocks.append(columns([one_line(name, 24) for name in header], rows))
    lengths = [
        [
            one_line(side["name"], 40),
            *(f"{side[name]:,}" for name in ("rounds", "unknown_rounds")),
            "-" if side["summary_tokens"] is None else f"{side['summary_tokens']:,.0f}",
            "-" if side["conveyed_per_1000_tokens"] is None else f"{side['conveyed_per_1000_tokens']:.2f}",
        ]
        for side in (first, second)
    ]
    blocks.append(columns(["", "rounds", "unknown", "tokens a summary", "conveyed per 1,000 tokens"], lengths))
    for key, title in (("newly_lost", "Newly lost"), ("newly_kept", "Newly kept")):
        if items := comparison.get(key):
            lines = (f"  “{one_line(item['text'])}”\n    {one_line(item['address'])}" for item in items)
            blocks.append("\n".join([f"{title} ({len(items)} of {comparison[f'{key}_total']:,}):", *lines]))
    ratio = comparison["length_ratio"]
    length = [f"The second's summaries are {ratio:.2f} times as long. Changes are in points."] if ratio else []
    return "\n\n".join(filter(None, [*blocks, "\n".join([*length, *comparison["notes"]])]))


def _class_row(row: Row, measure: str) -> list[str]:
    flagged = row["verdict"] if measure == "conveyed" and row["verdict"] in ("better", "worse") else ""
    return [
        row["class"],
        *(f"{row[f'{name}_first']:,} / {row[f'{name}_second']:,}" for name in ("sessions", "statements")),
        *(percent(row[f"{measure}_{side}"]) for side in ("first", "second")),
        points(row[f"{measure}_change"]),
        interval(row[f"{measure}_low"], row[f"{measure}_high"]),
        flagged or "thin" * row["thin"],
    ]


def resummarise_text(counts: Row) -> str:
    name = counts["summariser"]
    size = f"about {counts['input_tokens']:,} tokens of input, the largest {counts['largest_input_tokens']:,}"
    if "exported" in counts:
        lines = [
            f"Wrote {count(counts['rounds'], 'span')} to {counts['exported']}: {size}.",
            f"Add a `summary` to each line, then: holdover resummarise {name} --from FILE",
        ]
    elif "calls" in counts:
        lines = [f"Dry run: {count(counts['calls'], 'call')}, {size}. {counts['already_done']:,} already done."]
    else:
        lines = [
            f"{'Dry run of ' * counts['dry_run']}{name}: {counts['scored']:,} scored, {counts['unknown']:,} unknown, "
            f"{counts['already_done']:,} already done.",
            *(f"  {number:,} failed: {one_line(cause)}" for cause, number in counts["failures"].items()),
            f"Next: holdover compare --paired original {name}",
        ]
    if bare := counts["without_tool_output"]:
        lines.insert(1, f"Tool output is missing from {count(bare, 'span')}, as the log is gone or has changed.")
    return "\n".join(lines)
