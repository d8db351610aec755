import json
import shutil

import pytest

import holdover
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry, write_fleet


@pytest.fixture
def fleet(home):
    write_fleet(home / "logs", 12)
    return holdover.run("logs")


def summaries(name):
    return holdover.open().table("summaries").filter(summariser=name).collect()


def test_the_input_is_the_previous_summary_and_the_span_with_tool_output_while_the_log_lasts(home, cli):
    store = holdover.run(ferry().user("Second span.").compact("Second summary.").write(home / "logs"))
    store.resummarise("with", "cat")
    shutil.rmtree("logs")
    store.resummarise("without", "cat")
    first, second = summaries("with").join(store.rounds.collect(), on="round_id").sort("round")["text"]
    assert all(said in first for said in (RULE, REJECTION, "edited one file"))
    assert TAIL not in first
    assert (
        second
        == f"[summary of the earlier conversation]\nSummary:\n- {CHOICE}\n\n[assistant]\n{TAIL}\n\n[user]\nSecond span."
    )
    assert (summaries("with")["tool_output"].sum(), summaries("without")["tool_output"].sum()) == (2, 1)
    assert "edited one file" not in "".join(summaries("without")["text"])


def test_text_after_an_unclosed_fence_in_a_summary_still_counts(home):
    store = holdover.run(ClaudeLog().tool("Read", {}, "- ```c++\nint x;").assistant(CHOICE).compact().write(home))
    store.resummarise("cat", "cat")
    assert store.table("summary_fates").collect()["quoted"].to_list() == [True]


def test_verdicts_gates_and_what_is_newly_lost(fleet, home, cli):
    cli("resummarise", "all", "--command", "cat")
    cli("resummarise", "none", "--command", "echo Nothing.")
    cli("resummarise", "same", "--command", f"printf 'Summary:\\n- {CHOICE}'")
    found = {name: cli("compare", "--paired", "original", name, "--json").json for name in ("all", "none", "same")}
    assert [answer["verdict"] for answer in found.values()] == ["better", "worse", "no_difference"]
    assert found["all"]["overall"]["quoted_change"] == pytest.approx(2 / 3)
    assert found["same"]["length_ratio"] == 1
    assert found["same"]["second"]["quoted_per_1000_tokens"] == pytest.approx(1000 / 14)
    assert (found["none"]["newly_lost_total"], found["none"]["newly_lost"][0]["text"]) == (12, CHOICE)
    cli("compare", "--paired", "original", "all", "--gate")
    cli("compare", "--paired", "original", "none", "--gate", "--html", "page.html", code=1)
    page = (home / "page.html").read_text()
    assert "none is worse than original" in page
    assert (
        "times as long" in cli("compare", "--paired", "original", "all", "--gate", "--max-length-ratio", 2, code=1).err
    )
    assert "all, none, same" in cli("compare", "--paired", "original", "typo", code=2).err


@pytest.mark.parametrize("command", ["exit 3", "true", "sleep 30 | cat"])
def test_a_failed_summary_is_unknown_and_never_loss(command, fleet, cli):
    cli("resummarise", "bad", "--command", command, "--timeout", 0.2, "--sample", 3, code=1)
    assert summaries("bad")["status"].to_list() == ["unknown"] * 3
    answer = cli("compare", "--paired", "original", "bad", "--json", "--html", "page.html").json
    assert (answer["verdict"], answer["second"]["unknown_rounds"], answer["newly_lost"]) == ("too_little_data", 3, [])


def test_a_dry_run_calls_nothing_and_a_second_run_asks_only_for_what_is_missing(fleet, cli, server):
    flags = ("resummarise", "mine", "--endpoint", server.url, "--model", "m", "--prompt", "Be brief.", "--json")
    plan = cli(*flags, "--dry-run").json
    assert (plan["calls"], server.requests) == (12, [])
    server.script = ["Fine.", (400, {}, {}), "Fine.", (401, {}, {})]
    assert "HTTP 401" in cli(*flags, "--concurrency", 1, code=1).err
    assert plan["input_tokens"] == pytest.approx(12 * len(server.requests[0].text + "Be brief.") / 4, rel=0.02)
    counts = cli(*flags).json
    assert (counts["already_done"], counts["scored"], len(server.requests)) == (2, 10, 14)
    assert "--replace" in cli("resummarise", "mine", "--command", "cat", code=2).err
    cli("resummarise", "mine", "--command", "cat", "--replace", "--sample", 2)
    assert summaries("mine").height == 2


def test_a_sample_depends_on_its_seed_alone(fleet):
    for name, size, seed in (("a", 4, 1), ("b", 6, 1), ("c", 4, 2)):
        fleet.resummarise(name, "cat", sample=size, seed=seed)
    a, b, c = (set(summaries(name)["round_id"]) for name in "abc")
    assert a < b
    assert a != c


def test_exported_spans_come_back_as_summaries_and_bad_lines_are_named(fleet, home, cli):
    cli("resummarise", "elsewhere", "--export", "spans.jsonl")
    spans = [json.loads(line) for line in (home / "spans.jsonl").read_text().splitlines()]
    lines = [json.dumps(span | {"summary": REJECTION}) for span in spans] + ['{"round_id": "x", "summary": "y"}', "{"]
    (home / "made.jsonl").write_text("\r\n".join(lines), encoding="utf-16")
    warning = cli("resummarise", "elsewhere", "--from", "made.jsonl").err
    assert "line 13" in warning
    assert "line 14" in warning
    assert fleet.table("summary_fates").collect()["quoted"].sum() == 12
    cli("resummarise", "elsewhere", "--export", next((home / "logs").iterdir()), code=2)


def test_after_an_upgrade_the_store_is_scored_again_first_but_not_by_a_dry_run(fleet, cli, monkeypatch):
    monkeypatch.setattr("holdover.survival.conveyed.MODEL_VERSION", "next")
    cli("resummarise", "cat", "--command", "cat", "--dry-run")
    assert fleet.runs.collect().height == 1
    assert "now next" in cli("resummarise", "cat", "--command", "cat").err
    assert json.loads(fleet.runs.collect()["versions"][-1])["conveyed"] == "next"
    assert fleet.table("summary_fates").collect().height == 36


def test_a_rescore_reaches_other_summarisers_too(fleet):
    fleet.resummarise("cat", "cat")
    assert fleet.table("summary_fates").collect().height == 36
    assert holdover.run(rescore=True, extractor="cues").table("summary_fates").collect().height == 24


def test_log_text_never_reaches_the_shell(home):
    store = holdover.run(ClaudeLog().assistant("I chose $(touch ran) and `touch ran`; touch ran").compact().write(home))
    assert store.resummarise("cat", "cat")["scored"] == 1
    assert not (home / "ran").exists()
