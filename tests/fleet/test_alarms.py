from datetime import timedelta

import numpy as np
import polars as pl
import pytest

import simulate
from holdover.fleet import alarms


@pytest.mark.parametrize("trial", [simulate.cohorts, simulate.paired, simulate.report])
def test_identical_summarisers_rarely_raise_an_alarm(trial):
    assert sum(trial(seed, 0, 100) for seed in range(400)) <= 0.07 * 400


@pytest.mark.parametrize("trial", [simulate.cohorts, simulate.paired, simulate.report])
def test_a_drop_of_ten_points_in_reasons_over_200_sessions_is_caught(trial):
    assert sum(trial(seed, 0.1, 200) for seed in range(60)) >= 0.9 * 60


def test_a_large_fleet_is_tested_a_column_at_a_time_with_the_same_result(monkeypatch):
    random = np.random.default_rng(0)
    before = simulate.rounds_of(random, 400, "before").with_columns(timestamp=simulate.NOW - timedelta(days=5))
    night = simulate.rounds_of(random, 200, "night").with_columns(timestamp=simulate.NOW, model=pl.lit("new"))
    rounds = pl.concat([before, night])
    tallied = pl.concat([simulate.tally(random, before, 0), simulate.tally(random, night, 0.2)])
    at_once = alarms.check_for_drops(rounds, tallied, simulate.NOW)

    columns, contrast = [], alarms.contrast

    def watched(rows, by):
        columns.append(rows["column"].n_unique())
        return contrast(rows, by)

    monkeypatch.setattr(alarms, "contrast", watched)
    monkeypatch.setattr(alarms, "_ROUNDS_IN_ONE_PASS", 100)
    assert alarms.check_for_drops(rounds, tallied, simulate.NOW) == at_once
    assert set(columns) == {1}
    assert {None, "model"} <= {alarm.column for alarm in at_once[0]}
