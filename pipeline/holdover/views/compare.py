"""`compare` for a terminal, and the wording that its page shares."""

from typing import NamedTuple

from holdover.fleet.compare.answer import Check, ClassChange, Comparison, Loss, Standing
from holdover.fleet.compare.checks import INVENTED, LENGTH, TITLES
from holdover.settings import ORIGINAL
from holdover.views.text import columns, interval, one_line, percent, points

_VERDICTS = {
    "better": "{second} is better than {first}",
    "worse": "{second} is worse than {first}",
    "no_difference": "No difference beyond noise between {first} and {second}",
    "too_little_data": "Too little data to tell {second} from {first}",
}
_MARKS = {"better": "better", "worse": "worse", "too_little_data": "thin"}
_WORST_GROUPS, _EXAMPLES = 5, 2
HOW_TO_READ = (
    "In order: conveyed, less what the order of the words does not bear out. It is for comparing, and is no level.\n"
    "Each interval stands alone. The marks better and worse allow for the number of checks, so they ask for more."
)


class CheckCells(NamedTuple):
    title: str
    first: str
    second: str
    change: str
    interval: str
    sessions: str
    mark: str


def verdict_line(comparison: Comparison) -> str:
    return _VERDICTS[comparison.verdict].format(first=comparison.first.name, second=comparison.second.name)


def basis_line(comparison: Comparison) -> str:
    if comparison.kind == "cohorts":
        return "judged on conveyed"
    return f"on {len(comparison.checks)} checks{' with an audit' * (comparison.basis == 'audited')}"


def check_cells(check: Check) -> CheckCells:
    if check.name in (INVENTED, LENGTH):
        unit = "×" * (check.name == LENGTH)
        bounds = "" if check.low is None else f"({check.low:.2f} to {check.high:.2f})"
        figures = (f"{check.first:.2f}{unit}", f"{check.second:.2f}{unit}", f"{check.change:+.2f}", bounds)
    else:
        figures = (percent(check.first), percent(check.second), points(check.change), interval(check.low, check.high))
    return CheckCells(
        TITLES.get(check.name, check.name), *figures, f"{check.sessions:,}", _MARKS.get(check.verdict, "")
    )


def candidates(comparison: Comparison) -> list[Standing]:
    """Those that their owner can change."""
    return [standing for standing in comparison.ranking if standing.name != ORIGINAL]


def worst_losses(standing: Standing) -> list[Loss]:
    return [loss for loss in standing.losses if loss.kept < 1 and loss.examples][:_WORST_GROUPS]


def comparison_text(comparison: Comparison) -> str:
    headline = f"{one_line(verdict_line(comparison))}, {basis_line(comparison)}. Verdict: {comparison.verdict}."
    several = len(comparison.ranking) > 2
    blocks = [_ranking(comparison)] if several else ["\n".join(filter(None, [headline, comparison.reason]))]
    for standing in comparison.ranking:
        if standing.checks:
            title = f"{standing.name}: {standing.verdict}. {standing.reason or ''}".strip()
            blocks.append("\n".join([*[title] * several, _checks(standing, comparison.first.name)]))
    blocks += [] if several else _overlap(comparison)
    blocks.append(_by_age(comparison.ranking))
    blocks += [_losses(standing, comparison.first.name) for standing in candidates(comparison)]
    changed = (
        ("lost", comparison.newly_lost, comparison.newly_lost_total),
        ("kept", comparison.newly_kept, comparison.newly_kept_total),
    )
    for fate, items, total in () if several else changed:
        lines = [f"  “{one_line(item.text)}”\n    {one_line(item.address)}" for item in items]
        blocks.append("\n".join([f"Newly {fate} ({len(items)} of {total:,}):", *lines]) if items else "")
    ratio = None if several else comparison.length_ratio
    notes = [f"The second's summaries are {ratio:.2f} times as long. Changes are in points."] if ratio else []
    notes += [HOW_TO_READ] * bool(comparison.ranking)
    return "\n\n".join(filter(None, [*blocks, "\n".join([*notes, *comparison.notes])]))


