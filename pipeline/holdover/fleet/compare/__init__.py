"""Two cohorts of rounds, or summarisers on the same spans, and the gate on either."""

from collections.abc import Sequence

import polars as pl

from holdover.errors import UsageError
from holdover.fleet import rates
from holdover.fleet.audit_differences import cohort_difference
from holdover.fleet.cohorts import cohort
from holdover.fleet.compare import classes
from holdover.fleet.compare.answer import Check, Comparison
from holdover.fleet.compare.checks import LENGTH
from holdover.fleet.compare.paired import compare_paired
from holdover.stats.contrast import ALL, stratum
from holdover.store.tables import Tables
from holdover.store.tags import column_for

OBSERVATIONAL = (
    "This is observational. It is adjusted for round and span size, but the cohorts may differ in people, projects "
    "and models too. To compare summarisers alone, use resummarise and --paired."
)


def compare(
    store: Tables,
    names: Sequence[str],
    by: str | None = None,
    since: rates.When = None,
    until: rates.When = None,
    limit: int = 10,
    max_length_ratio: float | None = None,
    gate: bool = False,
) -> Comparison:
    """Two cohorts of the column `by`, or without it any number of summarisers."""
    if not by:
        comparison = compare_paired(store, names, since, until, limit, max_length_ratio)
    elif len(names) == 2:
        comparison = _compare_cohorts(store, by, names, since, until)
    else:
        raise UsageError("--by compares two cohorts; join values with commas to make one cohort of several")
    comparison.tripped = _tripped(comparison, gate, max_length_ratio)
    return comparison


def _compare_cohorts(store: Tables, by: str, names: Sequence[str], since: rates.When, until: rates.When) -> Comparison:
    rounds = rates.select_rounds(store, since, until)
    column, assisted = column_for(by, rounds.columns), by == "assisted"
    rounds = rounds.with_columns(pl.col("assisted").fill_null(False)) if assisted else rates.own_work(rounds)
    in_first, in_second = (cohort(rounds, column, name) for name in names)
    if both := (in_first & in_second).sum():
        raise UsageError(f"{both} rounds are in both {names[0]!r} and {names[1]!r}; the cohorts must not overlap")
    sided = rounds.select(
        "round_id", "store_id", "status", "summary_tokens", "assisted", stratum([column]), second=in_second
    )
    sided = sided.filter(in_first | in_second)
    rows = rates.tally_rounds(store, sided, assisted=assisted)
    rows = rows.join(sided.select("round_id", "stratum", "second"), on="round_id")
    audited = cohort_difference(store, rounds.filter(in_first), rounds.filter(in_second))
    verdict, found = classes.by_class(rows, audited)
    first, second = (
        classes.side(
            name,
            rows.filter(second=is_second),
            sided.filter(second=is_second, status="scored")["summary_tokens"],
            sided.filter(second=is_second, status="unknown").height,
        )
        for name, is_second in zip(names, (False, True), strict=True)
    )
    notes = [OBSERVATIONAL]
    if found and found[0].comparable < 0.5:
        notes.append("Most of these rounds have no like in the other cohort, so the change rests on few of them.")
    if audited.height:
        notes.append("The audited figures are not adjusted, and the verdict does not rest on them.")
    checks = [
        Check(
            "conveyed" if row.name == ALL else f"conveyed_{row.name}",
            *(row.conveyed_first, row.conveyed_second, row.conveyed_change, row.conveyed_low, row.conveyed_high),
            sessions=min(row.sessions_first, row.sessions_second),
            verdict=row.verdict,
            passed=row.verdict != "worse",
        )
        for row in found
    ]
    return Comparison(
        kind="cohorts",
        by=by,
        verdict=verdict,
        basis="conveyed",
        checks=checks,
        first=first,
        second=second,
        length_ratio=classes.length_ratio(first, second),
        overall=next(iter(found), None),
        by_class=found[1:],
        notes=notes,
    )


def _tripped(comparison: Comparison, gate: bool, max_length_ratio: float | None) -> list[str]:
    """Why the gate trips, if it does. Of several candidates, each must pass."""
    judged = [("the second", comparison.verdict, comparison.length_ratio)]
    if len(comparison.ranking) > 2:
        judged = [
            (one.name, one.verdict, next((check.second for check in one.checks if check.name == LENGTH), None))
            for one in comparison.ranking
            if one.verdict
        ]
    causes = []
    for name, verdict, ratio in judged:
        whose = "its" if len(judged) == 1 else f"{name}'s"
        if gate and verdict == "worse":
            causes.append(f"{name} is worse")
        if gate and verdict == "too_little_data":
            causes.append("there is too little data to tell" + f" of {name}" * (len(judged) > 1))
        if max_length_ratio and ratio and ratio > max_length_ratio:
            causes.append(f"{whose} summaries are {ratio:.2f} times as long, past {max_length_ratio:g}")
    return causes
