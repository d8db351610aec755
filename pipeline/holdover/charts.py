"""The report's charts, as Altair charts for notebooks."""

from holdover.views.charts import by_class, changes, lines

__all__ = ["by_class", "changes", "lines"]
