import pytest

import simulate


@pytest.mark.parametrize("trial", [simulate.cohorts, simulate.paired, simulate.report])
def test_identical_summarisers_rarely_raise_an_alarm(trial):
    assert sum(trial(seed, 0, 100) for seed in range(400)) <= 0.07 * 400


@pytest.mark.parametrize("trial", [simulate.cohorts, simulate.paired, simulate.report])
def test_a_drop_of_ten_points_in_reasons_over_200_sessions_is_caught(trial):
    assert sum(trial(seed, 0.1, 200) for seed in range(60)) >= 0.9 * 60
