import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from holdover.extract.cues import cue_classes
from holdover.text.sentences import split_sentences
from holdover.text.tokens import tokens, words


def of(text, expression):
    return pl.select(expression(pl.lit(text))).to_series().to_list()[0]


def sentences(text):
    return split_sentences(pl.DataFrame({"block": [0], "text": [text]}))


@pytest.mark.parametrize(
    ("text", "classes"),
    [
        ("We decided on rope instead of chain because it floats.", ["decision", "rejected", "reason"]),
        ("WE’LL USE the north pier for the crossing.", ["decision"]),
        ("That wont hold the ferry in a storm.", ["rejected"]),
        ("The skipper is undecided about the chosen pier.", []),
        ("because".ljust(24, "."), []),
        ("because".ljust(25, "."), ["reason"]),
        ("because ".ljust(400, "é"), ["reason"]),
        ("because ".ljust(401, "é"), []),
    ],
)
def test_cues_match_whole_words_in_sentences_of_25_to_400_characters(text, classes):
    assert of(text, cue_classes) == classes


def test_sentences_end_at_newlines_and_at_space_after_a_stop():
    found = sentences("  Open tide.py now. Why?! E.g. this\nand that")
    assert found["text"].to_list() == ["Open tide.py now.", "Why?!", "E.g.", "this", "and that"]


@given(st.text("ab é界.!?\n\t", max_size=40))
def test_a_sentence_stands_word_for_word_at_its_offset_and_nothing_is_left_out(text):
    found = sentences(text)
    for offset, sentence in found.select("offset", "text").rows():
        assert text.encode()[offset:].decode().startswith(sentence)
    assert "".join("".join(found["text"]).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The Tide_table is at PORT-8080, the tide!", {"tide", "table", "port", "8080"}),
        ("Привет, мир", {"привет", "мир"}),
        ("किताब कातिब", {"किताब", "कातिब"}),
    ],
)
def test_tokens_are_lower_cased_runs_of_letters_and_digits_less_stop_words(text, expected):
    assert sorted(of(text, lambda column: tokens(words(column)))) == sorted(expected)


@pytest.mark.parametrize(
    "cue", ["dafür\xa0entschieden", "dafu\u0308r entschieden", "\ufeffdafür  ent\xadschieden\u200b"]
)
@pytest.mark.parametrize("space", [" ", "\xa0"])
def test_a_cue_word_matches_however_it_was_pasted(cue, space):
    said = pl.lit(f"Wir haben uns dafür{space}entschieden, die Fähre zu nehmen.")
    assert pl.select(cue_classes(said, {"decision": [cue]})).item().to_list() == ["decision"]
