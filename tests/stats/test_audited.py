import polars as pl
import pytest

from audit_coverage import Scenario, coverage
from holdover.stats import audited


def test_intervals_hold_the_truth_as_a_fleet_grows_and_calls_fail():
    """benchmarks/audit_coverage.py runs this at full size."""
    found = coverage(Scenario(((60, 0, 20), (20, 1, 20)), failing=0.1), 16)
    assert (found["held"] * found["gave"]).sum() / found["gave"].sum() > 0.87
    assert found.filter(pl.col("class").is_in(["decision", "reason"]))["bias"].abs().max() < 0.035


def test_weights_make_up_for_failed_calls_and_share_a_round_between_samples():
    frames = pl.DataFrame({"sample": ["a", "b", "c"], "round_id": 1, "expected": [2.0, 3.0, 9.0], "made": [1, 2, 3]})
    answered = [True, False, True, False]
    draws = pl.DataFrame({"sample": ["a", "a", "b", "c"], "round_id": 1, "chance": 0.1, "answered": answered})
    weights = audited.weigh(draws, audited.sample_shares(frames, draws))["weight"]
    assert weights.to_list() == pytest.approx([2 * (0.25 / 0.1 + 0.75), 0.75 / 0.1])


@pytest.mark.parametrize(("labels", "unlabelled", "rate"), [(30, 0, 1), (19, 0, None), (30, 500, None)])
def test_a_rate_needs_enough_labels_and_they_must_stand_for_the_group(labels, unlabelled, rate):
    sure = {"weight": 1.0, "real": True, "survived": True, "found": True, "p_conveyed": 0.5}
    rows = pl.DataFrame({"store_id": range(labels), **sure})
    tallied = pl.DataFrame({"store_id": range(labels + unlabelled), "statements": 1, "conveyed": 0.5})
    found = audited.ratio(audited.corrected_totals(tallied, rows, [], audited.Line()), []).row(0, named=True)
    assert (found["audited"], found["labels"]) == (rate, labels)
    assert rate is None or found["audited_low"] < 0.95
