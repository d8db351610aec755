"""Each quick way gives just what the plain way gives."""

import polars as pl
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