def _tokens(tokens: float | None) -> str:
    return "-" if tokens is None else f"{tokens:,.0f}"


def _ranking(comparison: Comparison) -> str:
    header = [
        "rank",
        "",
        f"against {one_line(comparison.first.name, 24)}",
        "in order",
        "conveyed",
        "details",
        "tokens",
        "failed",
    ]
    rows = [
        [
            *(str(one.rank), one.name, one.verdict or "-"),
            *map(percent, (one.in_order, one.conveyed, one.details_kept)),
            *(_tokens(one.summary_tokens), f"{one.failed:,}"),
        ]
        for one in comparison.ranking
    ]
    ties = "Those that cannot be told apart share a rank. The tests allow for their number."
    return f"{columns(header, rows, left=3)}\n{ties}"


def _checks(standing: Standing, first: str) -> str:
    header = ["check", one_line(first, 24), one_line(standing.name, 24), "change", "95% interval", "sessions", ""]
    return columns(header, [check_cells(check) for check in standing.checks])


def _overlap(comparison: Comparison) -> list[str]:
    sides, blocks = (comparison.first, comparison.second), []
    classes = [comparison.overall, *comparison.by_class] if comparison.overall else []
    # Of two summarisers, the checks have shown the audited figures.
    for measure in ("audited", "conveyed", "quoted")[comparison.kind == "paired" :]:
        header = [measure, "sessions", "statements", *(side.name for side in sides), "change", "95% interval", ""]
        rows = [_class_row(row, measure) for row in classes if measure != "audited" or row.audited_change is not None]
        blocks += [columns([one_line(name, 24) for name in header], rows)] if rows else []
    lengths = [
        [
            *(one_line(side.name, 40), f"{side.rounds:,}", f"{side.unknown_rounds:,}", _tokens(side.summary_tokens)),
            "-" if side.conveyed_per_1000_tokens is None else f"{side.conveyed_per_1000_tokens:.2f}",
        ]
        for side in sides
    ]
    return [*blocks, columns(["", "rounds", "unknown", "tokens a summary", "conveyed per 1,000 tokens"], lengths)]


def _class_row(row: ClassChange, measure: str) -> list[str]:
    first, second, change, low, high = (
        getattr(row, f"{measure}_{end}") for end in ("first", "second", "change", "low", "high")
    )
    flagged = row.verdict if measure == "conveyed" and row.verdict in ("better", "worse") else ""
    return [
        row.name,
        f"{row.sessions_first:,} / {row.sessions_second:,}",
        f"{row.statements_first:,} / {row.statements_second:,}",
        *(percent(first), percent(second), points(change), interval(low, high)),
        flagged or "thin" * row.thin,
    ]


def _by_age(ranking: list[Standing]) -> str:
    if not (ranking and ranking[0].by_age):
        return ""
    rows = [
        [str(ages[0].age), f"{ages[0].statements:,}", *(percent(age.in_order) for age in ages)]
        for ages in zip(*(standing.by_age for standing in ranking), strict=True)
    ]
    return columns(["in order, rounds later", "statements", *(one_line(one.name, 24) for one in ranking)], rows)


def _losses(standing: Standing, first: str) -> str:
    lines = []
    for loss in worst_losses(standing):
        beside = f", {first} {percent(loss.first_kept)}" * (standing.name != first)
        lines.append(f"  {loss.by}: {loss.group}. Kept {percent(loss.kept)} of {loss.total:,}{beside}.")
        for example in loss.examples[:_EXAMPLES]:
            lines.append(f"    “{one_line(example.text, 240)}”\n      {one_line(example.address)}")
    return "\n".join([f"What {standing.name} loses, the worst first:", *lines]) if lines else ""
