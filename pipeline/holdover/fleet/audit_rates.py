"""The audited columns of rates: a judge's labels set against the tally of the rounds that they speak for."""

from collections.abc import Sequence

import polars as pl

from holdover import schema
from holdover.fleet.audit import MIN_SHARE
from holdover.settings import CLASSES
from holdover.stats import audited
from holdover.stats.contrast import ALL
from holdover.stats.intervals import join_groups

COLUMNS = {"audited": pl.Float64, "audited_low": pl.Float64, "audited_high": pl.Float64, "labels": pl.Int64}
BITS = {name: 1 << bit for bit, name in enumerate(CLASSES)}
ANY_CLASS = {ALL: sum(BITS.values())}


def of_class(labels: pl.DataFrame, bits: int) -> pl.DataFrame:
    """Add what `stats.audited` needs to know of each label, for the classes with these bits."""
    return labels.with_columns(
        real=((schema.class_bits(pl.col("classes")) & bits) > 0) & pl.col("verdict").is_not_null(),
        survived=pl.col("verdict").eq_missing("kept"),
        found=(pl.col("class_bits") & bits) > 0,
    )


def corrected(tallied: pl.DataFrame, labels: pl.DataFrame, rounds: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Each session's corrected totals in each group, from the tally of these covered rounds and all of the labels."""
    groups = [name for name in by if name != "class"]
    of_rounds = rounds.select("round_id", *(name for name in groups if name in rounds.columns and name not in labels))
    parts = []
    for name, bits in (BITS if "class" in by else ANY_CLASS).items():
        theirs = of_class(labels, bits)
        predicted = tallied.filter(pl.col("class") == name) if "class" in by else tallied
        totals = audited.corrected_totals(
            predicted, theirs.join(of_rounds, on="round_id"), groups, audited.fit_line(theirs)
        )
        parts.append(totals.with_columns(pl.lit(name).alias("class")))
    return pl.concat(parts)


def where_covered(found: pl.DataFrame, rounds: pl.DataFrame, by: Sequence[str], covered: pl.Expr) -> pl.DataFrame:
    """Those groups of `found` whose prose is nearly all in covered rounds."""
    of_rounds, prose = [name for name in by if name in rounds.columns], pl.col("prose_chars") + 1
    shares = rounds.filter(status="scored").group_by(*of_rounds, _all=pl.lit(0))
    enough = shares.agg(_covered=(prose * covered).sum() >= MIN_SHARE * prose.sum()).drop("_all")
    return join_groups(found, enough, of_rounds).filter("_covered").drop("_covered")
