"""What the report makes of a window's changes."""

from datetime import timedelta

import numpy as np
import polars as pl

import simulate
from holdover.fleet.alarms import MUST_SHOW, check_for_drops, with_details


def night(sessions, edits_kept=1.0):
    random = np.random.default_rng(1)
    before = simulate.rounds_of(random, sessions, "before").with_columns(timestamp=simulate.NOW - timedelta(days=5))
    rounds = pl.concat([before, simulate.rounds_of(random, sessions, "night").with_columns(timestamp=simulate.NOW)])
    hit = pl.col("store_id").str.starts_with("night") & (pl.col("kind") == "file_edited")
    kept = (pl.col("kept") * pl.when(hit).then(edits_kept).otherwise(1)).round().cast(pl.Int64)
    details = simulate.details_of(random, rounds).with_columns(kept)
    return check_for_drops(rounds, with_details(simulate.tally(random, rounds, 0), details), simulate.NOW)


def test_a_drop_in_details_alone_raises_an_alarm_under_its_own_measure():
    alarms, _ = night(100, edits_kept=0.6)
    assert {(alarm.class_, alarm.measure, alarm.conveyed_change) for alarm in alarms} == {("file_edited", "kept", None)}
    assert alarms[0].column is None
    assert -0.4 < alarms[0].kept_change < -0.25


def test_a_quiet_night_lists_no_slice_and_a_small_one_could_not_have_shown_a_drop():
    (alarms, large), (_, small) = night(200), night(10)
    assert (alarms, large.slices) == ([], [])
    assert small.tested
    assert large.could_show < MUST_SHOW < small.could_show
