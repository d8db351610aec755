import random

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from holdover.readers.locate import find_session
from holdover.session.framed import framed
from holdover.session.scored import score_session
from holdover.session.verify import verify
from holdover.session.worth import placed, rank, to_hand_back, wordings
from holdover.settings import Settings
from logs import CHOICE, REJECTION, RULE, ClaudeLog, ferry

REDIS = "Switch to Redis for the fare cache, because it survives restarts."
MEMORY = "Keep the fare cache in memory instead of adding a service."
LISTED = f"1. {REDIS}\n2. {MEMORY}"


def scored(home, log):
    return score_session(
        framed(find_session(log.compact("Work goes on.").write(home), keep_tool_text=True)), Settings()
    )


def handed(home, log):
    return to_hand_back(rank(scored(home, log), Settings(), "Work goes on."))


def asked(message):
    return ClaudeLog().user("The fares load slowly.").assistant(message)


OFFERS = {
    "a list that ends in a question": asked(f"{LISTED}\n\nWhich do you want?").user("Look at the printer first."),
    "a question and then its list": asked(f"What shall I do?\n\n{LISTED}").user("Look at the printer first."),
    "no reply yet": asked(f"{LISTED}\n\nWhat do you think?"),
    "a yes that names no option": asked(f"{LISTED}\n\nWhich do you want?").user("ok"),
    "another was chosen": asked(f"{LISTED}\n\nWhich do you want?").user("2"),
    "named to refuse it": asked(f"{LISTED}\n\nWhich do you want?").user("Not option 1, please."),
    "headings": asked(f"## Option A\n\n{REDIS}\n\n## Option B\n\n{MEMORY}").user("Go with B."),
    "a declined proposal": asked(f"{REDIS} Shall I go ahead?").user("No, leave it."),
    "a declined plain statement": asked(REDIS).user("No, leave it."),
    "refused by name": asked(REDIS).user("Thanks. Do not use Redis here."),
    "a yes with a but": asked(f"{REDIS} Shall I go ahead?").user("Yes to a cache, but not that one."),
    "declined after other edits": ClaudeLog()
    .user("The fares load slowly.")
    .tool("Edit", {"file_path": "a.py"})
    .assistant(f"Two things are left.\n\n{LISTED}\n\nWant me to go on?")
    .user("Leave them."),
    "put with the asking tool": asked(LISTED).tool("AskUserQuestion", {"questions": []}),
}


@pytest.mark.parametrize("log", OFFERS.values(), ids=OFFERS)
def test_an_option_that_was_not_taken_up_is_neither_handed_back_nor_verified_as_decided(log, home):
    session = scored(home, log)
    assert REDIS in session.statements["text"]
    assert REDIS not in to_hand_back(rank(session, Settings(), ""))["text"]
    claims = ["We decided to switch to Redis for the fare cache, because it survives restarts.", f"Decision: {REDIS}"]
    for claim in verify(session, claims).claims:
        assert (claim.verdict, claim.address, claim.doubt, claim.nearest) == ("unknown", None, "only_offered", REDIS)


@pytest.mark.parametrize(
    "log",
    [
        asked(f"{LISTED}\n\nWhich do you want?").user("Option 1, please."),
        asked(f"## Option A\n\n{REDIS}\n\n## Option B\n\n{MEMORY}").user("A"),
        asked(f"{REDIS} Shall I go ahead?").user("Yes please."),
    ],
)
def test_an_option_that_was_taken_up_is_decided(log, home):
    session = scored(home, log)
    rows = to_hand_back(rank(session, Settings(), ""))
    assert rows.filter(text=REDIS)["role"].to_list() == ["decision"]
    assert MEMORY not in rows["text"]
    assert verify(session, [f"Decision: {REDIS}"]).claims[0].verdict == "dropped"


def test_a_rule_on_another_matter_refuses_nothing(home):
    log = asked(CHOICE).user("Do not add any dependency that needs a C compiler.")
    assert handed(home, log)["role"].to_list() == ["rule", "decision"]


def test_the_next_step_between_two_calls_is_not_handed_back(home):
    log = asked("Let me use a set instead of a list here:").tool("Bash", {"command": "ls"})
    assert rank(scored(home, log), Settings(), "")["role"].to_list() == ["step"]


def test_an_answer_comes_with_its_question(home):
    question = "Which port gets the first kiosk?"
    arguments = {"questions": [{"question": question, "options": [{"label": "Oban"}, {"label": "Mull"}]}]}
    log = asked("One thing first.").tool("AskUserQuestion", arguments, toolUseResult={"answers": {question: "Oban"}})
    assert handed(home, log).select("role", "lead", "text").rows() == [("answer", question, "Oban")]


