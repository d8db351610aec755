"""The difference between two sides' rates, adjusted for their mix of strata, with sessions resampled.

It is the Mantel-Haenszel risk difference: each stratum's difference, weighted by how much of both sides it holds. The
jackknife leaves a session out of both sides at once, so the same code gives paired differences.
"""

from collections.abc import Callable, Collection, Sequence

import polars as pl

from holdover.settings import SURVIVAL_RULES
from holdover.stats import intervals

ALL = "all"
# With fewer sessions on either side, nothing is tested.
MIN_SESSIONS = 5
# A large fleet makes any wobble significant. A change of less than a point is never called one.
MIN_CHANGE = 0.01
RULED_OUT = 0.05
_COUNTS = ("statements", *SURVIVAL_RULES)


def stratum(free: Collection[str] = ()) -> pl.Expr:
    """Of a round: whether it is the first, second, third or a later one, and its prose to within a factor of two."""
    number = pl.lit(0) if "round" in free else pl.col("round").clip(upper_bound=4)
    sized = not {"prose_chars", "span_chars", "span_events"} & set(free)
    size = pl.col("prose_chars").clip(2048).log(2).floor().cast(pl.Int64) if sized else pl.lit(0)
    return (100 * number + size).alias("stratum")


def contrast(rows: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each group, the second side less the first. `rows` is a tally with `stratum` and the flag `second`.

    Each measure gets `_first`, `_second`, `_change`, `_low` and `_high`. `p_worse` is the one-sided p-value of a drop
    in conveyed. `comparable` is the share of statements in strata that both sides have, on the side with more there.
    """
    sums = {
        f"{name}_{side}": (pl.col(name) * flag).sum().cast(pl.Float64)
        for name in _COUNTS
        for side, flag in (("first", ~pl.col("second")), ("second", pl.col("second")))
    }
    cells = rows.lazy().group_by(*by, "stratum", "store_id").agg(**sums)
    strata = cells.group_by(*by, "stratum").agg(pl.col(*sums).sum())
    totals = strata.group_by(by).agg(term.sum().alias(name) for name, term in _terms(pl.col).items())
    whole, without = (
        _terms(lambda name: pl.col(f"{name}_all")),
        _terms(lambda name: pl.col(f"{name}_all") - pl.col(name)),
    )
    shared = whole["weight"] > 0
    sessions = (
        cells.join(strata, on=[*by, "stratum"], suffix="_all", nulls_equal=True)
        .with_columns(
            *((without[name] - whole[name]).alias(f"less_{name}") for name in whole),
            *((pl.col(f"statements_{side}") * shared).alias(f"shared_{side}") for side in ("first", "second")),
        )
        .group_by(*by, "store_id")
        .agg(pl.col("^(less|shared)_.*$", *sums).sum())
        .join(totals, on=by, nulls_equal=True)
    )
    return _with_intervals(sessions.group_by(by).agg(_estimates()).collect(), by)


def _terms(count: Callable[[str], pl.Expr]) -> dict[str, pl.Expr]:
    """What a stratum adds to the weight, and to each measure's weighted difference."""
    first, second = count("statements_first"), count("statements_second")
    both = (first + second).clip(1)
    return {"weight": first * second / both} | {
        name: (count(f"{name}_second") * first - count(f"{name}_first") * second) / both for name in SURVIVAL_RULES
    }


def _estimates() -> list[pl.Expr]:
    weight, found = pl.col("weight"), []
    for name in SURVIVAL_RULES:
        moves = (pl.col(name) + pl.col(f"less_{name}")) / (weight + pl.col("less_weight")) - pl.col(name) / weight
        found += [
            (pl.col(name) / weight).first().fill_nan(None).alias(f"{name}_change"),
            intervals.jackknife_variance(moves).sqrt().alias(f"{name}_error"),
        ]
    for side in ("first", "second"):
        count, shared = pl.col(f"statements_{side}"), pl.col(f"shared_{side}")
        found += [
            *((pl.col(f"{name}_{side}").sum() / count.sum()).fill_nan(None) for name in SURVIVAL_RULES),
            count.sum().cast(pl.Int64),
            (count > 0).sum().cast(pl.Int64).alias(f"sessions_{side}"),
            (shared > 0).sum().alias(f"usable_{side}"),
            (shared.sum() / count.sum()).fill_nan(0).alias(f"share_{side}"),
            intervals.is_thin(shared).alias(f"thin_{side}"),
            intervals.effective_sessions(shared).fill_nan(0).alias(f"effective_{side}"),
        ]
    return found


def _with_intervals(found: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    def least(name: str) -> pl.Expr:
        return pl.min_horizontal(f"{name}_first", f"{name}_second")

    found = found.with_columns(
        degrees=(least("effective") - 1).clip(1),
        t=pl.col("conveyed_change") / pl.col("conveyed_error").clip(1e-9),
    )
    columns = []
    for name in SURVIVAL_RULES:
        change = pl.col(f"{name}_change")
        half = pl.when(least("usable") > 1).then(intervals.t_quantile(pl.col("degrees")) * pl.col(f"{name}_error"))
        columns += [pl.col(f"{name}_first", f"{name}_second"), change]
        columns += [
            (change + sign * half).clip(-1, 1).alias(f"{name}_{end}") for sign, end in ((-1, "low"), (1, "high"))
        ]
    p_worse = _t_below(found["degrees"], found["t"])
    return found.select(
        *by,
        *(f"{name}_{side}" for name in ("sessions", "statements") for side in ("first", "second")),
        *columns,
        p_worse=pl.when(least("usable") >= MIN_SESSIONS).then(pl.lit(p_worse)).fill_nan(None),
        comparable=pl.max_horizontal("share_first", "share_second"),
        thin=pl.col("thin_first") | pl.col("thin_second"),
    )


def beyond_noise(error_rate: float, *, rise: bool = False) -> pl.Expr:
    """Whether each row is a drop, or a rise, with this chance of any false one among all the rows that were tested."""
    p, change = pl.col("p_worse"), pl.col("conveyed_change")
    p, change = (1 - p, -change) if rise else (p, change)
    return ((p * p.count() <= error_rate) & (change <= -MIN_CHANGE)).fill_null(False)


def paired_change(rows: pl.DataFrame) -> pl.DataFrame:
    """For each `measure`, the sums of `first` and `second` as shares of the sum of `total`, and their difference.

    The rows have a `store_id`. The difference has its interval, standard `error` and `degrees` of freedom.
    """
    total, gain = pl.col("total"), pl.col("second") - pl.col("first")
    sessions = rows.group_by("measure", "store_id").agg(pl.col("total", "first", "second").cast(pl.Float64).sum())
    found = (
        sessions.filter(total > 0)
        .sort("store_id")
        .group_by("measure")
        .agg(
            *(pl.col(side).sum() / total.sum() for side in ("first", "second")),
            change=gain.sum() / total.sum(),
            error=intervals.jackknife_variance(intervals.leave_one_out(gain, total)).sqrt().fill_nan(None),
            degrees=(intervals.effective_sessions(total) - 1).clip(1),
            sessions=pl.len().cast(pl.Int64),
            thin=intervals.is_thin(total),
            few=(pl.len() < intervals.THIN_SESSIONS) | (total.sum() < intervals.THIN_STATEMENTS),
        )
    )
    half = intervals.t_quantile(pl.col("degrees")) * pl.col("error")
    low = pl.col("change") - half
    # The interval already allows for a few sessions outweighing the rest. If it rules out a drop, they are enough.
    thin = pl.col("few") | (pl.col("thin") & (low <= -RULED_OUT).fill_null(True))
    return found.with_columns(low=low, high=pl.col("change") + half, thin=thin).drop("few")


def p_of_drop(changes: pl.DataFrame) -> pl.Series:
    """The one-sided p-value of each row's `change`, from its `error` and `degrees`. Null with too few `sessions`."""
    t = changes["change"] / changes["error"].clip(1e-9)
    p = _t_below(changes["degrees"], t).fill_nan(None)
    return changes.select(p=pl.when(pl.col("sessions") >= MIN_SESSIONS).then(pl.lit(p))).to_series()


def _t_below(degrees: pl.Series, t: pl.Series) -> pl.Series:
    """Student's distribution function. Importing scipy would slow each command that only needs this module's names."""
    from scipy.special import stdtr

    return pl.Series(stdtr(degrees.to_numpy(), t.to_numpy()), dtype=pl.Float64)
