import numpy as np
import pytest

from holdover.stats.sampling import pivotal, share_out


def test_what_a_full_unit_cannot_take_goes_to_the_others():
    assert share_out(3, [100, 3, 1, 4], 1) == pytest.approx([1, 0.75, 0.25, 1])
    assert share_out(9, [5, 1], [2, 3]) == pytest.approx([2, 3])


def test_each_unit_is_drawn_as_often_as_expected_in_a_sample_of_fixed_size():
    expected, random = np.array([0.1, 0.9, 0.7, 2.5, 0.3, 1.0, 0.5]), np.random.default_rng(0)
    drawn = np.array([pivotal(expected, random) for _ in range(3000)])
    assert set(drawn.sum(axis=1)) == {6}
    assert drawn.mean(axis=0) == pytest.approx(expected, abs=0.03)


def test_the_draw_does_not_fall_into_step_with_a_pattern():
    every_other = pivotal(np.full(2000, 0.5), np.random.default_rng(0))[::2]
    assert 450 < every_other.sum() < 550
