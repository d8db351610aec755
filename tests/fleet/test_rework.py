import numpy as np
import polars as pl
import pytest

from holdover.fleet.rework import rework_rates


def rounds_of(sessions, before, after, steps=30, **groups):
    unknown = {
        f"{name}_{side}": pl.lit(None, pl.Int64) for name in ("reruns", "rework_chars") for side in ("before", "after")
    }
    columns = {"store_id": sessions, "rereads_before": before, "rereads_after": after, "rework_steps": steps}
    return pl.DataFrame(columns | groups).with_columns(**unknown, assisted=False)


def test_the_excess_has_the_interval_of_a_paired_t_test():
    found = rework_rates(rounds_of(list("abcde"), [1, 0, 2, 1, 0], [2, 2, 5, 7, 0], [30, 30, 30, 30, 0]))
    [row] = found.to_dicts()
    half = 3.182 * np.std([1, 2, 3, 6], ddof=1) / 2
    assert (row["measure"], row["rounds"], row["before"], row["after"], row["excess"]) == ("rereads", 4, 1, 4, 3)
    assert (row["excess_low"], row["excess_high"]) == pytest.approx((3 - half, 3 + half), abs=0.02)


def test_the_interval_covers_where_a_sessions_rounds_move_together():
    random, trials, sessions = np.random.default_rng(0), 400, 25
    session = np.repeat(np.arange(trials * sessions), random.integers(1, 6, trials * sessions))
    habit = random.gamma(2, 1, trials * sessions)[session]
    rounds = rounds_of(session, random.poisson(habit), random.poisson(1.5 * habit), trial=session // sessions)
    found = rework_rates(rounds, ["trial"])
    assert 0.91 <= ((found["excess_low"] <= 1) & (found["excess_high"] >= 1)).mean() <= 0.98
