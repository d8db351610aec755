"""A long document on one line is decoded a message at a time, which must not show."""

import json

import pytest

from holdover.readers import read_log
from holdover.readers.decoding import lines
from planted import PLANTERS, SCRIPT


def gemini_document():
    header, *records = PLANTERS["gemini-cli"](SCRIPT)
    return header | {"messages": [record for record in records if "id" in record]}


@pytest.mark.parametrize("document", [PLANTERS["opencode"](SCRIPT)[0], gemini_document()], ids=["OpenCode", "Gemini"])
@pytest.mark.parametrize("end", ["", "\n", "\n{cut"])
def test_it_reads_as_a_short_one_does(document, end, home, monkeypatch):
    (home / "log.json").write_text(json.dumps(document) + end)
    whole = read_log("log.json")
    taken, real = [], lines.Lines.take_apart
    monkeypatch.setattr(lines, "WHOLE_UP_TO_BYTES", 0)
    monkeypatch.setattr(lines.Lines, "take_apart", lambda self: taken.append(real(self)) or taken[-1])
    assert read_log("log.json") == whole
    assert whole.sessions[0].events and len(taken[-1]) == len(document["messages"]) + 1
