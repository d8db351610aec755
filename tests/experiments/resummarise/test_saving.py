"""What cost money only gains rows."""

import json
from pathlib import Path

import pytest

import holdover
from logs import CHOICE, ClaudeLog, write_fleet


@pytest.fixture
def fleet(home):
    write_fleet(home / "logs", 4)
    return holdover.run("logs")


def stored(status="scored"):
    """Each summariser's texts. No summariser has two rows for a round."""
    rows = holdover.open().table("summaries").collect()
    assert not rows.select("summariser", "round_id").is_duplicated().any()
    return dict(rows.filter(status=status).sort("text").group_by("summariser").agg("text").rows())


def lines(store, *fields):
    ids = store.rounds.collect()["round_id"].sort()
    rows = ({"round_id": round_id, **more} for round_id, more in zip(ids, fields, strict=False))
    Path("lines.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "lines.jsonl"


def test_imports_add_up(fleet, cli):
    first = fleet.resummarise("mine", source=lines(fleet, {"summary": "a"}, {}, {"summary": ""}, {"error": "late"}))
    assert (first["scored"], first["not_done"], first["failures"]) == (1, 1, {"the summary is empty": 1, "late": 1})
    fleet.resummarise("mine", source=lines(fleet, {"summary": None}, {"summary": "b"}, {"summary": "c"}, {}))
    assert (stored(), stored("unknown")) == ({"mine": ["a", "b", "c"]}, {"mine": [None]})
    done = cli(
        "resummarise", "mine", "--from", lines(fleet, {"summary": "other"}, {"summary": ""}, {}, {"summary": "d"})
    )
    assert "1 rounds already have another summary" in done.err
    assert stored() == {"mine": ["a", "b", "c", "d"]}
    assert fleet.table("summary_fates").collect().height == 4 * 3


def test_a_retry_at_the_end_of_a_file_counts(fleet, home):
    failed = Path(lines(fleet, {"summary": ""})).read_text()
    (home / "both.jsonl").write_text(failed + Path(lines(fleet, {"summary": "a"})).read_text())
    assert fleet.resummarise("mine", source="both.jsonl")["unknown"] == 0
    assert stored() == {"mine": ["a"]}


def test_a_replacement_that_fails_wholly_or_in_part_leaves_the_old_and_one_that_succeeds_keeps_it(fleet, cli):
    fleet.resummarise("mine", lambda text: "old")
    cli("resummarise", "mine", "--command", "no-such-program", "--replace", code=1)
    cli("resummarise", "mine", "--command", "exit 3", "--replace", code=1)
    assert stored() == {"mine": ["old"] * 4}

    replies = ["new", "", "new", "new", "new"]

    def flaky(text):
        return replies.pop(0)

    assert fleet.resummarise("mine", flaky, replace=True)["unfinished_as"] == "mine@new"
    assert stored() == {"mine": ["old"] * 4, "mine@new": ["new"] * 3}
    counts = fleet.resummarise("mine", flaky, replace=True)
    assert (counts["already_done"], counts["old_kept_as"], replies) == (3, "mine@1", [])
    assert stored() == {"mine": ["new"] * 4, "mine@1": ["old"] * 4}
    fates = fleet.table("summary_fates").collect()
    assert dict(fates["summariser"].value_counts().rows()) == {"mine": 12, "mine@1": 12}


def test_a_replacement_that_is_given_up_for_another_is_kept_too(fleet):
    fleet.resummarise("mine", source=lines(fleet, {"summary": "a"}, {"summary": "a"}))
    fleet.resummarise("mine", source=lines(fleet, {"summary": "b"}, {}), replace=True)
    with pytest.warns(UserWarning, match="mine@1"):
        fleet.resummarise("mine", source=lines(fleet, {"summary": "c"}, {"summary": "c"}), replace=True)
    assert stored() == {"mine": ["c", "c"], "mine@1": ["b"], "mine@2": ["a", "a"]}


def test_one_name_never_mixes_two_recipes(fleet):
    fleet.resummarise("mine", "exit 3")
    fleet.resummarise("mine", "echo a", sample=1)
    assert stored("unknown") == {}
    for other in ({"command": "echo b"}, {"command": "echo a", "chain": True}, {"command": lambda text: "a"}):
        with pytest.raises(holdover.HoldoverError, match="--replace"):
            fleet.resummarise("mine", **other)


def test_an_interrupted_run_keeps_what_it_had(fleet):
    replies = ["a", "b"]

    def interrupted(text):
        if not replies:
            raise KeyboardInterrupt
        return replies.pop()

    with pytest.raises(KeyboardInterrupt):
        fleet.resummarise("mine", interrupted)
    assert stored() == {"mine": ["a", "b"]}


def test_an_export_does_not_overwrite_summaries_on_any_line(fleet, cli, home):
    fleet.resummarise("mine", export="spans.jsonl")
    *untouched, last = (home / "spans.jsonl").read_text().splitlines()
    (home / "spans.jsonl").write_text("\n".join([*untouched, json.dumps(json.loads(last) | {"summary": "a"})]))
    assert "has summaries" in cli("resummarise", "mine", "--export", "spans.jsonl", code=2).err


def test_neither_a_log_s_secret_nor_a_provider_s_key_goes_out_unasked(home, server, monkeypatch):
    secret = "Made0Up1" * 3
    log = ClaudeLog().assistant(CHOICE).tool("Bash", {"command": f"export SHOP_SECRET_KEY={secret} && cd /srv/ferry"})
    store = holdover.run(log.compact().write(home / "logs"))
    monkeypatch.setenv("OPENAI_API_KEY", "made-up-ambient-key")
    store.resummarise("a", endpoint=server.url, model="m")
    store.resummarise("b", export="spans.jsonl")
    store.resummarise("c", "cat")
    for sent in (str(server.requests), (home / "spans.jsonl").read_text(), stored()["c"][0]):
        assert ("/srv/ferry" in sent, secret in sent, "made-up-ambient-key" in sent) == (True, False, False)
    store.resummarise("d", "cat", send_secrets=True)
    assert secret in stored()["d"][0]


def test_a_broken_reply_is_no_summary_and_reasoning_is_no_part_of_one(fleet, server):
    def chat(stop, **more):
        return 200, {}, {"choices": [{"finish_reason": stop, "message": {"content": CHOICE}}], **more}

    server.script = [chat("length"), chat("abort"), chat("content_filter"), f"<think>{CHOICE}</think>Half done."]
    assert fleet.resummarise("mine", endpoint=server.url, model="m", retries=0)["unknown"] == 3
    assert stored() == {"mine": ["Half done."]}
    assert not fleet.table("summary_fates").collect()["quoted"].any()
