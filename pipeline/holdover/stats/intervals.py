"""95% intervals that resample sessions, because one session's statements rise and fall together.

The resampling is the jackknife: each session is left out in turn. It has a closed form, so it is exact, repeatable
and quick on any fleet, and it covers better than the bootstrap where a few sessions hold most of the statements.
"""

from collections.abc import Sequence

import polars as pl
from polars._typing import JoinStrategy

# Student's t at 97.5% for 1 to 3 degrees of freedom. From 3 up, the series below is within 0.2% of it.
_T_SMALL = (12.706, 4.303, 3.182)
_Z = 1.959964
# Figures are given to ten digits, so that the order in which sums were taken does not show.
ROUNDED = pl.col(pl.Float64).round(10)

THIN_SESSIONS, THIN_STATEMENTS = 10, 30


def t_quantile(degrees: pl.Expr) -> pl.Expr:
    """The half-width of a 95% interval in standard errors. Importing scipy would take longer than the rates do."""
    terms = (
        (_Z**3 + _Z) / 4,
        (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96,
        (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384,
        (79 * _Z**9 + 776 * _Z**7 + 1482 * _Z**5 - 1920 * _Z**3 - 945 * _Z) / 92160,
    )
    series = _Z + pl.sum_horizontal(term / degrees**power for power, term in enumerate(terms, 1))
    one, two, three = _T_SMALL
    return (
        pl.when(degrees < 2)
        .then(one + (two - one) * (degrees.clip(1) - 1))
        .when(degrees < 3)
        .then(two + (three - two) * (degrees - 2))
        .otherwise(series)
    )


def leave_one_out(total: pl.Expr, count: pl.Expr) -> pl.Expr:
    """In a group with a row a session: how far the rate moves when each session is left out."""
    return (total.sum() - total) / (count.sum() - count) - total.sum() / count.sum()


def jackknife_variance(moves: pl.Expr) -> pl.Expr:
    return (moves**2).sum() * (pl.len() - 1) / pl.len()


def effective_sessions(count: pl.Expr) -> pl.Expr:
    """How many sessions of equal size would weigh as these do."""
    return count.sum() ** 2 / (count.cast(pl.Float64) ** 2).sum()


def wilson(rate: pl.Expr, size: pl.Expr, t: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The bounds for a rate that is as sure as one of `size` independent statements. They stay within 0 and 1."""
    centre = rate + t**2 / (2 * size)
    half = t * (rate * (1 - rate) / size + t**2 / (4 * size**2)).sqrt()
    scale = 1 + t**2 / size
    return ((centre - half) / scale).clip(0, rate), ((centre + half) / scale).clip(rate, 1)


def rate_by_session(
    sessions: pl.DataFrame, by: Sequence[str], name: str, of: str, *, binomial: bool = True
) -> pl.DataFrame:
    """For each group, the rate `name` with `_low` and `_high`, from a row a session with the totals `name` and `of`.

    A `binomial` total counts yeses, and so is never surer than that many independent ones. One session has no interval.
    """
    total, count, variance = pl.col(name), pl.col(of), pl.col("_variance")
    grouped = (
        sessions.filter(count > 0)
        .sort("store_id")
        .group_by(*by, _all=pl.lit(0))
        .agg(
            total.sum() / count.sum(),
            count.sum(),
            _variance=jackknife_variance(leave_one_out(total, count)),
            _effective=effective_sessions(count),
            _several=pl.len() > 1,
        )
        .with_columns(_t=t_quantile(pl.col("_effective") - 1))
    )
    # Where no session differs from another, each is worth one observation.
    size = pl.when(variance > 1e-18).then(total * (1 - total) / variance).otherwise("_effective")
    low, high = wilson(total, size.clip(None, count) if binomial else size, pl.col("_t"))
    several = pl.when("_several")
    return grouped.select(*by, name, several.then(low).alias(f"{name}_low"), several.then(high).alias(f"{name}_high"))


def is_thin(count: pl.Expr) -> pl.Expr:
    """In a group with a row a session. A few large sessions can outweigh many small ones, so theirs is the say."""
    return (effective_sessions(count).round(6).fill_nan(0) < THIN_SESSIONS) | (count.sum() < THIN_STATEMENTS)


def join_groups(left: pl.DataFrame, right: pl.DataFrame, by: Sequence[str], how: JoinStrategy = "left") -> pl.DataFrame:
    """Join two frames with a row a group. A null is a group too, and so is everything where `by` is empty."""
    left, right = (side.with_columns(_all=pl.repeat(0, pl.len())) for side in (left, right))
    return left.join(right, on=[*by, "_all"], how=how, nulls_equal=True, coalesce=True).drop("_all")
