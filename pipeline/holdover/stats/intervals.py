"""95% intervals that resample sessions, because one session's statements rise and fall together.

The resampling is the jackknife: each session is left out in turn. It has a closed form, so it is exact, repeatable
and quick on any fleet, and it covers better than the bootstrap where a few sessions hold most of the statements.
"""

import polars as pl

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
