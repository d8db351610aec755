"""Sums of the evidence, small enough to hold for any fleet, and the differences between two summarisers' sums."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from holdover.fleet.compare import losses
from holdover.fleet.compare.checks import DETAILS, FAILED, IN_ORDER, INVENTED, LATER, LENGTH, NEEDED
from holdover.fleet.compare.evidence import Evidence, Trial, gather
from holdover.stats.contrast import ALL, paired_change
from holdover.store.tables import Tables


class Tallies(NamedTuple):
    # For each summariser, session and `measure`: the `total` of its items, and how much of them it `kept`.
    measures: pl.DataFrame
    # For each summariser, round that it did not fail, and class: `statements`, `quoted` and `conveyed`.
    classes: pl.DataFrame
    # What `losses` gives.
    groups: pl.DataFrame
    examples: pl.DataFrame
    changed: pl.DataFrame


def tally(store: Tables, trial: Trial, names: Sequence[str], limit: int) -> Tallies:
    """The trial has at least one round."""
    found = []
    for evidence in gather(store, trial, names):
        statements, details = losses.beside_first(evidence, names[0])
        grouped, changed = losses.by_group(statements, details), losses.changed_hands(statements, limit)
        found.append((_measures(evidence), _classes(evidence.statements), *grouped, changed))
    return Tallies(*map(pl.concat, zip(*found, strict=True)))


def _measures(evidence: Evidence) -> pl.DataFrame:
    statements, details, later = evidence
    counted = [
        (statements, pl.lit(IN_ORDER), "in_order"),
        (statements.explode("classes"), pl.format(f"{IN_ORDER}_{{}}", "classes"), "in_order"),
        (details, pl.lit(DETAILS), "kept"),
        (details, pl.format(f"{DETAILS}_{{}}", "kind"), "kept"),
        (details.filter("needed"), pl.lit(NEEDED), "kept"),
    ]
    if later is not None:
        counted += [(later, pl.lit(LATER), "in_order"), (later, pl.col("age").cast(pl.String), "in_order")]
    # Words in the wrong order count against a summary, but no session keeps less than nothing.
    return pl.concat(
        items.with_columns(measure=measure)
        .group_by("summariser", "store_id", "measure")
        .agg(total=pl.len().cast(pl.Int64), kept=pl.col(kept).cast(pl.Float64).sum().clip(0))
        for items, measure, kept in counted
    )


def _classes(statements: pl.DataFrame) -> pl.DataFrame:
    listed = statements.filter(~pl.col("failed")).select(
        "summariser",
        "round_id",
        "store_id",
        "quoted",
        "p_conveyed",
        pl.concat_list("classes", pl.lit(ALL)).alias("class"),
    )
    return (
        listed.explode("class")
        .group_by("summariser", "round_id", "store_id", "class")
        .agg(
            statements=pl.len().cast(pl.Int64),
            quoted=pl.col("quoted").sum().cast(pl.Int64),
            conveyed=pl.col("p_conveyed").sum(),
        )
    )


def changes(measures: pl.DataFrame, summaries: pl.DataFrame, first: str, second: str) -> pl.DataFrame:
    """A row of `paired_change` for each check that there is anything to measure for."""

    def paired(rows: pl.DataFrame, key: list[str]) -> pl.DataFrame:
        return rows.filter(summariser=first).join(rows.filter(summariser=second), on=key, suffix="_second")

    rounds = paired(summaries, ["round_id"])
    of_rounds = (
        (FAILED, pl.lit(1), "failed"),
        (INVENTED, pl.lit(1), "invented"),
        (LENGTH, pl.col("summary_tokens"), "summary_tokens"),
    )
    rows = [
        paired(measures, ["store_id", "measure"]).select(
            "store_id", "measure", "total", first="kept", second="kept_second"
        ),
        *(
            rounds.select("store_id", measure=pl.lit(name), total=total, first=column, second=f"{column}_second")
            for name, total, column in of_rounds
        ),
    ]
    return paired_change(pl.concat(rows, how="vertical_relaxed").drop_nulls())
