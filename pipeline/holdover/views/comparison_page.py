"""A comparison as a page."""

import polars as pl

from holdover.fleet.compare.answer import Comparison
from holdover.views import charts, compare
from holdover.views.comparison_charts import survival_by_length
from holdover.views.page import render_page, svg
from holdover.views.text import as_builtins


def comparison_page(comparison: Comparison) -> str:
    classes = [comparison.overall, *comparison.by_class] if comparison.overall else []
    measured = as_builtins([row for row in classes if row.conveyed_change is not None])
    changes = pl.DataFrame(measured, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))
    ranking = as_builtins(comparison.ranking)
    plots = {
        title: svg(survival_by_length(ranking, measure))
        for measure, title in (("in_order", "Statements against length"), ("details_kept", "Details against length"))
        if any(standing[measure] is not None and standing["summary_tokens"] for standing in ranking)
    }
    chart = svg(charts.changes(changes)) if measured and not ranking else None
    values = {"comparison": comparison, "classes": classes, "plots": plots, "chart": chart, "say": compare}
    return render_page("comparison.html", values)
