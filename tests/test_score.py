"""What only a whole log can show: decay, repeats and places."""

import polars as pl
import pytest

import holdover
from holdover.settings import MAX_AGE
from logs import CHOICE, REJECTION, RULE, ClaudeLog, write_fleet

WHAT = "We decided to shard the bookings by port."


def column(store, name):
    return dict(store.statements.select("text", name).collect().rows())


def test_a_statement_is_followed_through_a_bounded_number_of_later_summaries(home):
    log = ClaudeLog().assistant(CHOICE)
    for number in range(MAX_AGE + 3):
        log.compact(CHOICE if number < 2 else "Nothing.").user("On.")
    by_age = holdover.run(log.write(home)).rates("age")
    assert by_age.select("age", "quoted").rows() == [(age, float(age < 2)) for age in range(MAX_AGE + 1)]


def test_redundancy_and_position_describe_the_span(home):
    log = (
        ClaudeLog()
        .assistant(CHOICE)
        .tool("Read", {}, "x" * 9000)
        .assistant(REJECTION)
        .user(f"You said: {CHOICE}")
        .compact()
    )
    store = holdover.run(log.write(home))
    assert (column(store, "redundancy")[CHOICE], column(store, "redundancy")[REJECTION]) == (1, 0)
    assert (column(store, "position")[CHOICE], column(store, "position")[REJECTION]) == (
        0,
        pytest.approx(0.99, abs=0.01),
    )


def test_like_losses_are_grouped_across_sessions_and_opposites_are_not(home):
    write_fleet(home / "logs", 3)
    ClaudeLog("like").user("Never push straight to the main branch on Fridays.").compact().write(home / "logs")
    ClaudeLog("unlike").user("Always push straight to the main branch.").compact().write(home / "logs")
    assert holdover.run("logs").recurring_losses().select("text", "sessions").rows() == [(RULE, 4), (REJECTION, 3)]


@pytest.mark.parametrize(
    ("one", "other", "groups"),
    [
        ("Never edit the generated client.", "Don't edit the generated client.", 1),
        ("We decided on tulips instead of roses.", "We decided on roses instead of tulips.", 0),
        ("Always use pnpm, never npm, for installs.", "Always use npm, never pnpm, for installs.", 0),
        ("We chose Redis for the shared ticket cache.", "We rejected Redis for the shared ticket cache.", 0),
    ],
)
def test_losses_are_grouped_by_what_they_deny_and_not_by_the_word_that_denies(one, other, groups, home):
    store = holdover.run([ClaudeLog(said).user(said).compact().write(home / "logs") for said in (one, other)])
    assert (store.statements.collect().height, store.recurring_losses().height) == (2, groups)


def test_losses_recur_in_another_language_and_their_opposites_stay_apart(home):
    for name, denial in (("a", "nicht "), ("b", "nie "), ("c", "")):
        said = f"Wir drucken die Fahrkarten {denial}am Kiosk, weil der Drucker klemmt."
        ClaudeLog(name).assistant(said).compact("Nichts.").write(home / "logs")
    store = holdover.run("logs", language="de", cue_words={"reason": ["weil"]})
    assert store.recurring_losses()["sessions"].to_list() == [2]


def test_the_chance_floor_is_scored_against_another_sessions_summary(home):
    ClaudeLog("a").assistant(CHOICE).compact(CHOICE).write(home / "logs")
    assert holdover.run("logs").chance_floor().is_empty()
    ClaudeLog("b").assistant(WHAT).compact(f"{WHAT}\n{CHOICE}").write(home / "logs")
    store = holdover.run("logs")
    floor = store.chance_floor().filter(pl.col("class") == "decision")
    assert (store.rates(())["quoted"].item(), floor["quoted"].item()) == (1, 0.5)


def test_a_summary_of_one_long_line_is_scored_in_pieces(home):
    filler = "and then the crew painted the hull " * 3015
    log = ClaudeLog().assistant(WHAT).compact(f"{filler}we decided to shard the bookings by port {filler[:-1400]}")
    passage, p_conveyed = holdover.run(log.write(home)).fates.select("passage", "p_conveyed").collect().row(0)
    assert "shard the bookings" in passage
    assert len(passage) < 2000
    assert p_conveyed > 0.5
