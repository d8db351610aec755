import re

import pytest

from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry

ITEM = re.compile(r"`([^`]+)` \(`([^`]+)`\)")


def sections_of(brief):
    return dict(section.split("\n", 1) for section in brief.split("\n## ")[1:])


def test_the_brief_has_each_section_and_every_quotation_reads_back(home, cli):
    tasks = [{"content": "Print the fare table", "status": "pending"}, {"content": "Index", "status": "completed"}]
    path = ferry().user("Always write dates in ISO order.").tool("TodoWrite", {"todos": tasks}).write(home)
    brief = cli("session", "handoff", path).out
    sections = sections_of(brief)
    assert RULE in sections["The user's standing rules"]
    assert "ISO order" in sections["The user's standing rules"]
    assert REJECTION in sections["Ruled out"]
    assert CHOICE in sections["Decided"]
    assert TAIL in sections["Decided"]
    assert sections["Open tasks"].strip() == "- `Print the fare table`"
    assert sections["Files touched"].strip() == "- edited `index.py`"
    assert "pytest -q" in sections["Commands run"]
    assert list(sections)[-2:] == ["Left out", "Receipt"]
    assert len(ITEM.findall(brief)) >= 5
    for quoted, address in ITEM.findall(brief):
        assert quoted in cli("show", address, "--json").json["text"]


def test_what_a_tool_did_is_not_guessed_from_its_name(home, cli):
    log = ferry().tool("mcp__tracker__create_issue", {"path": "board/today"}).tool("exec_report", {"command": "weekly"})
    brief = cli("session", "handoff", log.write(home)).out
    assert "board/today" not in brief
    assert "weekly" not in brief


def test_a_decision_stands_beside_its_reason(home, cli):
    log = (
        ClaudeLog().assistant("We decided to shard by port. The reason is that each port must work offline.").compact()
    )
    [line] = [line for line in cli("session", "handoff", log.write(home)).out.splitlines() if "port" in line[:200]][:1]
    assert "shard by port.` Why: `The reason is that each port must work offline.`" in line


@pytest.mark.parametrize("limit", [10, 11, 25, 40, 60])
def test_it_keeps_within_its_lines_and_its_addresses_within_their_share(limit, home, cli):
    log = ferry().assistant("\n".join(f"I decided to use gate {number}." for number in range(90)))
    brief = cli("session", "handoff", log.compact().write(home), "--max-lines", limit).out
    assert limit - 2 <= len(brief.splitlines()) <= limit
    shown = len(re.findall(r"^- `(?:I decided|I chose)", brief, re.MULTILINE))
    assert f"{92 - shown} decisions" in brief
    assert sum(len(address) for _, address in ITEM.findall(brief)) <= 0.15 * len(brief)


def test_markdown_in_a_log_stays_inside_its_code_span(home, cli):
    said = "I decided to render ``a`` as <img src=x> and ![b](http://localhost/c)."
    assert f"``` {said} ```" in cli("session", "handoff", ClaudeLog().assistant(said).compact().write(home)).out
