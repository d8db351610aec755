"""A long session is split, weighed and measured in slices, which must not show."""

from datetime import UTC, datetime

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from holdover import extract
from holdover.batch.sample.fleet import NEW_VERSION, InventedSession
from holdover.extract import redundancy, spans
from holdover.score import score, score_against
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


def test_statements_held_against_other_summaries_in_slices_keep_their_order(monkeypatch):
    texts = ["We chose SQLite for the index.", "Redis is ruled out.", "The kiosk stays offline."]
    statements = pl.DataFrame({"text": texts, "classes": [["decision"]] * 3, "round_row": [1, 0, 1]})
    summaries = pl.DataFrame({"round_row": [1, 0], "summary": [texts[2], texts[1]]})
    monkeypatch.setattr("holdover.score.SLICE_CHARS", 10)
    assert score_against(statements, summaries, Settings())["quoted"].to_list() == [False, True, True]


def test_a_statement_that_is_said_again_is_compared_once_and_scores_as_it_would_alone(monkeypatch):
    texts = ["We chose SQLite for the index.", "Redis is ruled out.", "We chose SQLite for the index."] * 2
    classes = [["decision"], ["rejected"], ["decision", "rejected"]] * 2
    statements = pl.DataFrame({"text": texts, "classes": classes, "round_row": [0, 0, 0, 0, 1, 0]})
    summaries = pl.DataFrame({"round_row": [0, 1], "summary": ["The index is in SQLite.", "Redis is ruled out."]})
    alone = pl.concat(score_against(row, summaries, Settings()) for row in statements.iter_slices(1))
    compared, real = [], fates._measures
    monkeypatch.setattr(fates, "_measures", lambda *given: compared.append(given[2].height) or real(*given))
    assert_frame_equal(score_against(statements, summaries, Settings()), alone, check_exact=True)
    assert compared == [4] and alone["p_conveyed"].n_unique() == 4
