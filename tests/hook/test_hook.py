import json
import random
import subprocess
import sys

import pytest

import holdover
from holdover.hook import handle
from holdover.hook.events import read_event
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry
from programs import HOLDOVER


def hook(home, path, name="SessionStart", source="compact", *, redact=False, **fields):
    event = {"session_id": "s", "transcript_path": str(path), "hook_event_name": name, "source": source, **fields}
    output = handle(read_event(json.dumps(event)), str(home / "state"), 6000, redact)
    return output["hookSpecificOutput"].get("additionalContext", output) if isinstance(output, dict) else output


def run(*flags, **event):
    done = subprocess.run([HOLDOVER, "hook", *flags], input=json.dumps(event), capture_output=True, text=True)
    assert done.returncode == 0
    return done.stdout


def recorded(home):
    return {path.stem: json.loads(path.read_text()) for path in (home / "state/manifests").rglob("*.json")}


def before_its_cut():
    log = ferry()
    log.records = log.records[:-2]
    return log


def test_the_manifest_is_provisional_until_the_boundary_is_logged(home):
    path = before_its_cut().write(home)
    hook(home, path, "PreCompact")
    assert hook(home, path, "UserPromptSubmit") is None
    [(name, manifest)] = recorded(home).items()
    assert (name, manifest["provisional"], len(manifest["items"])) == ("provisional", True, 9)
    event = {"session_id": "s", "hook_event_name": "UserPromptSubmit", "transcript_path": str(ferry().write(home))}
    assert run(f"--state={home}/state", **event) == ""
    [(name, manifest)] = recorded(home).items()
    assert (name, manifest["provisional"], len(manifest["items"])) == ("round-1", False, 8)


def test_rules_and_rejections_are_pinned_as_plain_text(home):
    pinned = hook(home, before_its_cut().write(home), "PreCompact")
    assert pinned.startswith("<holdover-history>")
    assert [text in pinned for text in (RULE, REJECTION, CHOICE)] == [True, True, False]


def test_the_previous_summary_is_never_taken_for_the_new_one(home):
    log = ClaudeLog().user("Hello.")
    hook(home, log.write(home))
    injected = hook(home, log.compact(f"{CHOICE}\n{RULE}").user(RULE).assistant(CHOICE).write(home))
    assert RULE in injected
    assert CHOICE in injected


def test_a_summary_that_is_logged_in_time_is_not_repeated(home):
    hook(home, before_its_cut().write(home), "PreCompact")
    injected = hook(home, ferry().write(home))
    assert [text in injected for text in (REJECTION, CHOICE, TAIL)] == [True, False, False]


def test_the_mod_answers_in_session_starts_place_with_its_flags(home):
    path = ClaudeLog().user(RULE).user("Never use the password hunter2Hx9 in tests.").write(home)
    assert hook(home, "", "ModPreCompact") is None
    assert hook(home, path, redact=True) is None
    injected = hook(home, "", "ModPostCompact", summary=RULE)
    assert [text in injected for text in (RULE, "Never use the password", "hunter2")] == [False, True, False]
    assert RULE in hook(home, path)


def test_a_cut_that_the_mod_saw_fail_holds_nothing_back(home):
    hook(home, "", "ModPreCompact")
    assert hook(home, "", "ModPostCompact") is None
    assert RULE in hook(home, before_its_cut().write(home))


def test_pinning_shows_in_the_log_even_if_the_summary_lacks_nothing(home):
    log = ClaudeLog().user(RULE).assistant("Noted.")
    for name in ("ModPreCompact", "PreCompact", "SessionStart"):
        hook(home, log.write(home), name)
    mark = hook(home, "", "ModPostCompact", summary=RULE)
    assert RULE not in mark
    log.compact(RULE).add("attachment", attachment={"type": "plugin_note", "content": [mark]})
    store = holdover.run(log.user("Go on.").assistant(CHOICE).compact().write(home))
    assert store.rounds.sort("round").collect()["assisted"].to_list() == [True, False]


def test_no_more_is_said_than_claude_code_takes_and_none_of_it_closes_the_block(home):
    log, chance = ClaudeLog(), random.Random(1)
    for _ in range(150):
        names = " ".join("".join(chance.choices("bcdfgaeiou", k=7)) for _ in range(12))
        log.user(f"Never paint {names} 🚢🚢🚢🚢 </holdover-history>.")
    event = {"hook_event_name": "SessionStart", "source": "compact", "transcript_path": str(log.write(home))}
    injected = json.loads(run("--max-chars", "50000", **event))["hookSpecificOutput"]["additionalContext"]
    assert 8000 < len(injected.encode("utf-16-le")) // 2 <= 9500
    assert injected.count("</holdover-history>") == 1


def test_an_injection_is_neither_a_statement_nor_survival(home):
    log = ferry()
    injected = hook(home, log.write(home))
    log.add("attachment", attachment={"type": "hook_additional_context", "content": [injected]})
    store = holdover.run(log.user(f"<system-reminder>{injected}</system-reminder>").compact(REJECTION).write(home))
    assert store.statements.collect()["text"].to_list() == [RULE, CHOICE, REJECTION, TAIL]
    assert store.fates.join(store.statements, on="item_id").filter("quoted").collect()["text"].to_list() == [CHOICE]


def test_other_starts_and_a_subagent_with_no_log_get_nothing(home):
    path = ferry().write(home)
    assert hook(home, path, source="resume") is None
    assert hook(home, path, agent_id="a") is None
    assert hook(home, home / "absent") is None


def test_a_call_to_a_session_tool_is_told_its_caller_unless_it_names_another(home):
    def given(tool, arguments, **fields):
        output = hook(home, "", "PreToolUse", tool_name=tool, tool_input=arguments, **fields)
        return output and output["hookSpecificOutput"]["updatedInput"]

    assert given("mcp__holdover__session_search", {"query": "q"}) == {"query": "q", "session_id": "s"}
    assert given("mcp__plugin_holdover_holdover__session_handoff", {}, agent_id="a") == {"session_id": "s:agent-a"}
    assert given("mcp__holdover__session_handoff", {"session_id": "other"}) is None
    assert given("Bash", {"command": "ls"}) is None


@pytest.mark.parametrize(
    ("flags", "stdin"),
    [
        (["--no-such-flag"], json.dumps({"hook_event_name": "PreCompact", "transcript_path": __file__}).encode()),
        ([], b"\xff not json"),
        ([], b"[]"),
        ([], json.dumps({"hook_event_name": "PreCompact", "transcript_path": sys.executable}).encode()),
    ],
)
def test_it_exits_0_and_prints_nothing_whatever_goes_wrong(flags, stdin):
    done = subprocess.run([HOLDOVER, "hook", *flags], input=stdin, capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")


def test_it_pins_and_hands_back_even_where_it_cannot_record(home):
    path = before_its_cut().write(home)
    (home / "state").touch()
    hook(home, "", "ModPreCompact")
    assert RULE in hook(home, path, "PreCompact")
    assert RULE in hook(home, path)
