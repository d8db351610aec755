"""Names a set of rounds by the values of one column: a value, a list, a pattern, or a range of versions or dates."""

import polars as pl

from holdover.errors import UsageError
from holdover.fleet.rates import moment


def cohort(rounds: pl.DataFrame, column: str, wanted: str) -> pl.Series:
    """Which rounds are in it. Commas list; `2.1.*` is a pattern; `A..B` has both ends, and either may be absent."""
    if column not in rounds.columns:
        raise UsageError(f"cannot compare by {column!r}; choose from {', '.join(rounds.columns)}")
    spelled = rounds[column].cast(pl.String)
    chosen = (spelled == wanted).fill_null(False)
    if not chosen.any():
        tests = [_matches(pl.col(column), rounds.schema[column], part.strip()) for part in wanted.split(",")]
        chosen = rounds.select(pl.any_horizontal(tests).fill_null(False)).to_series()
    if not chosen.any():
        known = rounds[column].drop_nulls().unique().sort().cast(pl.String).to_list()
        listed = ", ".join(known if len(known) <= 30 else [*known[:15], "...", *known[-15:]]) or "none"
        raise UsageError(f"no round has {column} {wanted!r}; the store has: {listed}")
    return chosen


def _matches(value: pl.Expr, dtype: pl.DataType, wanted: str) -> pl.Expr:
    if wanted == "unknown":
        return value.is_null() | (value.cast(pl.String) == wanted)
    low, ranged, high = wanted.partition("..")
    high = high if ranged else low
    if dtype.is_temporal():
        time = value.cast(pl.Datetime("us", "UTC"))
        return (time >= moment(low) if low else time.is_not_null()) & (time < moment(high, end=True) if high else True)
    if dtype.is_numeric():
        try:
            return value.is_between(float(low or "-inf"), float(high or "inf"))
        except ValueError:
            raise UsageError(f"{wanted!r} is not a number, or a range such as 2..5") from None
    text = value.cast(pl.String)
    if not ranged:
        return text.str.contains(f"^{'.*'.join(map(pl.escape_regex, wanted.split('*')))}$")
    key = _in_version_order(text)
    below = _in_version_order(pl.lit(high))
    # `..2.1` takes in 2.1.9 too.
    return (key >= _in_version_order(pl.lit(low))) & (
        (key <= below) | key.str.starts_with(below + ".") if high else True
    )


def _in_version_order(text: pl.Expr) -> pl.Expr:
    """With each number padded, so that 2.1.9 sorts before 2.1.10."""
    return text.str.replace_all(r"[0-9]+", "0000000000$0").str.replace_all(r"0*([0-9]{10})", "$1")
