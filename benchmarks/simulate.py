"""How often `compare` and the report raise a false alarm, and how often they catch a drop of 10 points in reasons.

usage: python benchmarks/simulate.py [FLEETS [cohorts] [paired] [report]]

The simulated sessions differ from each other about as much as real ones do, in size and in how much is kept.
"""

import sys
from datetime import UTC, datetime, timedelta

import numpy as np
import polars as pl

from holdover.fleet.alarms import check_for_drops, with_details
from holdover.fleet.compare import checks, tallies
from holdover.fleet.compare.classes import by_class
from holdover.schema.details import KINDS
from holdover.stats.contrast import stratum

NOW = datetime(2026, 3, 1, tzinfo=UTC)
# Each class's share of statements, and the rate at which it is conveyed.
CLASSES = {"decision": (0.38, 0.62), "rejected": (0.15, 0.45), "reason": (0.45, 0.5), "constraint": (0.02, 0.75)}
SESSION_SPREAD, ROUND_SPREAD = 0.10, 0.05
# The share of rounds that have each kind of detail, how many they usually have, and the rate at which it is kept.
DETAILS = {
    "file_edited": (0.9, 6, 0.88),
    "file_read": (0.9, 12, 0.6),
    "command": (0.9, 15, 0.05),
    "error": (0.5, 2, 0.2),
    "value": (1, 40, 0.4),
    "task": (0.15, 3, 0.8),
    "needed": (0.7, 6, 0.8),
}
FAILURES = 0.01


def rounds_of(random: np.random.Generator, sessions: int, name: str) -> pl.DataFrame:
    session = np.repeat(np.arange(sessions), random.geometric(0.7, sessions))
    rounds = pl.DataFrame(
        {
            "session": session,
            "size": random.lognormal(3.9, 0.8, len(session)),
            "level": random.normal(0, SESSION_SPREAD, sessions)[session],
            "trigger": random.choice(["auto", "manual"], len(session)),
            **{
                column: random.integers(values, size=sessions)[session].astype(str)
                for column, values in (("harness_version", 3), ("model", 2), ("project", 8))
            },
        }
    )
    return rounds.with_columns(
        store_id=pl.format(f"{name}{{}}", "session"),
        round_id=pl.format(f"{name}{{}}", pl.int_range(pl.len())),
        round=pl.int_range(1, pl.len() + 1).over("session"),
        prose_chars=300 * pl.col("size"),
    )


