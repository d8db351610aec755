"""How far holdover agrees with a judge, weighted back to all the sentences that could have been drawn."""

import msgspec
import polars as pl

from holdover import schema
from holdover.settings import CLASSES
from holdover.stats.intervals import ROUNDED


class Agreement(msgspec.Struct):
    name: str = msgspec.field(name="class")
    # How well statements are found.
    statements: int
    precision: float | None
    recall: float | None
    f1: float | None
    # How well `conveyed` tells the fates of those that were found.
    judged: int
    auc: float | None
    estimated: float | None
    labelled: float | None
    bias: float | None


def agreement(labels: pl.DataFrame) -> list[Agreement]:
    """`labels` has `weight`, the judge's `classes` and `verdict`, and holdover's `class_bits` and `p_conveyed`."""
    groups = {"any": (1 << len(CLASSES)) - 1, **{name: 1 << bit for bit, name in enumerate(CLASSES)}}
    return [_figures(labels, name, bits) for name, bits in groups.items()]


def _figures(rows: pl.DataFrame, name: str, bits: int) -> Agreement:
    true, found = ((side & bits) > 0 for side in (schema.class_bits(pl.col("classes")), pl.col("class_bits")))
    weight, kept, p = pl.col("weight"), pl.col("verdict") == "kept", pl.col("p_conveyed")
    both, ours, theirs = (weight.filter(chosen).sum() for chosen in (true & found, found, true))
    finding = rows.select(
        statements=true.sum(), precision=both / ours, recall=both / theirs, f1=2 * both / (ours + theirs)
    )
    positive, negative = weight * kept, weight * ~kept
    # The weight of the lost statements that score lower, and half of those that score the same.
    lower = pl.col("so_far").last().over(p) - negative.sum().over(p) / 2
    estimated, labelled = ((weight * value).sum() / weight.sum() for value in (p, kept))
    judged = rows.filter(true, p.is_not_null(), pl.col("verdict").is_not_null()).sort(p)
    judging = judged.with_columns(so_far=negative.cum_sum()).select(
        judged=pl.len(),
        auc=(positive * lower).sum() / (positive.sum() * negative.sum()),
        estimated=estimated,
        labelled=labelled,
        bias=estimated - labelled,
    )
    return Agreement(name, **finding.hstack(judging).with_columns(ROUNDED).fill_nan(None).row(0, named=True))
