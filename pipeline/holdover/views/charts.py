"""The report's charts. `holdover.charts` offers them for notebooks."""

import altair as alt
import polars as pl

from holdover.views.style import BAD, CLASS_COLOURS, GOOD, INK, MUTED, data, styled

_MEASURES = ("cue_ratio", "quoted", "conveyed", "audited")
# A share of fewer details than this gets no bar.
FEWEST_DETAILS = 5
_PAIR = ("#a9b4c2", "#0072b2")


def _colour(frame: pl.DataFrame) -> alt.Color:
    present = [name for name in CLASS_COLOURS if name in frame["class"]]
    return alt.Color("class:N").scale(domain=present, range=[CLASS_COLOURS[name] for name in present])


def by_class(rates: pl.DataFrame) -> alt.LayerChart:
    """From `Store.rates()`: each class's audited rate with its interval, or else its likely range as a pale band."""
    audited, low, high = pl.col("audited"), pl.col("low"), pl.col("high")
    ends = {
        end: pl.when(audited.is_null()).then(f"likely_{end}").otherwise(f"audited_{end}") for end in ("low", "high")
    }
    labelled = rates.with_columns(**ends).with_columns(
        edge=pl.coalesce(high, audited, "conveyed"),
        label=pl.coalesce(
            pl.format("{}%", _whole(audited)),
            pl.format("{}–{}%", _whole(low), _whole(high)),
            pl.format("{}% conveyed", _whole(pl.col("conveyed"))),
        ),
    )
    base, colour = _rows(labelled, "class"), _colour(rates).legend(None)
    known = base.transform_filter("datum.audited != null")
    return styled(
        known.mark_bar(opacity=0.75).encode(_share("audited"), colour),
        known.mark_rule(color=INK).encode(_share("low"), x2="high:Q"),
        base.transform_filter("datum.audited == null").mark_bar(opacity=0.3).encode(_share("low"), colour, x2="high:Q"),
        base.mark_tick(color=INK, thickness=2).encode(_share("quoted")),
        base.mark_text(align="left", dx=5, color=INK).encode(_share("edge"), text="label:N"),
    )


def by_measure(rates: pl.DataFrame) -> alt.LayerChart:
    """From `Store.rates()`: what each measure says of each class. Join a `cue_ratio` to it to see that too."""
    names = [name for name in _MEASURES if name in rates.columns and rates[name].count()]
    ranged = rates.filter(pl.col("audited").is_null()).select(
        "class", "likely_low", "likely_high", measure=pl.lit("likely")
    )
    long = pl.concat([rates.unpivot(names, index="class", variable_name="measure"), ranged], how="diagonal")
    base = alt.Chart(data(long.with_columns(pl.col("measure").str.replace("_", " ")))).encode(
        alt.X("measure:N").sort(None).title(None),
        alt.XOffset("class:N").sort(None),
        _colour(rates).legend(symbolOpacity=1),
    )
    # A summary can have more sentences with a cue than its span had.
    top = max(1.0, long.select(pl.max("value").fill_null(0)).item())
    share = alt.Y("value:Q").title(None).scale(domain=[0, top]).axis(format="%", tickCount=4)
    return styled(
        base.mark_bar().encode(share), base.mark_bar(opacity=0.3).encode(y="likely_low:Q", y2="likely_high:Q")
    )


def details(rates: pl.DataFrame) -> alt.LayerChart:
    """From `Store.rates(of="details")`: the share of each kind that is kept, and of those that were needed again."""
    sides = (
        rates.filter(pl.col(count) >= FEWEST_DETAILS).select(
            pl.col("kind").str.replace("_", " "), of=pl.lit(label), kept=name, low=f"{name}_low", high=f"{name}_high"
        )
        for name, count, label in (("kept", "details", "all"), ("needed_kept", "needed", "needed again"))
    )
    base = _rows(pl.concat(sides).drop_nulls("kept"), "kind").encode(alt.YOffset("of:N"))
    return styled(
        base.mark_bar().encode(_share("kept"), alt.Color("of:N").scale(range=list(_PAIR))),
        base.mark_rule(color=INK).encode(_share("low"), x2="high:Q"),
    )


def rework(rates: pl.DataFrame) -> alt.LayerChart:
    """From `Store.rework()`: the calls that are made again in a round, before the cut and after it."""
    calls = rates.filter(pl.col("measure") != "chars").unpivot(["before", "after"], index="measure")
    sides = calls.with_columns(pl.format("{} the cut", "variable"))
    base = _rows(sides, "measure").encode(alt.YOffset("variable:N").sort(None), alt.X("value:Q").title("a round"))
    return styled(
        base.mark_bar().encode(alt.Color("variable:N").sort(None).scale(range=list(_PAIR))),
        base.mark_text(align="left", dx=4, color=INK).encode(alt.Text("value:Q").format(".2f")),
    )


def factors(ranked: pl.DataFrame) -> alt.LayerChart:
    """From `Store.factors()`: each factor's lowest value less its highest, in points. Grey is within noise."""
    points = pl.col("difference", "low", "high") * 100
    chart = alt.Chart(data(ranked.select(points, "clear", pl.col("factor").str.replace("_", " "))))
    colour = alt.Color("clear:N").scale(domain=[True, False], range=[BAD, MUTED]).legend(None)
    base = chart.encode(alt.Y("factor:N").sort(None).title(None), colour)
    difference = alt.X("difference:Q").title("conveyed, in points").axis(format="+.0f", tickCount=5)
    return styled(
        chart.mark_rule(color=INK).encode(x=alt.datum(0)),
        base.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        base.mark_circle(size=60, opacity=1).encode(difference),
    )


def _whole(share: pl.Expr) -> pl.Expr:
    return (100 * share).round().cast(pl.Int64)


def _rows(frame: pl.DataFrame, name: str) -> alt.Chart:
    """A chart with a row for each value of the column, in the frame's order."""
    order = frame[name].unique(maintain_order=True).to_list()
    rows: alt.Chart = alt.Chart(data(frame)).encode(
        alt.Y(f"{name}:N").title(None).scale(domain=order, paddingInner=0.3)
    )
    return rows


def _share(name: str) -> alt.X:
    return alt.X(f"{name}:Q").title(None).scale(domain=[0, 1]).axis(format="%", values=[0, 0.5, 1])


def lines(rates: pl.DataFrame, x: str, measure: str = "conveyed") -> alt.LayerChart:
    """A line for each `class` along the column `x`, with its interval if the frame has one. Thin points are hollow."""
    if rates.schema[x].is_temporal():
        across = alt.X(f"{x}:T").title(None).scale(type="utc").axis(format="%-d %b", tickCount=4, grid=False)
    else:
        across = alt.X(f"{x}:O").scale(type="point", padding=0.3)
    marked = rates.drop_nulls([x, measure]).with_columns(thin=pl.col("thin") if "thin" in rates.columns else False)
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
