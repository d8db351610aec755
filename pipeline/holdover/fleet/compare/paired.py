"""Summarisers on the same spans: each against the first, and all of them in a ranking."""

from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple

import polars as pl

from holdover.errors import UsageError
from holdover.fleet.audit_differences import paired_difference
from holdover.fleet.compare import checks, classes, losses, tallies
from holdover.fleet.compare.answer import Age, Basis, Check, ClassChange, Comparison, Side, Standing, Verdict
from holdover.fleet.compare.evidence import Trial, find_trial
from holdover.fleet.compare.tallies import Tallies
from holdover.fleet.rates import When
from holdover.settings import MAX_AGE, ORIGINAL
from holdover.stats.contrast import ALL
from holdover.stats.intervals import THIN_SESSIONS
from holdover.store.tables import Tables

# An audit decides if it could have drawn from this share of the rounds.
_AUDITED_SHARE = 0.5
_TIERS: dict[Verdict | None, int] = {"better": 0, None: 1, "no_difference": 1, "too_little_data": 1, "worse": 2}


class _Duel(NamedTuple):
    verdict: Verdict
    basis: Basis
    checks: list[Check]
    audited: pl.DataFrame


class _Overlap(NamedTuple):
    """The word-overlap figures of the rounds that neither of two failed."""

    verdict: Verdict
    classes: list[ClassChange]
    first: Side
    second: Side


def compare_paired(
    store: Tables,
    names: Sequence[str],
    since: When = None,
    until: When = None,
    limit: int = 10,
    max_length_ratio: float | None = None,
) -> Comparison:
    first, *others = names
    if not others or len(set(others)) < len(others) or (first in others and len(others) > 1):
        raise UsageError("name two or more summarisers, each once")
    trial = find_trial(store, names, since, until)
    if trial.rounds.is_empty():
        return _without_rounds(trial, first, others[0])
    tallied = tallies.tally(store, trial, names, limit)

    def duel(one: str, other: str, comparisons: int, ratio: float | None = None) -> _Duel:
        changes = tallies.changes(tallied.measures, trial.summaries, one, other)
        audited = paired_difference(store, trial.rounds.filter(pl.col("cut_every").is_null()), one, other)
        found = _duel(changes, audited, ratio, comparisons)
        return (
            found._replace(verdict="too_little_data") if _lacks_details(trial) and found.verdict != "worse" else found
        )

    duels = {name: duel(first, name, len(others), max_length_ratio) for name in others}
    overlaps = {name: _overlap(trial, tallied, first, name, duels[name].audited) for name in others}
    standings = [_standing(trial, tallied, name, duels.get(name), overlaps.get(name)) for name in dict.fromkeys(names)]
    pairs = list(permutations(names, 2))
    tier = {standing.name: _TIERS[standing.verdict] for standing in standings}
    close = [(one, other) for one, other in pairs if tier[one] == tier[other] and first not in (one, other)]
    ranking = _rank(standings, {pair for pair in close if duel(*pair, len(pairs)).verdict == "worse"})

    best = next(standing for standing in ranking if standing.name in others)
    overlap = overlaps[best.name]
    lost_total, lost = losses.newly(tallied.changed, best.name, limit, lost=True)
    kept_total, kept = losses.newly(tallied.changed, best.name, limit, lost=False)
    return Comparison(
        kind="paired",
        verdict=duels[best.name].verdict,
        basis=best.basis,
        reason=best.reason,
        checks=best.checks,
        first=overlap.first,
        second=overlap.second,
        length_ratio=classes.length_ratio(overlap.first, overlap.second),
        overall=next(iter(overlap.classes), None),
        by_class=overlap.classes[1:],
        ranking=ranking,
        newly_lost_total=lost_total,
        newly_lost=lost,
        newly_kept_total=kept_total,
        newly_kept=kept,
        notes=_notes(trial, duels),
    )


def _duel(changes: pl.DataFrame, audited: pl.DataFrame, max_length_ratio: float | None, comparisons: int) -> _Duel:
    verdict, found = checks.decide(changes, max_length_ratio, comparisons)
    whole = audited.filter(pl.col("share") >= _AUDITED_SHARE, pl.col("sessions") >= THIN_SESSIONS, measure=ALL)
    if whole.is_empty():
        return _Duel(verdict, "conveyed", found, audited)
    by_words = next((check for check in found if check.name == checks.IN_ORDER), None)
    verdict, found = checks.decide(checks.with_audit(changes, audited), max_length_ratio, comparisons)
    # A small audit finds no difference anywhere. It overrules a drop in words only if its interval rules that out.
    if verdict != "worse" and by_words and not by_words.passed and whole["low"][0] <= by_words.change:
        verdict = "too_little_data"
    return _Duel(verdict, "audited", found, audited)


def _lacks_details(trial: Trial) -> bool:
    """The store was scored before there were details, so that their checks would pass unseen."""
    return (
        trial.rounds.filter(pl.col("steps_after").is_null(), pl.col("cut_every").is_null()).height
        == trial.rounds.height
    )


