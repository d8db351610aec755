import re

import pytest

from logs import REJECTION, RULE, TAIL, ClaudeLog, ferry

ITEM = re.compile(r"`([^`]+)` \(`([^`]+)`\)")


def test_the_brief_has_each_section_and_every_quotation_reads_back(home, cli):
    path = ferry().user("Always write dates in ISO order.").write(home)
    brief = cli("session", "handoff", path).out
    sections = dict(section.split("\n", 1) for section in brief.split("\n## ")[1:])
    assert RULE in sections["The user's standing rules"]
    assert "ISO order" in sections["The user's standing rules"]
    assert REJECTION in sections["Decided, then compacted away"]
    assert "index.py" in sections["Files touched"]
    assert "pytest -q" in sections["Commands run"]
    assert list(sections)[-2:] == ["Left out", "Receipt"]
    assert TAIL not in brief
    assert len(ITEM.findall(brief)) == brief.count("\n- ")
    for quoted, address in ITEM.findall(brief):
        assert quoted in cli("show", address, "--json").json["text"]


def test_a_decision_stands_beside_its_reason(home, cli):
    log = (
        ClaudeLog().assistant("We decided to shard by port. The reason is that each port must work offline.").compact()
    )
    [line] = [line for line in cli("session", "handoff", log.write(home)).out.splitlines() if "shard" in line]
    assert "Why: `The reason is that each port must work offline.`" in line


@pytest.mark.parametrize("limit", [10, 11, 25, 40, 60])
def test_it_keeps_within_its_lines_and_counts_what_it_left_out(limit, home, cli):
    log = ferry()
    for number in range(90):
        log.assistant(f"I decided to give gate number {number} its own printer.")
    brief = cli("session", "handoff", log.compact().write(home), "--max-lines", limit).out
    assert limit - 2 <= len(brief.splitlines()) <= limit
    shown = len(re.findall(r"^- `(?:I decided|I chose|We ruled)", brief, re.MULTILINE))
    assert f"{93 - shown} decisions" in brief


def test_markdown_in_a_log_stays_inside_its_code_span(home, cli):
    said = "I decided to render ``a`` as <img src=x> and ![b](http://localhost/c)."
    assert f"``` {said} ```" in cli("session", "handoff", ClaudeLog().assistant(said).compact().write(home)).out
