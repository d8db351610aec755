"""The nightly report as a page, and as Markdown for chat."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from holdover.stats.intervals import THIN_SESSIONS
from holdover.views import charts
from holdover.views.page import render_page, svg
from holdover.views.report import wording
from holdover.views.text import count, interval, markdown_quote, percent, points

Row = Mapping[str, Any]


def report_page(report: Row) -> str:
    drawn = {}
    if report["rates"]:
        drawn["class"] = svg(charts.by_class(_frame(report["rates"])))
    pooled = 2 * sum(row["thin"] for row in report["by_day"]) > len(report["by_day"])
    for name in ("round", "age", "day"):
        if rows := report[f"by_{name}"]:
            drawn[name] = svg(
                charts.lines(_pool_weeks(_frame(rows)) if pooled and name == "day" else _frame(rows), name)
            )
    return render_page("report.html", {"report": report, "charts": drawn, "pooled": pooled, "say": wording})


def _pool_weeks(by_day: pl.DataFrame) -> pl.DataFrame:
    """A small fleet's single days are mostly noise."""
    count = pl.col("statements")
    return by_day.rolling("day", period="7d", group_by="class").agg(
        conveyed=(pl.col("conveyed") * count).sum() / count.sum(), thin=pl.col("sessions").sum() < THIN_SESSIONS
    )


def _frame(rows: list[Row]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None)


def report_markdown(report: Row) -> str:
    """Lists rather than tables, which chat does not draw."""
    blocks = [
        f"# holdover: {wording.headline(report)}",
        " ".join([*wording.problems(report["feed"], markdown_quote), wording.asymmetry(report) or ""]).strip(),
        "## Did it run?",
        _bullets(_ran(report)),
        "## Is it worse?",
        wording.window(report),
        _bullets([f"{wording.PLURALS[row['class']]}: {_change(row)}" for row in report["change"]["by_class"]]),
        "## Why?",
        _bullets([*map(_rate, report["rates"]), *map(_slice, report["change"]["slices"])]) or "Nothing is scored yet.",
        "## So what?",
        wording.lost_whys(report),
        _bullets(_examples(report)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _ran(report: Row) -> list[str]:
    feed, rounds, run = report["feed"], report["rounds"], report["feed"]["last_run"]
    lines = [
        f"Last run, {wording.day(run['started'])}: {count(run['sessions'], 'session')} seen, "
        f"{run['new_sessions']:,} new; {count(run['failed'], 'file')} failed, {run['damaged']:,} damaged"
        if run
        else "No run has finished"
    ]
    share = percent(rounds["scored"] / rounds["total"] if rounds["total"] else None)
    newest = wording.day(feed["newest_log"]) if feed["newest_log"] else "none"
    return [*lines, f"Rounds scored: {rounds['scored']:,} of {rounds['total']:,} ({share})", f"Newest log: {newest}"]


def _change(row: Row) -> str:
    measures = (
        f"{name} {percent(row[f'{name}_first'])} to {percent(row[f'{name}_second'])}, {points(row[f'{name}_change'])} "
        f"{interval(row[f'{name}_low'], row[f'{name}_high'])}".rstrip()
        for name in ("conveyed", "quoted")
    )
    return "; ".join(measures) + (" **alarm**" if row["alarm"] else " (thin)" * row["thin"])


def _rate(row: Row) -> str:
    measures = (
        f"{name} {percent(row[name])} {interval(row[f'{name}_low'], row[f'{name}_high'])}".rstrip()
        for name in ("conveyed", "quoted")
    )
    sizes = f"{row['statements']:,} in {count(row['sessions'], 'session')}"
    return f"{wording.PLURALS[row['class']]}, {sizes}: {'; '.join(measures)}{' (thin)' * row['thin']}"


def _slice(row: Row) -> str:
    name = f"{row['column'].replace('_', ' ')} {markdown_quote(row['value'], 60)}{' (new)' * row['new']}"
    return f"{name}, {wording.PLURALS[row['class']]}: {_change(row)}"


def _examples(report: Row) -> list[str]:
    def quoted(text: str | None) -> str:
        return markdown_quote(text, 300) if text else "none"

    whys = (
        f"Kept {quoted(row['what'])}, lost {quoted(row['why'])} ({quoted(row['address'])})"
        for row in report["kept_what_lost_why"]["examples"][:2]
    )
    recurring = (
        f"Lost in {row['sessions']:,} sessions: {quoted(row['text'])} ({quoted(row['address'])})"
        for row in report["recurring"][:2]
    )
    lost = (
        f"Lost: {quoted(row['text'])}; closest in the summary: {quoted(row['passage'])} ({quoted(row['address'])})"
        for row in report["lost"][:2]
    )
    return [*whys, *recurring, *lost]
