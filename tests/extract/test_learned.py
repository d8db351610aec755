import json
from itertools import compress

import numpy as np
import polars as pl
import pytest

import holdover
from holdover.extract.learned import all_classes, fitted_classes
from holdover.settings import CLASSES
from holdover.text.languages import unjudged
from holdover.text.prose import split_prose
from holdover.text.tokens import words
from logs import CHOICE, REJECTION, RULE, ClaudeLog, ferry


def statements(home, log, **settings):
    found = holdover.run(log.compact().write(home / "log.jsonl"), **settings).statements.collect()
    return dict(found.select("text", "classes").rows())


def with_plain_classes(said):
    """What the wordings alone make of a user's sentence."""
    nothing = np.full((1, 5), -9, np.float32)
    return list(compress(CLASSES, all_classes(nothing, pl.Series([said]), pl.Series([True]))[0]))


@pytest.mark.parametrize(
    ("this", "that"), [("X", "Y"), ("Postgres", "a flat file"), ("`zq_7`", "Blorf"), ("lunch", "tea")]
)
@pytest.mark.parametrize("speaker", ["user", "assistant"])
def test_a_textbook_sentence_is_always_found(speaker, this, that, home):
    said = f"We decided on {this} instead of {that} because Z."
    assert {"decision", "rejected", "reason"} <= set(statements(home, getattr(ClaudeLog(), speaker)(said))[said])


def test_a_textbook_sentence_is_found_whoever_chose_and_whatever_stands_around_it(home):
    choices = [
        f"{opening} because the ferry leaves at noon."
        for opening in (
            "The team decided on tulips instead of roses",
            "Yesterday we decided on tulips instead of roses",
            "✅ We decided on tulips instead of roses",
            "**We decided** on tulips **instead of** roses",
            "It was decided to plant tulips rather than roses",
            "I picked tulips over roses",
            "We went with tulips, not roses,",
        )
    ]
    refusals = [
        f"{opening} because the ferry leaves at noon." for opening in ("I ruled roses out", "We won't be using roses")
    ]
    found = statements(home, ClaudeLog().assistant("\n\n".join(choices + refusals)))
    assert [found[said] for said in choices] == [["decision", "rejected", "reason"]] * len(choices)
    assert [said for said in refusals if {"rejected", "reason"} <= set(found[said])] == refusals


@pytest.mark.parametrize(("rejected", "expected"), [(0, ["rejected"]), (-0.1, ["reason"])])
def test_a_statement_is_a_rejection_only_if_it_passes_that_threshold(rejected, expected):
    margins = np.array([[1, -2, rejected, -1, -3]], np.float32)
    assert list(compress(CLASSES, fitted_classes(margins, np.array([True]))[0])) == expected


@pytest.mark.parametrize(
    ("said", "reason", "expected"),
    [
        ("I rejected advisory locks for this check.", -0.1, ["rejected"]),
        ("I rejected advisory locks for this check.", 0, ["rejected", "reason"]),
        ("I rejected advisory locks because they leak.", -0.1, ["rejected", "reason"]),
        ("Advisory locks leak on this server.", -0.1, ["reason"]),
    ],
)
def test_a_class_that_only_came_closest_yields_to_that_of_a_plain_wording(said, reason, expected):
    margins = np.array([[1, -2, -0.5, reason, -3]], np.float32)
    assert list(compress(CLASSES, all_classes(margins, pl.Series([said]), pl.Series([True]))[0])) == expected


def test_a_plain_rejection_gets_no_second_class(home):
    refusals = ["I rejected advisory locks for this check.", "I ruled out floating point for monetary amounts."]
    found = statements(home, ClaudeLog().assistant(refusals[0]).assistant(refusals[1]))
    assert found == {said: ["rejected"] for said in refusals}


def test_a_passing_word_of_refusal_makes_no_rejection(home):
    said = "Separate tables are safer because cancelled sailings can then be dropped without a long vacuum."
    found = statements(home, ClaudeLog().assistant(said))[said]
    assert "reason" in found
    assert "rejected" not in found


def test_only_the_user_sets_a_constraint(home):
    assert "constraint" in statements(home, ClaudeLog().user(RULE))[RULE]
    assert "constraint" not in statements(home, ClaudeLog().assistant(RULE)).get(RULE, [])


def test_a_plain_rule_is_a_constraint(home):
    rules = [
        "IMPORTANT: never push to main.",
        "**Note:** always run the tests before committing.",
        "⚠️ Never edit the generated client.",
        "Make sure you never commit the fare tables.",
        "Never re-run the seed script.",
        "Always `cargo fmt` before a commit.",
        "dont touch the vendor folder",
        "Under no circumstances edit the lock file.",
    ]
    found = statements(home, ClaudeLog().user("\n\n".join(rules)))
    assert [said for said in rules if "constraint" in found.get(said, [])] == rules


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("Always bring the timetable up to date.", ["constraint"]),
        ("Don't touch the fares because auditors read them.", ["reason", "constraint"]),
        ("Use the ferry instead of the bridge.", ["decision", "rejected"]),
        ("The root cause is a stale timetable.", ["reason"]),
        ("Should we use the ferry instead of the bridge?", []),
        ("Always fails on the second run for me.", []),
        ("The build must not have run yet.", []),
        ("Rejected bookings are logged because auditors ask.", []),
    ],
)
def test_a_fixed_wording_gives_a_class_only_where_it_leaves_no_doubt(said, expected):
    assert with_plain_classes(said) == expected