def tally(random: np.random.Generator, rounds: pl.DataFrame, drop: float) -> pl.DataFrame:
    """What one summariser makes of these rounds, with `drop` taken off its rate for reasons."""
    level, frames = rounds["level"].to_numpy() + random.normal(0, ROUND_SPREAD, rounds.height), []
    for name, (share, rate) in CLASSES.items():
        count = np.ceil(rounds["size"].to_numpy() * share).astype(int)
        kept = random.binomial(count, (rate + level - drop * (name == "reason")).clip(0, 1))
        columns = {"class": name, "statements": count, "quoted": kept // 6, "conveyed": kept.astype(float)}
        frames.append(rounds.select("store_id", "round_id").hstack(pl.DataFrame(columns)))
    by_class = pl.concat(frames)
    whole = by_class.group_by("store_id", "round_id").agg(pl.lit("all").alias("class"), pl.exclude("class").sum())
    return pl.concat([by_class, whole])


def cohorts(seed: int, drop: float, sessions: int = 200) -> bool:
    random, sides = np.random.default_rng(seed), []
    for second in (False, True):
        rounds = rounds_of(random, sessions, str(second))
        sides.append(
            tally(random, rounds, drop * second).join(
                rounds.select("round_id", stratum(), second=second), on="round_id"
            )
        )
    return _flags(by_class(pl.concat(sides))[0], drop)


def paired(seed: int, drop: float, sessions: int = 200) -> bool:
    """With every check on. Each summariser fails some rounds, invents some details, and varies in length."""
    random = np.random.default_rng(seed)
    rounds = rounds_of(random, sessions, "")
    details = {kind: _counts(random, rounds, *shape) for kind, (*shape, _) in DETAILS.items()}
    measures, summaries = [], []
    for name, dropped in (("first", 0), ("second", drop)):
        failed, level = random.random(rounds.height) < FAILURES, rounds["level"].to_numpy()
        statements = tally(random, rounds, dropped).select(
            "round_id",
            measure=pl.format(f"{checks.IN_ORDER}_{{}}", "class").str.strip_suffix("_all"),
            total="statements",
            kept="conveyed",
        )
        of_details = [
            rounds.select("round_id", measure=pl.lit(f"{checks.DETAILS}_{kind}")).hstack(
                pl.DataFrame({"total": total, "kept": random.binomial(total, _rates(random, DETAILS[kind][2], level))})
            )
            for kind, total in details.items()
        ]
        own = rounds.select("round_id", "store_id", summariser=pl.lit(name), failed=pl.Series(failed))
        kept = pl.concat([statements, *of_details], how="vertical_relaxed").join(own, on="round_id")
        sums = pl.col("total").sum(), (pl.col("kept") * ~pl.col("failed")).sum()
        measures.append(kept.group_by("summariser", "store_id", "measure").agg(*sums))
        made = {
            "invented": random.negative_binomial(1, 0.2, rounds.height),
            "summary_tokens": random.lognormal(7.5, 0.3, rounds.height),
        }
        summaries.append(own.with_columns(pl.when(~pl.col("failed")).then(pl.Series(*one)) for one in made.items()))
    changes = tallies.changes(pl.concat(measures), pl.concat(summaries), "first", "second")
    return _flags(checks.decide(changes, max_length_ratio=1.5)[0], drop)


def _counts(random: np.random.Generator, rounds: pl.DataFrame, present: float, usual: float) -> np.ndarray:
    counts = np.ceil(random.lognormal(np.log(usual), 0.9, rounds.height)).astype(int)
    return counts * (random.random(rounds.height) < present)


def _rates(random: np.random.Generator, rate: float, level: np.ndarray) -> np.ndarray:
    """A summary tends to list all of a kind or none, so rounds differ far more in details than in statements."""
    return 1 / (1 + np.exp(-(np.log(rate / (1 - rate)) + 5 * level + random.normal(0, 1, len(level)))))


def _flags(verdict: str, drop: float) -> bool:
    return verdict == "worse" or (verdict == "better" and not drop)


def report(seed: int, drop: float, sessions: int = 200) -> bool:
    """That many sessions in the last day, and twice as many in the four weeks before."""
    random = np.random.default_rng(seed)
    before, night = rounds_of(random, 2 * sessions, "before"), rounds_of(random, sessions, "night")
    before = before.with_columns(timestamp=NOW - timedelta(days=1) * (1 + pl.col("session") % 28))
    tallied = pl.concat([tally(random, before, 0), tally(random, night, drop)])
    rounds = pl.concat([before, night.with_columns(timestamp=NOW)])
    alarms, _ = check_for_drops(rounds, with_details(tallied, details_of(random, rounds)), NOW)
    return any(alarm.measure == "conveyed" or not drop for alarm in alarms)


def details_of(random: np.random.Generator, rounds: pl.DataFrame) -> pl.DataFrame:
    frames = []
    for kind in KINDS:
        *shape, rate = DETAILS[kind]
        total = _counts(random, rounds, *shape)
        kept = random.binomial(total, _rates(random, rate, rounds["level"].to_numpy()))
        counts = pl.DataFrame({"kind": kind, "details": total, "kept": kept})
        frames.append(rounds.select("store_id", "round_id").hstack(counts))
    return pl.concat(frames).filter(pl.col("details") > 0)


if __name__ == "__main__":
    fleets = int(sys.argv[1]) if sys.argv[1:] else 400
    for trial in (cohorts, paired, report):
        if sys.argv[2:] and trial.__name__ not in sys.argv[2:]:
            continue
        for sessions in (30, 100, 200):
            false, caught = (np.mean([trial(seed, drop, sessions) for seed in range(fleets)]) for drop in (0, 0.1))
            print(
                f"{trial.__name__:8} {sessions:4} sessions: false alarms {false:.1%}, drop caught {caught:.1%}",
                flush=True,
            )
