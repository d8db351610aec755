"""A comparison as a page."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from holdover.views import charts
from holdover.views.compare import verdict_line
from holdover.views.page import render_page, svg
from holdover.views.report import wording


def comparison_page(comparison: Mapping[str, Any]) -> str:
    rows = [comparison["overall"], *comparison["by_class"]] if comparison["overall"] else []
    measured = [row for row in rows if row["conveyed_change"] is not None]
    frame = pl.DataFrame(measured, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))
    values = {"comparison": comparison, "rows": rows, "verdict": verdict_line(comparison), "say": wording}
    return render_page("comparison.html", values | {"chart": svg(charts.changes(frame)) if measured else None})
