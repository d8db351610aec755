import numpy as np
import polars as pl
import pytest
from scipy import stats
from scipy.special import expit

from holdover.fleet import rates
from holdover.stats import intervals

FLEETS = 1000
SHIFTS = {"decision": 0.7, "reason": 0.0}


def simulate(sessions, quoted_logit=-2.0):
    """A tally of many fleets whose sessions differ widely in size and in how much their summaries keep."""
    random = np.random.default_rng(sessions)
    count = FLEETS * sessions
    size, quality = random.lognormal(2.5, 1.0, count), random.normal(0, 0.8, count)
    frames = []
    for name, shift in SHIFTS.items():
        statements = random.poisson(size)
        columns = {
            "fleet": np.arange(count) // sessions,
            "store_id": np.arange(count),
            "class": name,
            "statements": statements,
            "quoted": random.binomial(statements, expit(quality + shift + quoted_logit)),
            "conveyed": random.binomial(statements, expit(quality + shift)).astype(float),
        }
        frames.append(pl.DataFrame(columns).filter(pl.col("statements") > 0))
    return pl.concat(frames)


def true_rate(logit):
    return float(stats.norm(logit, 0.8).expect(expit))


def coverage(found, measure, truth):
    return ((found[f"{measure}_low"] <= truth) & (truth <= found[f"{measure}_high"])).fill_null(False).mean()


@pytest.mark.parametrize("sessions", [10, 30, 200])
def test_intervals_of_rates_and_of_the_gap_cover_the_truth(sessions):
    tallied = simulate(sessions)
    reasons = rates.summarise(tallied.filter(pl.col("class") == "reason"), ["fleet"])
    gaps = rates.gap(tallied, ["fleet"])
    covered = {
        "quoted": coverage(reasons, "quoted", true_rate(-2.0)),
        "conveyed": coverage(reasons, "conveyed", true_rate(0.0)),
        "quoted gap": coverage(gaps, "quoted", true_rate(-1.3) - true_rate(-2.0)),
        "conveyed gap": coverage(gaps, "conveyed", true_rate(0.7) - true_rate(0.0)),
    }
    print(sessions, covered)
    assert all(0.93 <= share <= 0.99 for share in covered.values()), covered


def test_the_same_fleets_fool_intervals_that_take_sentences_as_independent():
    found = rates.summarise(simulate(30).filter(pl.col("class") == "reason"), ["fleet"])
    half = 1.96 * (found["conveyed"] * (1 - found["conveyed"]) / found["statements"]).sqrt()
    assert ((found["conveyed"] - 0.5).abs() <= half).mean() < 0.7


@pytest.mark.parametrize("degrees", [1, 2, 3, 4.5, 9, 40, 1000])
def test_the_t_quantile_is_scipys(degrees):
    found = pl.select(intervals.t_quantile(pl.lit(float(degrees)))).item()
    assert found == pytest.approx(stats.t.ppf(0.975, degrees), rel=0.003)


def test_one_session_has_a_rate_but_no_interval():
    tallied = pl.DataFrame({"store_id": ["a"], "statements": [400], "quoted": [100], "conveyed": [200.0]})
    row = rates.summarise(tallied, []).row(0, named=True)
    assert (row["quoted"], row["quoted_low"], row["conveyed_high"], row["thin"]) == (0.25, None, None, True)


def test_a_rate_of_zero_still_has_an_upper_bound():
    tallied = pl.DataFrame({"store_id": range(20), "statements": 5, "quoted": 0, "conveyed": 0.0})
    row = rates.summarise(tallied, []).row(0, named=True)
    assert row["quoted_low"] == 0
    assert 0.03 < row["quoted_high"] < 0.25


def test_a_group_is_thin_where_one_session_outweighs_the_rest():
    sizes = {"even": [7] * 20, "uneven": [107] + [2] * 19}
    rows = [(name, at, size, 0, 0.0) for name, sessions in sizes.items() for at, size in enumerate(sessions)]
    tallied = pl.DataFrame(rows, ["group", "store_id", "statements", "quoted", "conveyed"], orient="row")
    assert rates.summarise(tallied, ["group"])["thin"].to_list() == [False, True]
