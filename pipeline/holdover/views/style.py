"""The look that every chart shares."""

import altair as alt
import polars as pl

from holdover.settings import CLASSES

# A chart of this width fits a phone without shrinking its text, and a page sets several side by side.
WIDTH, HEIGHT = 320, 210
INK, MUTED, RULE, BAD, GOOD = "#1c2430", "#5b6675", "#e3e6ea", "#b42318", "#157347"
# From Okabe and Ito's palette, which stays distinct for colour-blind readers.
CLASS_COLOURS = dict(zip(CLASSES, ("#0072b2", "#e69f00", "#d55e00", "#009e73"), strict=True))


def data(frame: pl.DataFrame) -> alt.InlineData:
    """Rows that travel inside the chart, with days as text."""
    return alt.InlineData(values=frame.with_columns(pl.col(pl.Date).cast(pl.String)).to_dicts())


def styled(*layers: alt.Chart) -> alt.LayerChart:
    """The layers as one chart, at a size that includes its axes and legend."""
    labels = {"labelFontSize": 12, "labelColor": MUTED, "titleFontSize": 12, "titleColor": MUTED}
    config = {
        "font": "Helvetica, Arial, sans-serif",
        "view": {"stroke": None},
        "axis": labels | {"titleFontWeight": "normal", "gridColor": RULE, "domain": False, "ticks": False},
        "axisX": {"labelPadding": 6, "labelAngle": 0},
        "axisY": {"labelPadding": 6},
        "legend": labels | {"orient": "top", "title": None, "columnPadding": 8, "labelOffset": 2, "offset": 8},
        "title": {"anchor": "start", "fontSize": 13, "color": INK},
    }
    size = {"type": "fit", "contains": "padding"}
    return alt.LayerChart(layer=list(layers), width=WIDTH, height=HEIGHT, autosize=size, padding=4, config=config)
