"""How wide the intervals of a sample will be, before any of it is labelled."""

import polars as pl

from holdover.settings import CLASSES
from holdover.stats import intervals

# As on the public logs: how often a judge agrees with a class that the extractor gave, and the classes' shares of
# the other statements; the spread of one statement's fate; and how much of that a session's statements share.
_PRECISION = 0.6
_MIX = {"decision": 0.3, "rejected": 0.08, "reason": 0.3, "constraint": 0.02}
_VARIANCE, _SHARED = 0.21, 0.17


def expected_margins(draws: pl.DataFrame) -> dict[str, float | None]:
    """For each class, half the width of its 95% interval. None where one session is all there is."""
    margins = {}
    for bit, name in enumerate(CLASSES):
        found = (pl.col("class_bits") & (1 << bit)) > 0
        likely = pl.when(found).then(_PRECISION).otherwise(_MIX[name] * pl.col("promise").clip(0, 1) ** 2)
        sessions = draws.group_by("store_id").agg(
            mass=(likely / pl.col("chance")).sum(), squares=(likely / pl.col("chance") ** 2).sum()
        )
        effective = intervals.effective_sessions(pl.col("mass"))
        error = (_VARIANCE * (pl.col("squares").sum() / pl.col("mass").sum() ** 2 + _SHARED / effective)).sqrt()
        half = (intervals.t_quantile(effective - 1) * error).clip(0, 0.5).round(3)
        margins[name] = sessions.select(pl.when(pl.len() > 1).then(half)).item()
    return margins