def test_the_user_comes_first_and_a_rejection_before_a_decision(home):
    correction = "No, the printer is on the second serial port."
    log = ClaudeLog().user(RULE).assistant("Looking.").user(correction).assistant(REJECTION).user("Go on.")
    assert handed(home, log.assistant(CHOICE))["text"].to_list() == [RULE, correction, REJECTION, CHOICE]


def test_of_two_statements_on_one_matter_the_later_wins_but_only_the_user_overrules_the_user(home):
    first, second = (f"I decided to use {name} for the ticket index." for name in ("SQLite", "Postgres"))
    rule = "Always keep the ticket index in SQLite."
    log = ClaudeLog().assistant(first).user("Go on.").assistant(second)
    assert handed(home, log)["text"].to_list() == [second]
    assert rule in handed(home, ClaudeLog().user(rule).assistant(second))["text"]


def test_a_guess_in_mid_debugging_is_not_handed_back(home):
    guess, cause = (f"The root cause is that {it}." for it in ("the clock drifts", "the nightly job holds the lock"))
    log = asked(guess).tool("Bash", {"command": "ls"}).assistant(cause)
    assert handed(home, log)["text"].to_list() == [cause]


def test_pasted_output_is_not_the_users_decision(home):
    pasted = f"Look at this:\n\n2026-03-02 10:00 INFO starting\n{CHOICE}\n2026-03-02 10:01 INFO done"
    rows = rank(scored(home, ClaudeLog().user(pasted)), Settings(), "")
    assert rows.filter(text=CHOICE)["role"].to_list() == ["pasted"]


def test_a_fragment_comes_with_its_heading(home):
    log = asked("## Storage of the timetable\n\n- We decided to use one table per day.")
    assert handed(home, log).select("lead", "text").row(0) == (
        "Storage of the timetable",
        "We decided to use one table per day.",
    )


def test_a_command_that_worked_on_a_retry_comes_with_its_error_and_recent_details_lead(home):
    log = ClaudeLog().tool("Bash", {"command": "make docs"})
    log.tool("Bash", {"command": "pytest tests/fares"}, "ImportError: no module named fares", failed=True)
    log.tool("Bash", {"command": "pytest tests/fares --import-mode=importlib"}).tool("Bash", {"command": "make lint"})
    rows = handed(home, log).filter(pl.col("outcome").is_in(["worked", "recovered"]))
    assert rows.select("role", "text", "lead").rows() == [
        ("fix", "pytest tests/fares --import-mode=importlib", "ImportError: no module named fares"),
        ("command", "make lint", None),
        ("command", "make docs", None),
    ]


def test_a_long_session_is_ranked_some_turns_at_a_time_with_the_same_result(home, monkeypatch):
    whole = rank(scored(home, ferry()), Settings(), "Work goes on.")
    monkeypatch.setattr(placed, "PROSE_BYTES", 30)
    assert_frame_equal(rank(scored(home, ferry()), Settings(), "Work goes on."), whole, check_exact=True)


def test_one_long_turn_is_cut_into_slices_too_and_only_its_last_message_closes_it(home, monkeypatch):
    def ranked():
        log = ClaudeLog().user(RULE)
        for text in (CHOICE, REJECTION, REDIS):
            log.tool("Bash", {"command": "ls"}).assistant(text)
        return rank(scored(home, log), Settings(), "Work goes on.")

    whole, heights, real = ranked(), [], placed.place_in_messages
    monkeypatch.setattr(placed, "PROSE_BYTES", 30)
    monkeypatch.setattr(placed, "place_in_messages", lambda some, turn: heights.append(len(some)) or real(some, turn))
    assert_frame_equal(ranked(), whole, check_exact=True)
    assert heights == [1, 1, 1, 1]


def test_a_sentence_stands_before_another_only_in_the_same_message(home):
    log = ClaudeLog().user(RULE).assistant("It might be the cache.").assistant(f"{CHOICE} {REJECTION}")
    found = placed.sessions_sentences(scored(home, log)).with_texts(pl.col("text_place").is_not_null())
    before = dict(found.select("text", "before").rows())
    assert (before[CHOICE], before[REJECTION]) == (None, CHOICE)


@pytest.mark.parametrize("wording", [wordings.HEDGED, wordings.SETTLES, wordings.PROPOSES, wordings.STANDS])
def test_a_wording_is_found_in_many_sentences_as_in_each_alone(wording):
    chance = random.Random(3)
    parts = ["may", "we chose", "I’d", "never", "use", " ", " ", *"é—’→我ſ‿Ⓐ\ufe0f😀_"]
    texts = pl.Series([None, *("".join(chance.choices(parts, k=4)) for _ in range(wordings.FEW_TEXTS))])
    found = pl.select(wordings.says(pl.lit(texts), wording)).to_series()
    assert found.any() and found.to_list() == texts.str.contains(wording).to_list()
