"""A comparison as a page."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from holdover.render.compare import verdict_line
from holdover.report import charts, wording
from holdover.report.page import render_page, svg


def comparison_page(comparison: Mapping[str, Any]) -> str:
    rows = [comparison["overall"], *comparison["by_class"]] if comparison["overall"] else []
    measured = [row for row in rows if row["conveyed_change"] is not None]
    frame = pl.DataFrame(measured, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))
    values = {"comparison": comparison, "rows": rows, "verdict": verdict_line(comparison), "say": wording}
    return render_page("comparison.html", values | {"chart": svg(charts.changes(frame)) if measured else None})
