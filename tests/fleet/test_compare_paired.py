import random
import re
import shutil

import pytest

import holdover
import summarisers
from holdover.experiments.audit import Audit, audit
from holdover.experiments.audit.scripted import scripted_judge
from holdover.fleet.compare import evidence
from holdover.llm import Model
from holdover.store.tables import Tables
from logs import ClaudeLog

PARTS = ["ticket index", "fare table", "berth planner", "crew roster", "tide cache", "refund queue", "gate scanner"]
TOOLS = ["SQLite", "Redis", "Kafka", "Parquet", "cron", "nginx", "Celery"]
WHYS = ["the kiosk has little memory", "the harbour link drops at night", "the auditors read it weekly"]


def session(number):
    """One round with six decisions. Its summary has four of them, both edited files and the timeout."""
    draw, log = random.Random(number), ClaudeLog(f"session {number}").user("Please rework the ferry's back office.")
    said = [
        f"We decided to use {tool} for the {part} because {draw.choice(WHYS)}."
        for part, tool in zip(draw.sample(PARTS, 6), draw.sample(TOOLS, 6), strict=True)
    ]
    paths = [f"src/dock{number}/{name}.py" for name in ("fares", "berths")]
    for at, sentence in enumerate(said):
        log.assistant(sentence)
        if at in (3, 4):
            log.tool("Edit", {"file_path": f"/srv/ferry/{paths[at - 3]}"}, "The file is changed. " * 20)
    log.assistant(timeout := f"The timeout is now {40 + number} seconds.")
    lines = [*said[:4], timeout, f"Edited {paths[0]} and {paths[1]}.", "The smoke test passed."]
    return log.compact("\n".join(f"- {line}" for line in lines))


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    for number in range(30):
        session(number).write(folder / "logs")
    store = holdover.run(folder / "logs", folder / "store")
    return store, summarisers.rounds_of(store, folder)


@pytest.fixture
def trial(office, home):
    """Gives a function that tries a summariser of the benchmark's, in a copy of the store at the default place."""
    store = holdover.open(shutil.copytree(office[0].path, home / "data/store"))
    return lambda name: summarisers.tried(store, office[1], name, home)


def failed(answer):
    return {check["name"] for check in answer["checks"] if not check["passed"]}


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("shuffled-pairs", "in_order"),
        ("backwards", "in_order"),
        ("keywords-in-order", "in_order"),
        ("negated", "in_order"),
        ("statements-alone", "details_file_edited"),
        ("made-up-facts", "invented"),
    ],
)
def test_a_useless_summariser_is_worse_by_the_check_that_is_meant_for_it(name, check, trial):
    answer = trial(name)
    assert (answer["verdict"], answer["basis"]) == ("worse", "conveyed")
    assert check in failed(answer)
    assert answer["checks"][0]["second"] >= 0


def test_conveyed_stays_word_overlap_and_one_sentence_says_why_the_verdict_differs(trial, cli):
    answer = trial("shuffled-words")
    assert answer["overall"]["verdict"] == "better"
    assert answer["reason"] == "Word overlap alone would say better, but it does worse on statements conveyed in order."
    assert answer["reason"] in cli("compare", "--paired", "original", "shuffled-words", "--gate", code=1).out
    assert holdover.open().compare("shuffled-words", "original")["checks"][0]["verdict"] == "better"


def test_failed_rounds_count_against_the_one_that_failed_them(trial, monkeypatch):
    monkeypatch.setitem(summarisers.USELESS, "picky", lambda r: r.given if r.number < 10 else "")
    answer = trial("picky")
    checks = {check["name"]: check for check in answer["checks"]}
    assert (answer["verdict"], checks["failed"]["passed"]) == ("worse", False)
    assert checks["failed"]["change"] == pytest.approx(20 / 30)
    assert checks["details_file_edited"]["second"] == pytest.approx(10 / 30)
    assert answer["overall"]["quoted_second"] == 1


def test_several_are_ranked_and_each_must_pass_the_gate(trial, cli, home):
    names = ("first-half", "hard-wrapped", "statements-added")
    assert [trial(name)["verdict"] for name in names] == ["worse", "no_difference", "better"]
    done = cli("compare", "--paired", "original", *names, "--gate", "--json", "--html", "page.html", code=1)
    ranks = {one["name"]: one["rank"] for one in done.json["ranking"]}
    assert ranks == {"statements-added": 1, "original": 2, "hard-wrapped": 2, "first-half": 4}
    assert (done.json["second"]["name"], done.json["tripped"]) == ("statements-added", ["first-half is worse"])
    assert (home / "page.html").read_text().count("<svg") == 2

    worst = done.json["ranking"][-1]["losses"]
    assert {loss["by"] for loss in worst} == {"class", "kind", "speaker", "position", "redundancy"}
    assert (worst[0]["group"], worst[0]["total"], worst[0]["kept"], worst[0]["first_kept"]) == ("file_edited", 60, 0, 1)
    example = worst[0]["examples"][0]
    assert example["text"] in cli("show", example["address"]).out

    answer = holdover.open().compare("original", "statements-added", max_length_ratio=1.2)
    assert (answer["verdict"], failed(answer)) == ("worse", {"length"})


def test_only_a_judge_catches_swapped_outcomes_and_credits_a_free_paraphrase(trial, monkeypatch):
    def swapped(round_):
        return round_.summary.replace("to use", "to drop")

    def paraphrased(round_):
        return re.sub(r"We decided to use (\w+) for the (\w+) .*", r"\2: on \1 now, as discussed.", round_.summary)

    def label(sentence, summary):
        if not (said := re.match(r"We decided to use (\w+) for the (\w+)", sentence)):
            return [], "lost"
        tool, part = said.groups()
        if f"drop {tool} for the {part}" in summary:
            return ["decision"], "contradicted"
        return ["decision"], "kept" if sentence in summary or f"{part}: on {tool}" in summary else "lost"

    verdicts = []
    for summarise in (swapped, paraphrased):
        monkeypatch.setitem(summarisers.USELESS, name := summarise.__name__, summarise)
        before = trial(name)
        audit(Audit(Tables(), summarisers=(name,), budget=60), Model(function=scripted_judge(label)))
        after = holdover.open().compare("original", name)
        verdicts.append((after["basis"], after["verdict"], "contradicted" in failed(after)))
    assert verdicts == [("audited", "worse", True), ("audited", "no_difference", False)]
    assert before["verdict"] == "worse"
    assert "judge" in after["reason"]


def test_log_text_stays_text_on_the_page(home, cli):
    markup = "We decided to use <script>alert(1)</script> tags for the harbour banner."
    store = holdover.run(ClaudeLog().assistant(markup).compact(markup).write(home))
    store.resummarise("none", lambda text: "Nothing.")
    cli("compare", "--paired", "original", "none", "--html", "page.html")
    page = (home / "page.html").read_text()
    assert ("&lt;script&gt;alert" in page, "<script" in page) == (True, False)


def test_nothing_passes_in_a_store_that_was_scored_before_there_were_details(trial, monkeypatch):
    select = evidence.select_rounds
    monkeypatch.setattr(evidence, "select_rounds", lambda *period: select(*period).with_columns(steps_after=None))
    answer = trial("same")
    assert (answer["verdict"], "--rescore" in answer["notes"][0]) == ("too_little_data", True)
