import pytest

import holdover
from holdover.experiments.audit import sentences
from holdover.store.tables import Tables
from logs import ClaudeLog

HELLO, THANKS, LATER = "Good morning to you.", "Thanks, that looks fine.", "Here is the timetable."


@pytest.mark.parametrize("at_once", [1, 1 << 20])
@pytest.mark.parametrize(("drawn", "texts"), [([2], [THANKS]), ([3], [LATER]), ([1, 3], [HELLO, LATER])])
def test_a_wording_counts_where_it_first_stands_drawn_or_not(drawn, texts, at_once, home, monkeypatch):
    log = ClaudeLog().user(HELLO).compact().user(f"{HELLO} {THANKS}").compact()
    store = Tables(holdover.run(log.user(f"{HELLO.lower()}\n\n{THANKS} {LATER}").compact().write(home)).path)
    rounds = store.scan("rounds").collect()
    rounds = rounds.filter(rounds["round"].is_in(drawn))
    monkeypatch.setattr(sentences, "PROSE_BYTES", at_once)
    assert sentences.all_sentences(store, rounds, sentences.read_events(store, rounds))["text"].to_list() == texts
