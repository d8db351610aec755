"""A corrected reader reaches a store that an earlier one filled."""

from contextlib import contextmanager

import pytest

import holdover
from holdover.batch import plan, tasks
from holdover.readers import Outcome, read_log
from holdover.store.tables import Tables
from logs import CHOICE, REJECTION, RULE, ferry
from programs import count, rows

pytestmark = pytest.mark.filterwarnings("ignore:.*(cut short|failed)")


def cuts_too_much(session):
    for event in session.events:
        if event.kind != "summary" and event.epoch == 0:
            event.cut_round = 1


def has_other_rounds(session):
    for round_ in session.rounds:
        round_.key += " of old"


def has_other_events(session):
    session.events[2].key += " of old"
    session.events.insert(3, session.events[3].__copy__())
    session.events[3].key += " twice"


def has_another_name(session):
    session.harness = "elder"


@pytest.fixture
def earlier_reader(monkeypatch):
    @contextmanager
    def using(fault):
        def read(path):
            outcome = read_log(path)
            for session in outcome.sessions:
                fault(session)
            return outcome

        with monkeypatch.context() as patch:
            patch.setattr(tasks, "read_log", read)
            for module in (plan, tasks):
                patch.setattr(module, "READERS_VERSION", 1)
            yield

    return using


@pytest.mark.parametrize(
    ("fault", "since"),
    [
        (cuts_too_much, "nothing"),
        (has_another_name, "nothing"),
        (has_other_rounds, "grown"),
        (cuts_too_much, "moved"),
    ],
)
def test_the_next_run_replaces_what_an_earlier_reader_made(fault, since, earlier_reader, home, cli):
    log = ferry()
    path = log.write(home / "logs")
    with earlier_reader(fault):
        holdover.run("logs")
    if since == "grown":
        log.user("more").compact().write(home / "logs")
    elif since == "moved":
        path.rename(home / "logs/moved.jsonl")
    assert "cut short" not in cli("run", "logs").err
    assert rows(None) == rows(holdover.run("logs", "clean").path)


def test_a_log_that_failed_once_after_the_upgrade_is_still_corrected(earlier_reader, home, monkeypatch):
    ferry().write(home / "logs")
    with earlier_reader(has_other_rounds):
        holdover.run("logs")
    with monkeypatch.context() as patch, pytest.raises(holdover.HoldoverError):
        patch.setattr(tasks, "read_log", lambda path: Outcome("failed", "Input/output error"))
        holdover.run("logs")
    assert holdover.run("logs").rounds.collect().height == 1


def test_other_summarisers_are_held_against_the_corrected_span(earlier_reader, home):
    def cuts_too_little(session):
        session.events[0].cut_round = None

    for name, fault in (("more", cuts_too_much), ("less", cuts_too_little)):
        path = ferry(name).write(home / "logs")
        with earlier_reader(fault):
            store = holdover.run(path)
    store.resummarise("echo", f"echo {RULE}")
    paid = rows(None, ["summaries"])
    holdover.run("logs")
    fates = Tables().scan("summary_fates").join(store.statements, on="item_id", how="left").collect()
    assert sorted(fates.select("text", "quoted").rows()) == sorted(
        [(CHOICE, False), (REJECTION, False), (RULE, True)] * 2
    )
    assert rows(None, ["summaries"]) == paid


def test_paid_rows_tags_and_events_that_had_an_address_stay(earlier_reader, home):
    ferry().write(home / "logs")
    with earlier_reader(lambda session: (has_other_rounds(session), has_other_events(session))):
        store = holdover.run("logs", tags={"arm": "old"})
    store.resummarise("cat", "cat")
    paid, before = rows(None, ["summaries", "summary_fates"]), store.events.collect()
    holdover.run("logs", rescore=True, tags={"arm": "new"})
    holdover.run(rescore=True)
    assert rows(None, ["summaries", "summary_fates"]) == paid
    assert store.rounds.collect()["tags"].to_list() == ['{"arm": "old"}']
    former = Tables().former_events(before["store_id"][0]).collect()["item_id"]
    assert sorted(former) == sorted(set(before["item_id"]) - set(store.events.collect()["item_id"]))
    assert len(former) == 2


@pytest.mark.parametrize("when", ["before the last run", "since the last run", "and grown again", "deleted"])
def test_a_log_that_was_really_cut_short_loses_nothing_to_a_corrected_reader(when, earlier_reader, home):
    path = ferry().user("more").compact().write(home / "logs")
    ferry("other").write(home / "logs")
    with earlier_reader(lambda session: None):
        holdover.run("logs")
        before = rows(None, ["rounds", "statements"])
        short = ferry()
        if when == "and grown again":
            short.user("Else. " * 999).assistant("Quite.").records[-1]["uuid"] = "elsewhere"
        path.unlink() if when == "deleted" else short.write(path)
        if when == "before the last run":
            holdover.run("logs")
    holdover.run("logs")
    assert count("rounds") == 3
    assert {row[2] for row in rows(None)["statements"]} == {row[2] for row in before["statements"]}


def test_a_corrected_reading_owns_a_round_that_it_shares_with_a_copy_whose_log_is_gone(earlier_reader, home):
    path = ferry().write(home / "logs/b.jsonl")
    copy = ferry().write(home / "logs/a.jsonl")
    with earlier_reader(cuts_too_much):
        holdover.run("logs")
    holdover.run(path)
    copy.unlink()
    assert rows(None, ["rounds", "statements"]) == rows(holdover.run(path, "clean").path, ["rounds", "statements"])
