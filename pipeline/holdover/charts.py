"""The report's charts, as Altair charts for notebooks."""

from holdover.views.charts import by_class, by_measure, changes, details, factors, lines, rework
from holdover.views.comparison_charts import check_changes, survival_by_length

__all__ = ["by_class", "by_measure", "changes", "check_changes", "details", "factors", "lines", "rework"]
__all__ += ["survival_by_length"]
