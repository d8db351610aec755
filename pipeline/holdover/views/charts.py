"""The report's charts. `holdover.charts` offers them for notebooks."""

import altair as alt
import polars as pl

from holdover.views.style import BAD, CLASS_COLOURS, GOOD, INK, MUTED, data, styled


def _colour(frame: pl.DataFrame) -> alt.Color:
    present = [name for name in CLASS_COLOURS if name in frame["class"]]
    return alt.Color("class:N").scale(domain=present, range=[CLASS_COLOURS[name] for name in present])


def by_class(rates: pl.DataFrame) -> alt.LayerChart:
    """From `Store.rates()`: a pale bar for conveyed, with its interval, and a solid one for quoted."""
    labelled = rates.with_columns(edge=pl.coalesce("conveyed_high", "conveyed"))
    base = alt.Chart(data(labelled)).encode(alt.Y("class:N").sort(None).title(None).scale(paddingInner=0.35))
    rate = alt.X("conveyed:Q").title(None).scale(domain=[0, 1]).axis(format="%", tickCount=4)
    colour = _colour(rates).legend(None)
    return styled(
        base.mark_bar(opacity=0.35).encode(rate, colour),
        base.mark_bar().encode(alt.X("quoted:Q"), colour),
        base.mark_rule(color=INK).encode(x="conveyed_low:Q", x2="conveyed_high:Q"),
        base.mark_text(align="left", dx=5, color=INK).encode(alt.X("edge:Q"), alt.Text("conveyed:Q").format(".0%")),
    )


def lines(rates: pl.DataFrame, x: str, measure: str = "conveyed") -> alt.LayerChart:
    """A line for each `class` along the column `x`, with its interval if the frame has one. Thin points are hollow."""
    if rates.schema[x].is_temporal():
        across = alt.X(f"{x}:T").title(None).scale(type="utc").axis(format="%-d %b", tickCount=4, grid=False)
    else:
        across = alt.X(f"{x}:O").scale(type="point", padding=0.3)
    marked = rates.drop_nulls(x).with_columns(thin=pl.col("thin") if "thin" in rates.columns else False)
    base = alt.Chart(data(marked)).encode(across, _colour(rates).legend(symbolType="circle", symbolOpacity=1))
    rate = alt.Y(f"{measure}:Q").title(None).scale(domain=[0, 1]).axis(format="%", tickCount=4)
    sound, size = base.transform_filter("!datum.thin"), 14 if marked[x].n_unique() > 12 else 40
    band = sound.mark_area(opacity=0.12).encode(y=f"{measure}_low:Q", y2=f"{measure}_high:Q")
    return styled(
        *[band] * (f"{measure}_low" in rates.columns),
        base.mark_line(strokeWidth=1.5).encode(rate),
        base.mark_point(fill="white", opacity=1, size=size, strokeWidth=1).encode(rate),
        sound.mark_circle(opacity=1, size=size).encode(rate),
    )


def changes(by_class: pl.DataFrame, measure: str = "conveyed") -> alt.LayerChart:
    """From the `by_class` of `Store.compare`: each class's change in points, with its interval."""
    points = {name: 100 * pl.col(f"{measure}_{name}") for name in ("change", "low", "high")}
    verdicts = {"worse": BAD, "better": GOOD, "no_difference": MUTED, "too_little_data": MUTED}
    chart = alt.Chart(data(by_class.select("class", "verdict", **points)))
    base = chart.encode(
        alt.Y("class:N").sort(None).title(None),
        alt.Color("verdict:N").scale(domain=list(verdicts), range=list(verdicts.values())).legend(None),
    )
    change = alt.X("change:Q").title("change in points").axis(format="+.1~f", tickCount=5)
    return styled(
        chart.mark_rule(color=INK).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        base.mark_circle(size=70, opacity=1).encode(change),
    )
