"""Audited differences: of two summarisers on the same sentences, and of two cohorts of rounds."""

import polars as pl

from holdover.fleet import rates
from holdover.fleet.audit import Audited, find_audit
from holdover.fleet.audit_rates import ANY_CLASS, BITS, of_class, where_covered
from holdover.settings import ORIGINAL
from holdover.stats import audited
from holdover.stats.intervals import ROUNDED
from holdover.store.tables import Tables

# Beside `all` and the classes. For these two, more is worse.
CONTRADICTED, INVENTED = "contradicted", "invented"
_MEASURES = (*ANY_CLASS, *BITS, CONTRADICTED, INVENTED)
_COLUMNS = {
    "measure": pl.String,
    **dict.fromkeys(("first", "second", "change", "low", "high", "error", "degrees"), pl.Float64),
    **dict.fromkeys(("sessions", "labels"), pl.Int64),
    "judge": pl.String,
    "share": pl.Float64,
}


def paired_difference(
    store: Tables, rounds: pl.DataFrame, first: str, second: str, judge: str | None = None
) -> pl.DataFrame:
    """A row for each `measure` with enough labels: the second's rate less the first's. Empty if no judge read both.

    It rests on the labels alone, as `conveyed` can be gamed. `share` is how many of the rounds that both summarised
    a sample could have drawn.
    """
    audit = find_audit(store, rounds, judge, (first, second)) if first != second else None
    if audit is None:
        return pl.DataFrame(schema=_COLUMNS)
    both = rounds.filter(status="scored")
    for name in {first, second} - {ORIGINAL}:
        theirs = store.scan("summaries").filter(summariser=name, status="scored").select("round_id").collect()
        both = both.join(theirs, on="round_id", how="semi")
    labels = audit.labels.join(both, on="round_id", how="semi")
    # Both sides are rates of the same statements: those that had the class in both readings.
    real = pl.col("real").all().over("sample", "address")
    measures = {name: of_class(labels, bits).with_columns(real) for name, bits in (ANY_CLASS | BITS).items()}
    statements = measures[next(iter(ANY_CLASS))]
    measures[CONTRADICTED] = statements.with_columns(survived=pl.col("contradicted").fill_null(False))
    claims = store.scan("claims").collect().join(audit.shares, on=["sample", "round_id"])
    measures[INVENTED] = claims.join(both, on="round_id", how="semi").with_columns(
        real=True, survived="invented", weight=pl.col("share") / pl.col("chance")
    )
    totals = pl.concat(
        audited.labelled_totals(rows.with_columns(second=pl.col("summariser") == second), ["second"]).with_columns(
            measure=pl.lit(name)
        )
        for name, rows in measures.items()
    )
    return _differences(totals, audit, both)


def cohort_difference(
    store: Tables, first: pl.DataFrame, second: pl.DataFrame, judge: str | None = None
) -> pl.DataFrame:
    """The same for two sets of rounds, as they are and with no adjustment. Empty unless one judge covers both."""
    rounds = pl.concat([first.with_columns(second=False), second.with_columns(second=True)])
    audit = find_audit(store, rounds, judge)
    if audit is None or where_covered(rounds.select("second").unique(), rounds, ["second"], audit.covered()).height < 2:
        return pl.DataFrame(schema=_COLUMNS)
    totals = pl.concat(
        rates.corrected_totals(store, rounds, by, audit).rename({"class": "measure"})
        for by in (["second"], ["class", "second"])
    )
    return _differences(totals, audit, rounds.filter(status="scored"))


def _differences(totals: pl.DataFrame, audit: Audited, rounds: pl.DataFrame) -> pl.DataFrame:
    found = audited.difference(totals, ["measure"]).with_columns(
        judge=pl.lit(audit.judge), share=pl.lit(rounds.select(audit.covered().mean()).item(), pl.Float64)
    )
    return found.select(list(_COLUMNS)).with_columns(ROUNDED).sort(pl.col("measure").cast(pl.Enum(_MEASURES)))
