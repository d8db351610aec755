"""The report's charts, as Altair charts for notebooks."""

from holdover.views.charts import by_class, changes, lines
from holdover.views.comparison_charts import check_changes, survival_by_length

__all__ = ["by_class", "changes", "check_changes", "lines", "survival_by_length"]