def _overlap(trial: Trial, tallied: Tallies, first: str, second: str, audited: pl.DataFrame) -> _Overlap:
    failed = trial.summaries.filter("failed", pl.col("summariser").is_in([first, second]))
    rows, sides = [], []
    for is_second, name in enumerate((first, second)):
        own, summaries = (
            frame.filter(summariser=name).join(failed, on="round_id", how="anti")
            for frame in (tallied.classes, trial.summaries)
        )
        rows.append(own.with_columns(stratum=0, second=bool(is_second)))
        sides.append(classes.side(name, own, summaries["summary_tokens"], failed.filter(summariser=name).height))
    return _Overlap(*classes.by_class(pl.concat(rows), audited), *sides)


def _standing(trial: Trial, tallied: Tallies, name: str, duel: _Duel | None, overlap: _Overlap | None) -> Standing:
    sums = tallied.measures.filter(summariser=name).group_by("measure").agg(pl.col("total", "kept").sum())
    totals = dict(sums.select("measure", "total").rows())
    shares = dict(sums.select("measure", (pl.col("kept") / pl.col("total")).clip(0, 1).round(10)).rows())
    whole = tallied.classes.filter(pl.col("class") == ALL, summariser=name)
    summaries = trial.summaries.filter(summariser=name)
    ages = {0: checks.IN_ORDER} | {age: str(age) for age in range(1, MAX_AGE + 1)} if checks.LATER in shares else {}
    return Standing(
        rank=0,
        name=name,
        verdict=duel.verdict if duel else None,
        basis=duel.basis if duel else "conveyed",
        reason=checks.explain(duel.verdict, duel.checks, overlap.verdict) if duel and overlap else None,
        in_order=shares.get(checks.IN_ORDER),
        conveyed=round(float(whole["conveyed"].sum()) / int(whole["statements"].sum()), 10) if whole.height else None,
        details_kept=shares.get(checks.DETAILS),
        summary_tokens=summaries.select(pl.col("summary_tokens").mean()).item(),
        failed=int(summaries["failed"].sum()),
        checks=duel.checks if duel else [],
        losses=losses.losses(tallied.groups, tallied.examples, name),
        by_age=[Age(age, totals[key], shares[key]) for age, key in ages.items() if key in shares],
    )


def _rank(standings: list[Standing], worse: set[tuple[str, str]]) -> list[Standing]:
    """By the verdict against the first. With the same verdict, one beats another that is `worse` than it and not also
    the reverse. A rank is one more than the number that beat it."""

    def beats(one: Standing, other: Standing) -> bool:
        if _TIERS[one.verdict] != _TIERS[other.verdict]:
            return _TIERS[one.verdict] < _TIERS[other.verdict]
        return (one.name, other.name) in worse and (other.name, one.name) not in worse

    for standing in standings:
        standing.rank = 1 + sum(beats(other, standing) for other in standings)
    return sorted(standings, key=lambda standing: (standing.rank, -(standing.in_order or 0)))


def _notes(trial: Trial, duels: dict[str, _Duel]) -> list[str]:
    summaries, total, notes = trial.summaries, trial.rounds.height, []
    if failed := summaries.filter("failed")["round_id"].n_unique():
        notes.append(
            f"{failed} of {total} rounds were failed by a summariser. The checks count these against it; "
            "conveyed, quoted and the losses leave them out."
        )
    if (most := max(trial.tried.values())) > total:
        fewest = min(trial.tried, key=trial.tried.__getitem__)
        notes.append(
            f"This is of the {total} rounds that all have tried. {fewest} has {trial.tried[fewest]} of {most}."
        )
    if bare := summaries.filter(~pl.col("tool_output"))["round_id"].n_unique():
        notes.append(f"{bare} rounds were summarised without their tool output, as the log was gone.")
    if old := summaries.filter(
        ~pl.col("failed"), pl.col("invented").is_null(), pl.col("summariser") != ORIGINAL
    ).height:
        notes.append(f"{old} summaries were stored with no count of what they invent, and that check leaves them out.")
    if trial.rounds["cut_every"].is_not_null().any():
        notes.append("These are artificial cuts. The agent went on with its full context, so `needed` favours no one.")
    if _lacks_details(trial):
        notes.append("This store has no details yet, so nothing can pass. `holdover run --rescore` adds them.")
    elif any(duel.verdict == "too_little_data" for duel in duels.values()):
        notes.append(
            f"To pass takes {THIN_SESSIONS} sessions' worth of statements, or more where a few hold most of them, "
            "and an audit large enough to rule out any drop in words. Enlarge the sample."
        )
    for name, duel in duels.items():
        if duel.audited.height and duel.basis != "audited":
            notes.append(f"The judge has read too little of {name} to decide; run `calibrate --summariser` again.")
    return notes


def _without_rounds(trial: Trial, first: str, second: str) -> Comparison:
    tried = ", ".join(f"{name} has {number}" for name, number in trial.tried.items())
    return Comparison(
        kind="paired",
        verdict="too_little_data",
        basis="conveyed",
        checks=[],
        first=Side(first, 0, 0, None, None, None),
        second=Side(second, 0, 0, None, None, None),
        length_ratio=None,
        overall=None,
        by_class=[],
        notes=[f"No round has a summary from all of them ({tried}). Use the same --sample, --seed and --cut-every."],
    )
