"""The nightly report as one page that needs no other file."""

import polars as pl

from holdover.fleet.nightly import Report
from holdover.fleet.overview import Row
from holdover.fleet.worst import RECENT_ROUNDS
from holdover.stats.intervals import THIN_SESSIONS
from holdover.views import charts
from holdover.views.page import render_page, script, svg
from holdover.views.report import quotations, wording


def report_page(report: Report) -> str:
    drawn = {}
    if report.rates:
        drawn["class"] = charts.by_class(_frame(report.rates))
    if any(row["details"] >= charts.FEWEST_DETAILS for row in report.details):
        drawn["details"] = charts.details(_frame(report.details))
    pooled = 2 * sum(row["thin"] for row in report.by_day) > len(report.by_day)
    for name, rows in (("round", report.by_round), ("age", report.by_age), ("day", report.by_day)):
        # One point makes no line.
        if len({row[name] for row in rows if row["statements"]}) > 1:
            drawn[name] = charts.lines(_pool_weeks(_frame(rows)) if pooled and name == "day" else _frame(rows), name)
    values = {"report": report, "pooled": pooled, "recent": RECENT_ROUNDS, "say": wording, "readable": quotations.html}
    pictures = {name: svg(chart) for name, chart in drawn.items()}
    return render_page("report.html", {**values, "charts": pictures, **script("report.js")})


def _pool_weeks(by_day: pl.DataFrame) -> pl.DataFrame:
    """A small fleet's single days are mostly noise."""
    count = pl.col("statements")
    weeks = by_day.filter(count > 0).rolling("day", period="7d", group_by="class")
    return weeks.agg(
        conveyed=(pl.col("conveyed") * count).sum() / count.sum(), thin=pl.col("sessions").sum() < THIN_SESSIONS
    )


def _frame(rows: list[Row]) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))
