"""A long session is split, weighed and measured in slices, which must not show."""

from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from holdover import extract
from holdover.batch.sample.fleet import NEW_VERSION, InventedSession
from holdover.extract import redundancy, spans
from holdover.score import score
from holdover.settings import Settings
from holdover.survival import fates
from planted import frames_of


@pytest.mark.parametrize("extractor", ["learned", "cues"])
def test_a_session_scored_in_slices_gives_the_same_tables(extractor, tmp_path, monkeypatch):
    session = InventedSession(1, datetime(2025, 1, 1, tzinfo=UTC), NEW_VERSION, None).converse(4)
    (tmp_path / "log.jsonl").write_text("".join(session.lines), encoding="utf-8")
    _, events, rounds = frames_of(tmp_path / "log.jsonl")
    arguments = events, rounds.with_columns(tags=pl.lit("{}")), Settings(extractor=extractor)
    whole = score(*arguments)
    assert whole.fates["age"].max() == 3 and whole.fates["quoted"].any() and whole.statements["redundancy"].max() > 0

    monkeypatch.setattr(extract, "SLICE_BYTES", 3000)
    monkeypatch.setattr(spans, "SLICE_CHARS", 1500)
    monkeypatch.setattr(redundancy, "SLICE_SENTENCES", 50)
    monkeypatch.setattr(fates, "SLICE_ROWS", 40)
    for sliced, expected in zip(score(*arguments), whole, strict=True):
        assert_frame_equal(sliced, expected, check_exact=True)
