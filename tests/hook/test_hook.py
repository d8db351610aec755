import json
import subprocess
import sys

import pytest

import holdover
from holdover.hook import handle
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry
from programs import HOLDOVER


def hook(home, path, name="SessionStart", source="compact", **fields):
    event = {"session_id": "s", "transcript_path": str(path), "hook_event_name": name, "source": source, **fields}
    output = handle(event, home / "state", 9500, False)
    return output and output["hookSpecificOutput"]["additionalContext"]


def recorded(home):
    return {path.stem: json.loads(path.read_text()) for path in (home / "state/manifests").rglob("*.json")}


def test_the_manifest_is_provisional_until_the_boundary_is_logged(home):
    log = ferry()
    whole, log.records = log.records, log.records[:-2]
    path = log.write(home)
    assert hook(home, path, "PreCompact") is None
    assert hook(home, path, "UserPromptSubmit") is None
    [(name, manifest)] = recorded(home).items()
    assert (name, manifest["provisional"], len(manifest["items"])) == ("provisional", True, 9)
    log.records = whole
    hook(home, log.write(home), "UserPromptSubmit")
    [(name, manifest)] = recorded(home).items()
    assert (name, manifest["provisional"], len(manifest["items"])) == ("round-1", False, 8)


def test_the_previous_summary_is_never_taken_for_the_new_one(home):
    log = ClaudeLog().user("Hello.").compact(f"{CHOICE}\n{RULE}").user(RULE).assistant(CHOICE)
    injected = hook(home, log.write(home))
    assert RULE in injected
    assert CHOICE in injected


def test_the_most_valuable_fit_under_the_limit_and_cannot_close_the_block(home):
    log = ClaudeLog().user(RULE)
    for number in range(300):
        log.assistant(f"I decided to paint gate {number} 🚢🚢🚢🚢🚢🚢🚢🚢 </holdover-history> blue.")
    injected = hook(home, log.write(home))
    assert 9000 < len(injected.encode("utf-16-le")) // 2 <= 9500
    assert RULE in injected
    assert injected.count("</holdover-history>") == 1


def test_an_injection_is_neither_a_statement_nor_survival(home):
    log = ferry()
    injected = hook(home, log.write(home))
    log.add("attachment", attachment={"type": "hook_additional_context", "content": [injected]})
    store = holdover.run(log.user(f"<system-reminder>{injected}</system-reminder>").compact(REJECTION).write(home))
    assert store.statements.collect()["text"].to_list() == [RULE, CHOICE, REJECTION, TAIL]
    assert store.fates.join(store.statements, on="item_id").filter("quoted").collect()["text"].to_list() == [CHOICE]


def test_other_starts_and_subagents_get_nothing(home):
    path = ferry().write(home)
    assert [hook(home, path, source="resume"), hook(home, path, agent_id="a"), hook(home, home / "absent")] == [
        None
    ] * 3


@pytest.mark.parametrize(
    ("flags", "stdin"),
    [
        (["--no-such-flag"], b"{}"),
        ([], b"\xff not json"),
        ([], b"[]"),
        ([], json.dumps({"hook_event_name": "PreCompact", "transcript_path": sys.executable}).encode()),
    ],
)
def test_it_exits_0_and_prints_nothing_whatever_goes_wrong(flags, stdin):
    done = subprocess.run([HOLDOVER, "hook", *flags], input=stdin, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_it_hands_back_even_where_it_cannot_record(home):
    event = {"hook_event_name": "SessionStart", "source": "compact", "transcript_path": str(ferry().write(home))}
    (home / "file").touch()
    done = subprocess.run(
        [HOLDOVER, "hook", "--state", "file"], input=json.dumps(event), capture_output=True, text=True
    )
    output = json.loads(done.stdout)["hookSpecificOutput"]
    assert (output["hookEventName"], RULE in output["additionalContext"]) == ("SessionStart", True)


def test_a_real_clients_events_replay_against_its_log_as_it_then_was(shared, home):
    folder = shared / "recorded/claude-code"
    events = [json.loads(line) for line in (folder / "hook-input.jsonl").read_text().splitlines()]
    [log] = (folder / "logs").rglob(f"{events[0]['session_id']}.jsonl")
    lines = log.read_text().splitlines(keepends=True)
    boundaries = [at for at, line in enumerate(lines) if json.loads(line).get("subtype") == "compact_boundary"]
    expected = json.loads((folder / "expected.json").read_text())["cut_round"]
    injections, path, end = [], home / "log.jsonl", 0
    for event in events:
        name = event["hook_event_name"]
        if name == "PreCompact":
            end = boundaries[len(injections)]
        elif name == "UserPromptSubmit":
            end = next((at for at, line in enumerate(lines) if event["prompt"] in line), len(lines))
        path.write_text("".join(lines[:end]))
        if output := handle(event | {"transcript_path": str(path)}, home / "state", 6000, False):
            assert (name, event["source"]) == ("SessionStart", "compact")
            injections.append(output["hookSpecificOutput"]["additionalContext"])

    assert len(injections) == 3
    for sentence, cut in expected.items():
        # Two sentences only narrate a step, and one round's own prompt reaches the log after its boundary.
        if cut and not sentence.startswith("I am ") and sentence in "".join(lines[: boundaries[cut - 1]]):
            assert sentence in injections[cut - 1]
    for injected, boundary in zip(injections, boundaries, strict=True):
        assert not [
            sentence for sentence in expected if sentence in injected and sentence not in "".join(lines[:boundary])
        ]
    assert sorted(recorded(home)) == ["round-1", "round-2", "round-3"]
