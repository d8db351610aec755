"""Tries `holdover setup` in a real client, against the mock. CI does not run this; it replays what `--record` saves.

    unshare -n sh -c 'ip link set lo up; python tests/clients/trial.py codex FOLDER'

FOLDER holds your own copy of the client's program, and `node`. Nothing outside a scratch home is touched.
"""

import argparse
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import recording
from conversation import (
    CHOICE,
    KEPT_RULE,
    OTHERS_CHOICE,
    OTHERS_RULE,
    REJECTION,
    RULES,
    SUBTASK_CHOICE,
    SUBTASK_RULE,
    SUMMARY,
)
from drivers import CLIENTS
from mock_model import Mock, Reply

import holdover

PINS = ("claude-code", "qwen-code", "opencode")


class Scene(NamedTuple):
    home: Path
    project: Path
    programs: Path
    mock: Mock
    environment: dict


class Trial:
    def __init__(self, name, scene):
        self.name, self.scene, self.failures = name, scene, 0

    def check(self, what, holds):
        print("ok  " if holds else "FAIL", what, flush=True)
        self.failures += not holds

    def say(self, client, text, *replies):
        self.scene.mock.script[:] = replies
        client.say(text)

    def check_cut(self, how, lost, foreign):
        calls = self.scene.mock.calls
        cut = max((at for at, call in enumerate(calls) if call.kind == "summary"), default=None)
        self.check(f"{how}: the client cut", cut is not None)
        if cut is not None:
            if self.name in PINS:
                self.check(f"{how}: the rule is pinned for the summariser", lost[0] in calls[cut].pinned)
            given = next((call.handed_back for call in calls[cut:] if call.kind == "turn"), "")
            self.check(f"{how}: what was lost is in the next request", all(text in given for text in lost[1:]))
            self.check(f"{how}: nothing of another session is", foreign not in given)
            self.check(f"{how}: nor what the summary kept", KEPT_RULE not in given)
        calls.clear()

    def check_tool(self, client, what, own, foreign):
        replies = client.calling("session_handoff")
        self.say(client, "Look it up.", *(Reply("Looking.", *call) for call in replies))
        result = self.scene.mock.calls[-1].last_result
        self.check(f"MCP, {what}", own in result and client.session_id in result and foreign not in result)

    def run(self):
        kind = CLIENTS[self.name]
        first, second = kind(self.scene), kind(self.scene)
        try:
            self.converse(kind, first, second)
        finally:
            first.close()
            second.close()

    def converse(self, kind, first, second):
        self.say(first, f"We are building the ferry booking service. {KEPT_RULE}", Reply(CHOICE))
        self.say(first, RULES[0], Reply(REJECTION))
        self.say(second, OTHERS_RULE, Reply(OTHERS_CHOICE))
        for client, text in ((first, "Go on."), (second, "Go on."), (second, "And on.")):
            self.say(client, text)
        first.compact()
        self.say(first, RULES[1])
        self.check_cut("manual", [RULES[0], CHOICE, REJECTION], OTHERS_CHOICE)
        second.compact()
        self.say(second, "Go on.")
        self.check_cut("the second session", [OTHERS_RULE, OTHERS_CHOICE], REJECTION)
        self.say(first, "Go on.", Reply(tokens=kind.FULL))
        self.say(first, RULES[2])
        self.check_cut("automatic", [RULES[1], CHOICE, REJECTION], OTHERS_CHOICE)
        self.say(first, "Go on.")
        read = Reply("Reading.", kind.READ[0], {kind.READ[1]: str(self.scene.project / "fares.txt")}, kind.FULL)
        self.say(first, "Read the fares.", read)
        self.check_cut("mid-turn", [RULES[2], CHOICE, REJECTION], OTHERS_CHOICE)
        self.check_tool(second, "the second session gets its own", OTHERS_RULE, RULES[0])
        self.check_tool(first, "the first session gets its own", RULES[0], OTHERS_RULE)
        if self.name == "claude-code":
            task = {"description": "fares", "prompt": SUBTASK_RULE, "subagent_type": "general-purpose"}
            steps = [read._replace(text=text, tokens=1000) for text in (SUBTASK_CHOICE, "On.", "On.")]
            self.say(first, "Delegate.", Reply("On it.", "Agent", task | {"run_in_background": False}), *steps, read)
            self.check_cut("a subagent", [SUBTASK_RULE, SUBTASK_CHOICE], RULES[0])
            self.say(first, "/clear")
            self.say(first, "Never round a fare upwards.")
            self.check_tool(first, "after /clear", "Never round a fare upwards.", RULES[0])

    def check_logs(self):
        done = subprocess.run(["holdover", "run", "--store", "store"], env=self.scene.environment, cwd=self.scene.home)
        self.check("the logs are read", done.returncode == 0)
        store = holdover.open(self.scene.home / "store")
        assisted = store.rounds.collect()["assisted"]
        self.check(f"all {len(assisted)} rounds are marked as assisted", len(assisted) >= 4 and assisted.all())
        typed = store.events.filter(speaker="user").collect()["text"]
        self.check("none of our text counts as the user's", not typed.str.contains("holdover-history").any())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("client", choices=CLIENTS)
    parser.add_argument("programs", type=Path)
    parser.add_argument("--plugin", action="store_true", help="Claude Code: install this repository's plugin instead.")
    parser.add_argument("--record", type=Path, metavar="FILE")
    options = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        parser.error("run it in a network namespace that has only loopback")
    home, programs = Path(tempfile.mkdtemp(prefix="trial-")).resolve(), options.programs.resolve()
    (home / "ferry/.git").mkdir(parents=True)
    (home / "ferry/fares.txt").write_text("adult 12\n")
    environment = {"HOME": str(home), "PATH": f"{programs}:{Path(sys.executable).parent}:/usr/bin:/bin"}
    scene, kind = Scene(home, home / "ferry", programs, Mock(SUMMARY), environment), CLIENTS[options.client]
    print(f"The scratch home is {home}")
    kind.prepare(scene)
    commands = [["holdover", "setup", options.client]]
    if options.plugin:
        commands = [["marketplace", "add", Path(__file__).parents[2]], ["install", "holdover@holdover"]]
        commands = [[programs / "claude", "plugin", *command] for command in commands]
    for command in commands:
        subprocess.run(command, env=environment | kind.variables(scene.mock.url), cwd=home, check=True)
    if options.record:
        environment |= recording.start(home)
    trial = Trial(options.client, scene)
    trial.run()
    trial.check_logs()
    if options.record:
        recording.save(home, options.record)
    return trial.failures > 0


if __name__ == "__main__":
    sys.exit(main())
