"""Prediction-powered rates: a cheap estimate of every sentence, corrected by a judge's labels on a sample.

A rate is the ratio of two totals, the statements and those of them that were kept. Each total is what the estimate
predicts for all sentences, plus its errors on the labelled ones over their chances. That is unbiased however poor the
estimate is. Each session's corrected totals carry the luck both of the session and of its labels, so the jackknife
over sessions covers the two at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from holdover.stats import intervals

# A group needs this many labelled statements, and they must weigh as half as many of equal weight would.
MIN_LABELS = 20
# And its labels must stand for most of what the extractor found, or the rest would be the estimate's word alone.
_MOST_UNSEEN = 0.4
_SUMS = ("total", "kept", "labels", "mass", "squares", "statements", "seen")
# The fitted line starts from the estimate as it stands, with the weight of this many labels.
_PRIOR = 2.0


def sample_shares(frames: pl.DataFrame, draws: pl.DataFrame) -> pl.DataFrame:
    """How far each `sample` speaks for each `round_id`. A round with no row is one that no sample covers.

    `frames` has `expected` and `made` for each round that a sample could have drawn, and `draws` has `answered`.
    Samples that overlap share a round as their labels are dense in it. `share` and `later`, which is the part of the
    samples that came after, both make up for the calls that failed.
    """
    response = draws.group_by("sample").agg(response=pl.col("answered").mean()).filter(pl.col("response") > 0)
    density = pl.col("expected") * pl.col("response")
    share = pl.col("share")
    return (
        frames.join(response, on="sample")
        .sort("made", "sample")
        .with_columns(share=density / density.sum().over("round_id"))
        .with_columns(later=(1 - share.cum_sum().over("round_id")).clip(0))
        .select("sample", "round_id", pl.col("share", "later") / pl.col("response"))
    )


def weigh(draws: pl.DataFrame, shares: pl.DataFrame) -> pl.DataFrame:
    """The answered draws, each with the number of sentences that it stands for as its `weight`.

    A later sample passes over what was drawn before, so for that sample's share the sentence stands for itself.
    """
    joined = draws.filter("answered").join(shares, on=["sample", "round_id"], maintain_order="left")
    return joined.with_columns(weight=pl.col("share") / pl.col("chance") + pl.col("later")).drop("share", "later")


class Line(NamedTuple):
    """What the judge makes of a sentence that the extractor found: how likely it is a statement, and a kept one."""

    real: float = 1.0
    intercept: float = 0.0
    slope: float = 1.0

    def predict(self, found: pl.Expr, conveyed: pl.Expr) -> dict[str, pl.Expr]:
        return {"total": self.real * found, "kept": self.intercept * found + self.slope * conveyed}


def fit_line(labels: pl.DataFrame) -> Line:
    """Least squares, so that an estimate which tells little is given little say and cannot widen an interval."""
    found = labels.filter("found")
    real, kept, p = (found[name].cast(pl.Float64).to_numpy() for name in ("real", "survived", "p_conveyed"))
    x = np.column_stack([np.ones(len(p)), p])
    intercept, slope = np.linalg.solve(x.T @ x + _PRIOR * np.eye(2), x.T @ (real * kept) + [0, _PRIOR])
    return Line((real.sum() + _PRIOR) / (len(real) + _PRIOR), intercept, slope)


def labelled_totals(labels: pl.DataFrame, by: Sequence[str], line: Line | None = None) -> pl.DataFrame:
    """What the labels add to each session's totals. With no `line`, they are all there is.

    `labels` has `weight`, the judge's `real` and `survived`, and for a line the extractor's `found` and `p_conveyed`.
    """
    weight, real = pl.col("weight"), pl.col("real").cast(pl.Float64)
    truth = {"total": real, "kept": real * pl.col("survived")}
    found = pl.col("found").cast(pl.Float64) if line else pl.lit(0.0)
    if line:
        predicted = line.predict(found, found * pl.col("p_conveyed").fill_null(0))
        truth = {name: value - predicted[name] for name, value in truth.items()}
    return labels.group_by(_with_session(by)).agg(
        *((weight * value).sum().alias(name) for name, value in truth.items()),
        labels=real.sum(),
        mass=(weight * real).sum(),
        squares=(weight**2 * real).sum(),
        statements=pl.lit(0.0),
        seen=(weight * found).sum(),
    )


def corrected_totals(tallied: pl.DataFrame, labels: pl.DataFrame, by: Sequence[str], line: Line) -> pl.DataFrame:
    """A row for each session and group. `tallied` has the `statements` and `conveyed` of all covered rounds."""
    count = pl.col("statements").cast(pl.Float64)
    predicted = tallied.select(*_with_session(by), count, **line.predict(count, pl.col("conveyed")))
    both = pl.concat([predicted, labelled_totals(labels, by, line)], how="diagonal_relaxed")
    return both.group_by(_with_session(by)).agg(pl.col(_SUMS).sum())


def ratio(totals: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each group: `audited` and its interval, which are null without enough `labels`."""
    moves = intervals.leave_one_out(pl.col("kept"), pl.col("total"))
    grouped = (
        totals.sort("store_id")
        .group_by(*by, _all=pl.lit(0))
        .agg(**_describe(""), variance=intervals.jackknife_variance(moves))
        .with_columns(t=intervals.t_quantile(pl.col("effective") - 1))
    )
    rate, worth = pl.col("rate"), pl.col("worth")
    # At a rate near 0 or 1 the labels show little spread, which is no reason to be sure.
    middling = (rate * worth + 2) / (worth + 4)
    size = pl.min_horizontal(middling * (1 - middling) / pl.col("variance"), 2 * worth)
    low, high = intervals.wilson(rate, size, pl.col("t"))
    several = pl.col("enough") & (pl.col("sessions") > 1)
    return grouped.select(
        *by,
        audited=pl.when("enough").then(rate),
        audited_low=pl.when(several).then(low),
        audited_high=pl.when(several).then(high),
        labels="labels",
    )


