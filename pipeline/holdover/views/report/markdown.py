"""The nightly report for chat, in lists: chat does not draw tables."""

from holdover.fleet.alarms import Change
from holdover.fleet.nightly import Report
from holdover.fleet.overview import Row
from holdover.views.rates import gap_text
from holdover.views.report import quotations, wording
from holdover.views.report.wording import PLURALS
from holdover.views.text import count, interval, markdown_quote, percent, points

_SHOWN = 3


def report_markdown(report: Report) -> str:
    opening = [f"# holdover: {wording.headline(report)}", *wording.warnings(report, markdown_quote)]
    if not report.settings:
        return "\n\n".join(opening) + "\n"
    change = report.change
    moved = [*change.by_class, *(row for row in change.by_kind if row.alarm), *change.slices]
    clear = [row for row in report.factors if row["clear"]]
    blocks = [
        *opening,
        wording.lead(report, markdown_quote),
        "## What survives?",
        _bullets([*map(_rate, report.rates)]) or "Nothing is scored yet.",
        report.gap and gap_text(report.gap),
        wording.how_to_narrow(report),
        report.rounds.scored and _bullets([wording.lost_whys(report), wording.details(report), wording.rework(report)]),
        "## Is it worse?",
        wording.window(report),
        change.tested and _bullets([*map(_change, moved)]),
        "## Why?",
        "What goes with loss, which need not cause it:"
        if clear
        else "No factor stands out from the noise in these sessions.",
        _bullets([*map(_factor, clear)]),
        *(["## So what?", examples] if (examples := _bullets(_examples(report))) else []),
        "## Did it run?",
        _bullets(_ran(report)),
    ]
    return "\n\n".join(block for block in blocks if block and isinstance(block, str)) + "\n"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _ran(report: Report) -> list[str]:
    feed, rounds, run = report.feed, report.rounds, report.feed.last_run
    ran = run and (
        f"Last run, {wording.day(run.started)}: {count(run.sessions, 'session')} seen, "
        f"{run.new_sessions:,} new; {count(run.failed, 'file')} failed, {run.damaged:,} damaged"
    )
    return [
        ran or "No run has finished",
        f"Rounds scored: {rounds.scored:,} of {rounds.total:,}",
        f"Newest log: {wording.day(feed.newest_log) if feed.newest_log else 'none'}",
    ]


def _rate(row: Row) -> str:
    measures = f"conveyed {percent(row['conveyed'])}, quoted {percent(row['quoted'])}"
    sizes = f"{row['statements']:,} in {count(row['sessions'], 'session')}{', thin' * row['thin']}"
    return f"{PLURALS[row['class']]}: **{wording.level(row)}** {wording.basis(row)}; {measures}; {sizes}"


def _change(row: Change) -> str:
    where = f"{'new ' * bool(row.new)}{wording.factor(row.column)} {_value(row.value)}, " if row.column else ""
    return f"{where}{PLURALS[row.class_]}: {wording.change(row)}{' **alarm**' if row.alarm else ' (thin)' * row.thin}"


def _factor(row: Row) -> str:
    ends = (f"{_value(row[end])} {percent(row[f'{end}_conveyed'])}" for end in ("lowest", "highest"))
    difference = f"{points(row['difference'])} {interval(row['low'], row['high'])}"
    return f"{wording.factor(row['factor'])}: conveyed {' against '.join(ends)}, {difference}"


def _value(text: str | None) -> str:
    return markdown_quote(text or "", 60)


def _examples(report: Report) -> list[str]:
    def line(label: str, text: str, address: str) -> str:
        return f"{label}: {quotations.markdown(text)} ({markdown_quote(address)})"

    return [
        *(line(wording.loss(row, markdown_quote), row.text, row.address) for row in report.lost[:_SHOWN]),
        *(line(f"Lost in {row.sessions:,} sessions", row.text, row.address) for row in report.recurring),
    ]
