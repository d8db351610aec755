"""Charts of summarisers on the same spans. `holdover.charts` offers them for notebooks."""

from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from holdover.fleet.compare.checks import INVENTED, LENGTH, TITLES
from holdover.views.style import BAD, GOOD, INK, MUTED, data, styled

Rows = Sequence[Mapping[str, Any]]
_COLOURS = {"worse": BAD, "better": GOOD, "no_difference": MUTED, "too_little_data": MUTED, "first": INK}
_VERDICT = alt.Color("verdict:N").scale(domain=list(_COLOURS), range=list(_COLOURS.values())).legend(None)
_MEASURES = {"in_order": "conveyed in order", "details_kept": "details kept", "conveyed": "conveyed"}
# In shares of the chart's width and height: the room that a label needs.
_LABEL_WIDTH, _LABEL_HEIGHT = 0.3, 0.075


def survival_by_length(ranking: Rows, measure: str = "in_order") -> alt.LayerChart:
    """From the `ranking` of `Store.compare`: `in_order`, `details_kept` or `conveyed` against tokens a summary."""
    rows = [(one["name"], one["verdict"] or "first", one["summary_tokens"], one[measure]) for one in ranking]
    columns = {"name": pl.String, "verdict": pl.String, "tokens": pl.Float64, "kept": pl.Float64}
    points = pl.DataFrame(rows, columns, orient="row").drop_nulls().sort("kept")
    widest = 1.05 * max(points["tokens"], default=1)
    heights = _apart(points["tokens"] / widest, points["kept"])
    base = alt.Chart(data(points.with_columns(label=pl.Series(heights, dtype=pl.Float64)))).encode(
        alt.X("tokens:Q").title("tokens a summary").scale(domain=[0, widest]).axis(tickCount=4), _VERDICT
    )
    kept = alt.Y("kept:Q").title(_MEASURES[measure]).scale(domain=[0, 1]).axis(format="%", tickCount=4)
    on_the_right = f"datum.tokens > {0.7 * widest}"
    align, dx = alt.expr(f"{on_the_right} ? 'right' : 'left'"), alt.expr(f"{on_the_right} ? -8 : 8")
    return styled(
        base.mark_circle(size=70, opacity=0.85).encode(kept),
        base.mark_text(limit=110, align=align, dx=dx).encode(y="label:Q", text="name:N"),
    )


def _apart(across: pl.Series, up: pl.Series) -> list[float]:
    """A height for each point's label, from the lowest point up, so that none covers another."""
    placed: list[tuple[float, float]] = []
    for x, y in zip(across, up, strict=True):
        below = [other_y + _LABEL_HEIGHT for other_x, other_y in placed if abs(other_x - x) < _LABEL_WIDTH]
        placed.append((x, max(y, _LABEL_HEIGHT / 2, *below)))
    return [y for _, y in placed]


def check_changes(checks: Rows) -> alt.LayerChart:
    """From the `checks` of `Store.compare`: the change in points, with its interval, of each check that is a share."""
    rows = [
        {"check": TITLES.get(check["name"], check["name"]), "verdict": check["verdict"]}
        | {
            end: None if check[end] is None else max(-100, min(100, 100 * check[end]))
            for end in ("change", "low", "high")
        }
        for check in checks
        if check["name"] not in (INVENTED, LENGTH)
    ]
    chart = alt.Chart(alt.InlineData(values=rows))
    base = chart.encode(alt.Y("check:N").sort(None).title(None).axis(labelLimit=260), _VERDICT)
    return styled(
        chart.mark_rule(color=INK).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        base.mark_circle(size=60, opacity=1).encode(
            alt.X("change:Q").title("change in points").axis(format="+.1~f", tickCount=4)
        ),
    ).properties(width=560, height=50 + 20 * len(rows))
