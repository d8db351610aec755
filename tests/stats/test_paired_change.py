import polars as pl
import pytest

from holdover.stats.contrast import paired_change


@pytest.mark.parametrize(("sessions", "large_one_keeps", "thin"), [(20, 100, False), (20, 80, True), (9, 100, True)])
def test_one_large_session_leaves_too_little_data_only_if_a_drop_could_hide(sessions, large_one_keeps, thin):
    rows = [("kept", "large", 200, 100, large_one_keeps), *(("kept", str(n), 4, 2, 2) for n in range(sessions - 1))]
    found = paired_change(pl.DataFrame(rows, ["measure", "store_id", "total", "first", "second"], orient="row"))
    assert found["thin"].item() == thin
