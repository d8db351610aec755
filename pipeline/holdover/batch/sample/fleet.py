"""Writes INVENTED Claude Code logs. Their rates are planted, and say nothing about any real agent or summariser."""

import json
import tomllib
import uuid
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from pathlib import Path
from random import Random
from typing import Any

from holdover.batch.sample.chores import Call, Chores

SESSIONS, DAYS = 84, 28
PROJECTS = ("ferry-tickets", "seed-catalogue", "van-rental", "greenhouse-sensors")
# The chance that a summary keeps each class. The newer version, out for the last week, drops more of the reasons.
OLD_VERSION, NEW_VERSION = "9.0.0", "9.1.0"
KEEPS = {
    OLD_VERSION: {"decision": 0.85, "rejected": 0.5, "reason": 0.55, "constraint": 0.75},
    NEW_VERSION: {"decision": 0.85, "rejected": 0.5, "reason": 0.25, "constraint": 0.75},
}
WORD_FOR_WORD, CARRIED_ON = 0.25, 0.7
_OPENING = "This session is being continued from a previous conversation that ran out of context.\n\nSummary:\n"


@cache
def material() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("material.toml").read_text(encoding="utf-8"))


class InventedSession:
    """One session's records. `work` is called after each topic, for a caller that wants more tool traffic."""

    def __init__(
        self, seed: int, start: datetime, version: str, work: Callable[["InventedSession"], None] | None = None
    ) -> None:
        self.random, self.time, self.version, self.work = Random(seed), start, version, work
        self.session_id = self._uuid()
        self.cwd = f"/srv/invented/{self.random.choice(PROJECTS)}"
        self.model = self.random.choice(["invented-large", "invented-small"])
        self.lines: list[str] = []
        self._chores = Chores(seed, self.cwd)
        self._last: str | None = None
        self._topics: list[dict[str, Any]] = []
        self._said: list[tuple[str, list[str]]] = []
        self._summary: list[str] = []
        self._lost_rules: list[list[str]] = []

    def _uuid(self) -> str:
        return str(uuid.UUID(int=self.random.getrandbits(128), version=4))

    def _add(self, kind: str, **fields: Any) -> None:
        self.time += timedelta(seconds=self.random.randint(5, 60))
        record = {"parentUuid": self._last, "isSidechain": False, "cwd": self.cwd, "sessionId": self.session_id}
        self._last = self._uuid()
        stamp = self.time.strftime("%Y-%m-%dT%H:%M:%S.000Z")
        record |= {"version": self.version, "type": kind, "uuid": self._last, "timestamp": stamp, **fields}
        self.lines.append(json.dumps(record, separators=(",", ":")) + "\n")

    def user(self, content: Any, **fields: Any) -> None:
        self._add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block: str | dict[str, Any]) -> None:
        content = [{"type": "text", "text": block} if isinstance(block, str) else block]
        self._add("assistant", message={"role": "assistant", "model": self.model, "content": content})

    def tool(self, name: str, arguments: dict[str, Any], output: str, failed: bool = False) -> None:
        call = f"toolu_{self.random.getrandbits(64):x}"
        self.assistant({"type": "tool_use", "id": call, "name": name, "input": arguments})
        self.user([{"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}])

    def _do_chores(self, steps: list[Call | str]) -> None:
        own, self.random = self.random, self._chores.random
        for step in steps:
            if isinstance(step, str):
                self.assistant(step)
            else:
                self.tool(*step)
        self.random = own

    def state_rule(self, rule: list[str]) -> None:
        self.user(rule[0])
        self._said.append(("constraint", rule))

    def discuss(self, topics: int) -> None:
        texts = material()
        for _ in range(topics):
            self._topics = self._topics or self.random.sample(texts["topics"], len(texts["topics"]))
            topic = self._topics.pop()
            self.user(topic["ask"])
            self.assistant(self.random.choice(texts["filler"]))
            self.tool(
                "Read", {"file_path": f"{self.cwd}/{topic['file']}"}, "# invented\n" * self.random.randint(20, 200)
            )
            self.assistant(f"{topic['decision'][0]} Why: {topic['reason'][0]} {topic['rejected'][0]}")
            self._said += [(name, topic[name]) for name in ("decision", "reason", "rejected")]
            self.tool("Edit", {"file_path": f"{self.cwd}/{topic['file']}"}, "edited")
            self.tool("Bash", {"command": "git status"}, "one file changed")
            self._do_chores(self._chores.around(topic["file"]))
            if self.work:
                self.work(self)

    def compact(self, *, with_summary: bool = True) -> None:
        self._do_chores([self._chores.plan()])
        random, details = self.random, self._chores.summary_lines()
        self._summary = [line for line in self._summary if random.random() < CARRIED_ON]
        for name, pair in self._said:
            if random.random() < KEEPS[self.version][name]:
                self._summary.append(f"- {pair[random.random() >= WORD_FOR_WORD]}")
            elif name == "constraint":
                self._lost_rules.append(pair)
        self._said = []
        metadata = {"trigger": random.choice(["auto", "auto", "manual"]), "preTokens": random.randint(150_000, 170_000)}
        self._add("system", subtype="compact_boundary", parentUuid=None, compactMetadata=metadata)
        if with_summary:
            lines = [
                "An invented session, working through a backlog.",
                *self._summary,
                *details,
                "Next: the following ticket.",
            ]
            self.user(_OPENING + "\n".join(lines), isCompactSummary=True)
            # Users notice when a rule of theirs is gone, and type it again.
            while self._lost_rules:
                self.state_rule(self._lost_rules.pop())

    def converse(self, rounds: int) -> "InventedSession":
        self.user("This is an invented session. Please work through the backlog with me.")
        for rule in self.random.sample(material()["rules"], 2):
            self.state_rule(rule)
        for _ in range(rounds):
            self.discuss(self.random.randint(2, 4))
            self.compact()
        self.discuss(1)
        return self


def write_fleet(folder: Path, last_day: date | None = None) -> None:
    """Four weeks of sessions, three a day, up to yesterday or `last_day`."""
    last_day = last_day or datetime.now(UTC).date() - timedelta(days=1)
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(SESSIONS):
        days_back = DAYS - 1 - number * DAYS // SESSIONS
        start = datetime.combine(last_day - timedelta(days=days_back), time(8 + 6 * (number % 3)), UTC)
        session = InventedSession(number, start, NEW_VERSION if days_back < 7 else OLD_VERSION)
        session.converse(rounds=(2, 1, 3, 4, 1, 2, 0, 3)[number % 8])
        if number % 40 == 21:
            session.compact(with_summary=False)
        (folder / f"{session.session_id}.jsonl").write_text("".join(session.lines), encoding="utf-8")