def test_narration_and_code_are_no_statements(home):
    log = ClaudeLog().assistant(
        f"Let me read the file first.\n```python\n# {CHOICE}\n```\nAll tests pass now.\n{REJECTION}"
    )
    assert list(statements(home, log)) == [REJECTION]


def test_thinking_is_read_only_when_asked_for(home):
    def log():
        return ClaudeLog().assistant([{"type": "thinking", "thinking": CHOICE}])

    assert statements(home, log()) == {}
    assert list(statements(home, log(), thinking=True, rescore=True)) == [CHOICE]


def test_sentences_are_word_for_word_and_do_not_end_at_eg_or_a_list_number():
    text = "1. Use a queue, e.g. a table in v2.1 of `a. b`. Café next?\r\n\n> - Two options: 1. this one. Done"
    found = split_prose(pl.DataFrame({"block": [0], "text": [text]}))
    expected = ["Use a queue, e.g. a table in v2.1 of `a. b`.", "Café next?", "Two options: 1. this one.", "Done"]
    assert found["text"].to_list() == expected
    assert found["offset"].to_list() == [text.encode().index(sentence.encode()) for sentence in expected]


@pytest.mark.parametrize(
    "sentence",
    [
        "We chose the U.S. region.",
        "It runs at 2 a.m. because no ferry sails then.",
        "We went with Acme Inc. instead of the yard.",
        "I ruled out berth No. 5 on p. 12 of the plan.",
        "Set max. retries to 3.",
        "Use a queue, e.g.\xa0Redis.",
        "Run git add . because the fares are new.",
        "Use the ?? operator here.",
        "Three ways: 1. keep it, 2. drop it, or 3. mend it.",
        "The servers are in the U.S.",
        "Raise it to the max.",
        "The answer is no.",
        "Close issues 3, 4.",
    ],
)
def test_an_abbreviation_or_a_mark_of_code_ends_a_sentence_only_where_another_starts(sentence):
    found = split_prose(pl.DataFrame({"block": [0], "text": [f"{sentence} Then sail."]}))
    assert found["text"].to_list() == [sentence, "Then sail."]


def test_another_language_is_noticed_without_accents_and_around_english_words():
    others = [
        "Nemoj nikada mijenjati red plovidbe bez dogovora.",
        "Tumeamua kutumia feri badala ya daraja kwa sababu ni nafuu.",
        "Humne ferry use karne ka faisla kiya kyunki bridge nahi hai.",
        "Huwag gamitin ang lumang barko dahil sira ito.",
        "我把它改成 the new API 因为旧的已经废弃了",
        "Тест падает с ошибкой the file was not found, поэтому кэш убран.",
    ]
    english = ['We chose the label "渡轮时刻表与票价查询中心" because it fits.', "Sam will treat ya to a ferry ride."]
    sentences = pl.DataFrame({"text": others + english}).with_columns(words=words(pl.col("text")))
    assert sentences.filter(unjudged(sentences))["text"].to_list() == others


def test_a_statements_rows_do_not_depend_on_the_rest_of_the_corpus(home, demo_store):
    path = ferry().write(home)
    alone, among = holdover.run(path, "alone"), holdover.run([path, f"{demo_store.path}/../logs"], "among")
    for table, column in (("statements", "source_path"), ("fates", "read_from")):
        assert among.table(table).filter(pl.col(column) == str(path)).collect().equals(alone.table(table).collect())


def test_other_languages_are_counted_as_unjudged_until_their_cue_words_are_given(home, cli):
    kept, lost = "Wir nehmen die Warteschlange, weil sie einfacher ist.", "Das geht nicht, weil der Drucker zu alt ist."
    path = ClaudeLog().assistant(f"{kept} {lost}").compact(kept).write(home)
    assert cli("run", path, "--json").json["rounds"]["unjudged_text"] == 1
    (home / "cues.json").write_text(json.dumps({"reason": ["weil"]}))
    answer = cli("run", "--rescore", "--language", "de", "--cue-words", "cues.json", "--json").json
    assert answer["rounds"]["unjudged_text"] == 0
    assert [(row["class"], row["statements"], row["quoted"]) for row in answer["rates"]] == [("reason", 2, 0.5)]
    assert "no language" in cli("run", "--rescore", "--language", "zz", "--cue-words", "cues.json", code=2).err
