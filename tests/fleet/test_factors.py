"""What goes with loss."""

import holdover
from holdover.fleet.factors import rank_factors
from holdover.fleet.rates import select_rounds
from holdover.store.tables import Tables
from logs import CHOICE, REJECTION, ClaudeLog


def test_the_factor_that_was_planted_ranks_first_and_one_that_was_not_is_within_noise(home, cli):
    for number in range(24):
        terse, trigger = number % 2, "auto" if number // 2 % 2 else "manual"
        log = ClaudeLog(str(number), model="terse" if terse else "thorough").assistant(CHOICE).assistant(REJECTION)
        kept = [CHOICE, REJECTION][terse + (number < 4) :]
        log.compact("\n".join(kept).ljust(200, "."), trigger=trigger).write(home / "logs")
    store = holdover.run("logs")
    tables = Tables(store.path)
    ranked = {row["factor"]: row for row in rank_factors(tables, select_rounds(tables)).to_dicts()}
    model, by_model = ranked["model"], dict(store.rates("model")["model", "conveyed"].rows())
    assert (model["lowest"], model["highest"], model["clear"]) == ("terse", "thorough", True)
    assert (model["lowest_conveyed"], model["highest_conveyed"]) == (by_model["terse"], by_model["thorough"])
    assert model["low"] < by_model["terse"] - by_model["thorough"] < model["high"] < 0
    assert list(ranked).index("model") < list(ranked).index("trigger")
    assert not ranked["trigger"]["clear"]
    assert "project" not in ranked
    cli("report", "--out", "out", "--numbers-only")
    page = (home / "out/report.html").read_text()
    assert 'Trigger <span class="tag">within noise' in page
    assert 'Model <span class="tag">within noise' not in page
