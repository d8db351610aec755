"""What `run` and `rates` print: the rates, the gap, and how much of the store they rest on."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from holdover.fleet import rates
from holdover.fleet.chance import chance_floor
from holdover.fleet.why import count_lost_whys
from holdover.store.tables import Tables


def overview(
    store: Tables, by: str | Sequence[str], since: rates.When = None, until: rates.When = None, *, full: bool = False
) -> dict[str, Any]:
    """A JSON-like document. `by_class` has the classes' totals whatever `by` is. `full` adds what is slower to find."""
    rounds = rates.select_rounds(store, since, until)
    groups = rates.group_columns(by, rounds)
    tallied = rates.tally(store, rounds, groups)
    by_class = tallied if "class" in groups and "age" not in groups else rates.tally(store, rounds, ["class"])
    slower = (
        {"chance_floor": chance_floor(store, rounds).to_dicts(), "kept_what_lost_why": count_lost_whys(store, rounds)}
        if full
        else {}
    )
    return {
        "by": groups,
        "rates": rates.table(store, rounds, tallied, groups).to_dicts(),
        "by_class": rates.table(store, rounds, by_class, ["class"]).to_dicts(),
        "gap": next(iter(rates.gap(by_class).to_dicts()), None),
        **slower,
        "rounds": rates.coverage(rounds),
        "settings": asdict(store.settings),
    }
