"""What goes with loss: for each factor, the value whose statements are conveyed least against the one conveyed most.

These are associations. The factors go with each other too: a model may have had the longer spans.
"""

import polars as pl

from holdover.fleet import rates
from holdover.stats.contrast import MIN_CHANGE, MIN_SESSIONS, contrast, stratum
from holdover.stats.intervals import ROUNDED
from holdover.store.tables import Tables

_OF_ROUNDS = ("model", "harness_version", "project", "trigger", "summary_length", "span_length")
_OF_STATEMENTS = ("speaker", "position", "redundancy", "shown")
_QUARTERS = {
    "position": ("first quarter", "second quarter", "third quarter", "last quarter"),
    "redundancy": ("said once", "echoed a little", "echoed a lot", "said again"),
}
# A factor's commonest values are compared, in the newest rounds.
MAX_VALUES, MAX_ROUNDS = 20, 10_000
# The chance that a factor which makes no difference is called `clear`.
_ERROR_RATE = 0.05
_SCHEMA = {
    **dict.fromkeys(("factor", "lowest", "highest"), pl.String),
    **dict.fromkeys(("lowest_conveyed", "highest_conveyed"), pl.Float64),
    **dict.fromkeys(("lowest_sessions", "highest_sessions"), pl.Int64),
    **dict.fromkeys(("difference", "low", "high", "adjusted", "adjusted_low", "adjusted_high"), pl.Float64),
    **dict.fromkeys(("clear", "thin"), pl.Boolean),
}


def rank_factors(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """A row for each factor that has two values with enough sessions, the surest large difference first.

    `difference` is the `lowest` value's conveyed less the `highest`'s, and `adjusted` is the same among rounds of like
    number and span size. It is `clear` if it is beyond noise, allowing for the pairs that it was picked from.
    """
    rounds = rounds.filter(status="scored").top_k(MAX_ROUNDS, by=["timestamp", "round_id"])
    rows = _valued(store, rounds)
    levels = rates.summarise(rows, ["factor", "value"]).filter(pl.col("sessions") >= MIN_SESSIONS)
    common = levels.sort("sessions", "value", descending=True).group_by("factor").head(MAX_VALUES)
    # By the far ends of their intervals, so that a value with few sessions does not win by luck.
    value = pl.col("value")
    ends = common.group_by("factor").agg(
        lowest=value.sort_by("conveyed_high", "value").first(),
        highest=value.sort_by("conveyed_low", "value").last(),
        pairs=pl.len() * (pl.len() - 1),
        # One value may have the narrowest interval at both ends. It then meets the one furthest from it.
        furthest=value.sort_by((pl.col("conveyed") - pl.col("conveyed").sort_by("conveyed_low").last()).abs()).last(),
    )
    ends = ends.filter(pl.col("pairs") > 0).with_columns(
        lowest=pl.when(pl.col("lowest") == pl.col("highest")).then("furthest").otherwise("lowest")
    )
    if ends.is_empty():
        return pl.DataFrame(schema=_SCHEMA)
    sides = ends.unpivot(["lowest", "highest"], index=["factor", "pairs"]).join(common, on=["factor", "value"])
    sides = sides.sort("conveyed", "value").select(
        "factor", "pairs", "value", second=pl.col("factor").is_first_distinct()
    )
    compared = rows.join(sides, on=["factor", "value"])
    adjusted = contrast(compared, ["factor"]).select(
        "factor", adjusted="conveyed_change", adjusted_low="conveyed_low", adjusted_high="conveyed_high"
    )
    found = (
        contrast(compared.with_columns(stratum=0), ["factor"])
        .join(sides.group_by("factor").agg(pl.first("pairs"), lowest=value.first(), highest=value.last()), on="factor")
        .join(adjusted, on="factor")
        .with_columns(
            *(pl.col(f"{name}_second").alias(f"lowest_{name}") for name in ("conveyed", "sessions")),
            *(pl.col(f"{name}_first").alias(f"highest_{name}") for name in ("conveyed", "sessions")),
            difference="conveyed_change",
            low="conveyed_low",
            high="conveyed_high",
            clear=(pl.col("p_worse") * pl.col("pairs") <= _ERROR_RATE) & (pl.col("conveyed_change") <= -MIN_CHANGE),
        )
        .with_columns(pl.col(pl.Float64).fill_nan(None), pl.col("clear").fill_null(False))
    )
    return found.select(list(_SCHEMA)).with_columns(ROUNDED).sort(~pl.col("clear"), "high", "factor", nulls_last=True)


def _valued(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """A tally with each statement once under each `factor` for which it has a `value`."""
    counts, keys = pl.col("statements", "quoted", "conveyed"), ["store_id", "stratum"]
    described = rounds.with_columns(
        stratum(),
        summary_length=_thirds(rounds["summary_chars"]),
        span_length=_thirds(rounds["prose_chars"]),
    ).select("round_id", "stratum", *_OF_ROUNDS)
    tallied = rates.tally(store, rounds, ["round_id", *_OF_STATEMENTS]).join(described, on="round_id")
    named = tallied.lazy().with_columns(
        *(
            (pl.col(name) * 4).cast(pl.Int64).replace_strict(dict(enumerate(words)), return_dtype=pl.String)
            for name, words in _QUARTERS.items()
        ),
        pl.col("shown").replace_strict({True: "shown", False: "never shown"}, return_dtype=pl.String),
    )
    parts = (
        named.group_by(*keys, value=name).agg(counts.sum(), factor=pl.lit(name)).drop_nulls("value")
        for name in (*_OF_ROUNDS, *_OF_STATEMENTS)
    )
    # Spans of like size cannot tell what the span's size goes with.
    is_size = pl.col("factor") == "span_length"
    return (
        pl.concat(parts)
        .with_columns(stratum=pl.when(is_size).then(pl.col("stratum") // 100).otherwise("stratum"))
        .collect()
    )


def _thirds(chars: pl.Series) -> pl.Expr:
    short, long = (int(float(f"{chars.quantile(share) or 0:.2g}")) for share in (1 / 3, 2 / 3))
    size = pl.col(chars.name)
    return (
        pl.when(size < short)
        .then(pl.lit(f"under {short:,} characters"))
        .when(size > long)
        .then(pl.lit(f"over {long:,} characters"))
        .otherwise(pl.lit(f"{short:,} to {long:,} characters"))
    )
