"""How often audited intervals hold the truth, in simulated fleets on which the estimate is far off.

usage: python benchmarks/audit_coverage.py [SIMULATIONS]      default: 400

The product's own code draws the samples and makes the intervals. The truth is the rate of the process that makes
the sessions, so an interval has to cover the luck of the sessions as well as that of the labels.
"""

import sys
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy.special import expit

from holdover.experiments.audit.sample import PER_CALL, draw_rounds, draw_sentences
from holdover.fleet.audit_rates import corrected
from holdover.settings import CLASSES
from holdover.stats import audited

# For each class: its share of the sentences, the log odds that it is kept, and how far off the estimate is.
SHARES, KEPT, BIAS = np.array([[0.1, 0.03, 0.11, 0.02], [1.9, 0.9, 0.3, 1.5], [-1.6, -1.1, 0.8, -0.5]])
RECALL, FALSE_MARKS = 0.6, 0.08


class Scenario(NamedTuple):
    # For each audit: the sessions that came since the last, how much less their summaries keep, and its calls.
    nights: tuple[tuple[int, float, int], ...]
    failing: float = 0


SCENARIOS = {
    "80 sessions": Scenario(((80, 0, 100),)),
    "a tenth of the calls fail": Scenario(((200, 0, 100),), 0.1),
    "it grows, and summaries get worse": Scenario(((300, 0, 100), (40, 0.5, 100), (100, 1, 50))),
    "25 sessions, 30 calls": Scenario(((25, 0, 30),)),
    "600 sessions": Scenario(((600, 0, 100),)),
    "audited again with --more": Scenario(((40, 0, 50), (0, 0, 50))),
}


def make_sentences(random, sessions, worse, first=0):
    """Sessions differ in size, in what their summaries keep, and in how far off the estimate is."""
    session = np.repeat(np.arange(sessions), random.choice([1, 1, 1, 2, 3], sessions))
    round_ = np.repeat(np.arange(len(session)), np.ceil(random.lognormal(4.6, 0.8, len(session))).astype(int))
    size, of = len(round_), session[round_]
    kind = random.choice(5, size, p=[*SHARES, 1 - SHARES.sum()])
    real = kind < 4
    found = random.random(size) < np.where(real, RECALL, FALSE_MARKS)
    marked = np.where(real & (random.random(size) < 0.85), kind, random.choice(4, size, p=SHARES / SHARES.sum()))
    odds = KEPT[np.where(real, kind, marked)] - worse + random.normal(0, 1, size) - 0.5 * ~found
    odds += random.normal(0, 0.6, (sessions, 5))[of, kind] / 2 + random.normal(0, 0.6, sessions)[of]
    estimate = odds + BIAS[marked] + random.normal(0, 0.8, sessions)[of] + random.normal(0, 0.7, size)
    columns = {"store_id": first + of, "round_id": 10 * first + round_, "kind": kind, "found": found}
    return pl.DataFrame(columns | {"kept": random.random(size) < expit(odds)}).with_columns(
        item_id=pl.int_range(pl.len()) + (first << 20),
        class_bits=np.where(found, 1 << marked, 0),
        p_conveyed=pl.when("found").then(pl.lit(pl.Series(expit(estimate)))),
        promise=np.where(found, 1, np.where(real, 0.25, 0.15) + 0.3 * random.random(size)),
    )


@cache
def true_rates(scenario):
    random, totals = np.random.default_rng(1), np.zeros((2, 4))
    for sessions, worse, _ in scenario.nights:
        many = make_sentences(random, 12_000, worse).filter(pl.col("kind") < 4)
        totals += (
            sessions
            * many.group_by("kind")
            .agg("kept", pl.len())
            .sort("kind")
            .select(pl.col("kept").list.sum(), "len")
            .to_numpy()
            .T
        )
    rates = dict(zip(CLASSES, totals[0] / totals[1], strict=True))
    return rates | {"gap": rates["decision"] - rates["reason"]}


def simulate(scenario, seed):
    """Each class's and the gap's `audited`, `low` and `high`."""
    random, fleet, frames, draws = np.random.default_rng(seed), [], [], []
    for night, (sessions, worse, calls) in enumerate(scenario.nights):
        fleet += [make_sentences(random, sessions, worse, 1000 * night)] if sessions else []
        rounds = (
            fleet[-1].group_by("round_id", "store_id").agg(statements=pl.col("found").sum(), prose_chars=pl.len() * 70)
        )
        frame = draw_rounds(rounds.with_columns(harness=0, model=0, project=0, round=0), calls, PER_CALL, random)
        chosen = frame.filter(pl.col("calls") > 0)
        left = fleet[-1].join(chosen, on="round_id", how="semi")
        left = left.join(pl.concat(draws), on="item_id", how="anti") if draws else left
        drawn = draw_sentences(chosen, left, calls * PER_CALL, PER_CALL, random)
        answered = (random.random(calls + 1) >= scenario.failing)[drawn["call"]]
        frames.append(frame.with_columns(sample=night, made=night))
        draws.append(drawn.with_columns(sample=night, answered=answered))
    draws, frames = pl.concat(draws), pl.concat(frames)
    labels = audited.weigh(draws, audited.sample_shares(frames, draws)).with_columns(
        classes=pl.lit(pl.Series([*([name] for name in CLASSES), []])).gather(pl.col("kind")),
        verdict=pl.when("kept").then(pl.lit("kept")).otherwise(pl.lit("lost")),
    )
    name = pl.col("class_bits").replace_strict({1 << bit: name for bit, name in enumerate(CLASSES)}).alias("class")
    found = pl.concat(fleet).filter("found")
    tallied = found.group_by("store_id", name).agg(statements=pl.len(), conveyed=pl.col("p_conveyed").sum())
    totals = corrected(tallied, labels, frames.unique("round_id"), ["class"])
    sides = totals.filter(pl.col("class").is_in(["decision", "reason"]))
    gap = audited.difference(sides.with_columns(second=pl.col("class") == "decision"), [])
    rows = audited.ratio(totals, ["class"]).drop("labels").rows()
    return [*rows, *(("gap", *row) for row in gap.select("change", "low", "high").rows())]


def coverage(scenario, simulations):
    """For each class and the gap: the share of intervals that `held` the truth, among the runs that `gave` one."""
    rows = [row for seed in range(simulations) for row in simulate(scenario, seed)]
    found = pl.DataFrame(rows, ["class", "audited", "low", "high"], orient="row", infer_schema_length=None).drop_nulls()
    truth = pl.col("class").replace_strict(true_rates(scenario))
    return (
        found.group_by("class")
        .agg(
            gave=pl.len(),
            held=truth.is_between("low", "high").mean(),
            bias=(pl.col("audited") - truth).mean(),
            margin=(pl.col("high") - pl.col("low")).mean() / 2,
        )
        .sort("class")
    )


if __name__ == "__main__":
    for title, scenario in SCENARIOS.items():
        print(title)
        for name, gave, held, bias, margin in coverage(scenario, int(sys.argv[1]) if sys.argv[1:] else 400).rows():
            print(
                f"  {name:11} held {held:.1%} of {gave}; bias {100 * bias:+.1f}, margin {100 * margin:.1f}", flush=True
            )
