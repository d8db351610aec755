"""Each quick way gives just what the plain way gives."""

from itertools import product

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from holdover.text import prose
from holdover.text.tokens import words, words_of_lines

AWKWARD = st.sampled_from([*'aB1 _.!?)`"\u0301\ufe0f—é字İΣ\t。\r', "e.g. ", "1. "])
LINES = st.lists(st.lists(AWKWARD | st.characters(exclude_categories=["Cs"], exclude_characters="\n")).map("".join))


@given(LINES)
@settings(max_examples=300)
def test_words_by_blanking_are_words_by_matching(lines):
    column = pl.Series(lines, dtype=pl.String)
    assert words_of_lines(column).to_list() == column.to_frame().select(words(pl.first())).to_series().to_list()


@given(LINES)
@settings(max_examples=300)
def test_a_line_that_is_not_put_to_the_cutter_is_one_sentence(lines):
    column = pl.Series(lines, dtype=pl.String)
    whole = column.filter(~column.str.contains(prose.MAY_HOLD_SEVERAL))
    assert all(len(list(filter(None, pieces))) <= 1 for pieces in whole.str.extract_all(prose._SENTENCE))


def test_words_by_blanking_are_words_by_matching_for_every_character():
    characters = [chr(code) for code in range(0x20000) if code != 10 and not 0xD800 <= code <= 0xDFFF]
    column = pl.Series([f"{one}A{one}b {one}" for one in characters] + [f"AΣ{one}b" for one in characters])
    assert words_of_lines(column).equals(column.to_frame().select(words(pl.first())).to_series())


def test_no_short_run_of_stops_and_closers_slips_past_the_cutter():
    column = pl.Series(["".join(marks) for marks in product('a .?)"`。', repeat=5)])
    pieces = column.str.extract_all(prose._SENTENCE)
    assert pieces.list.join("").equals(column)
    assert pieces.filter(~column.str.contains(prose.MAY_HOLD_SEVERAL)).list.len().max() == 1


@pytest.mark.parametrize(
    "sentence", ["Keep the caches (tides, maps, etc.).", 'Did it say "Stop!"?', 'Call log("done.").flush() last.']
)
def test_a_sentence_is_cut_the_same_alone_and_among_others(sentence):
    blocks = pl.DataFrame({"block": [0, 1], "text": [sentence, f"First. {sentence} Last."]})
    assert prose.split_prose(blocks)["text"].to_list() == [sentence, "First.", sentence, "Last."]