def difference(totals: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each group with enough labels on both sides: the rate where the flag `second` holds, less the other's.

    A session is left out of both sides at once, so the sides may be classes, summarisers or cohorts.
    """
    sides = {"first_": ~pl.col("second"), "second_": pl.col("second")}
    sessions = totals.group_by(_with_session(by)).agg(
        (pl.col(name) * flag).sum().alias(side + name) for side, flag in sides.items() for name in _SUMS
    )
    first, second = (intervals.leave_one_out(pl.col(f"{side}kept"), pl.col(f"{side}total")) for side in sides)
    grouped = (
        sessions.sort("store_id")
        .group_by(*by, _all=pl.lit(0))
        .agg(**_describe("first_"), **_describe("second_"), error=intervals.jackknife_variance(second - first).sqrt())
        .filter("first_enough", "second_enough")
    )

    def least(name: str) -> pl.Expr:
        return pl.min_horizontal(pl.col(side + name) for side in sides)

    # Labels that all agree leave no spread, though the next one might differ.
    error = pl.when(least("sessions") > 1).then(pl.max_horizontal("error", 1 / least("worth")))
    grouped = grouped.select(
        *by,
        first="first_rate",
        second="second_rate",
        change=pl.col("second_rate") - pl.col("first_rate"),
        error=error,
        degrees=(least("effective") - 1).clip(1),
        sessions=least("sessions"),
        labels=least("labels"),
    )
    half = intervals.t_quantile(pl.col("degrees")) * pl.col("error")
    return grouped.with_columns(low=(pl.col("change") - half).clip(-1, 1), high=(pl.col("change") + half).clip(-1, 1))


def _describe(side: str) -> dict[str, pl.Expr]:
    total, kept, labels, mass, squares, statements, seen = (pl.col(side + name) for name in _SUMS)
    worth = mass.sum() ** 2 / squares.sum()
    represented = statements.sum() - seen.sum() <= _MOST_UNSEEN * pl.max_horizontal(statements.sum(), mass.sum())
    found = {
        "rate": (kept.sum() / total.sum()).clip(0, 1),
        "labels": labels.sum().cast(pl.Int64),
        "worth": worth,
        "sessions": (labels > 0).sum().cast(pl.Int64),
        "effective": intervals.effective_sessions(mass),
        "enough": (labels.sum() >= MIN_LABELS) & (worth >= MIN_LABELS / 2) & (total.sum() > 0) & represented,
    }
    return {side + name: value for name, value in found.items()}


def _with_session(by: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(["store_id", *by]))
