"""What `run` and `rates` print: the rates, the gap, and how much of the store they rest on."""

from collections.abc import Sequence
from typing import Any

import msgspec
import polars as pl

from holdover.fleet import rates
from holdover.fleet.audit import Audited, find_audit, judges
from holdover.fleet.chance import chance_floor
from holdover.fleet.rates import Coverage
from holdover.fleet.why import WhyCounts, count_lost_whys
from holdover.settings import Settings
from holdover.store.tables import Tables

# A row has a key for each column that it is grouped by.
Row = dict[str, Any]


class AuditNote(msgspec.Struct):
    judge: str
    # Scored rounds that none of its samples could have drawn.
    rounds_uncovered: int
    other_judges: list[str]


class Overview(msgspec.Struct):
    by: list[str]
    rates: list[Row]
    # The classes' totals, whatever `by` is.
    by_class: list[Row]
    gap: Row | None
    audit: AuditNote | None
    rounds: Coverage
    # The statements that the summariser was not given, where its own call is logged.
    never_shown: int
    settings: Settings
    chance_floor: list[Row] | msgspec.UnsetType = msgspec.UNSET
    kept_what_lost_why: WhyCounts | msgspec.UnsetType = msgspec.UNSET


def overview(
    store: Tables,
    by: str | Sequence[str],
    since: rates.When = None,
    until: rates.When = None,
    *,
    judge: str | None = None,
    full: bool = False,
) -> Overview:
    """`full` adds what is slower to find."""
    rounds = rates.select_rounds(store, since, until)
    groups, own = rates.group_columns(by, rounds), rates.own_work(rounds)
    audit = find_audit(store, rounds, judge)
    tallied = rates.tally(store, rounds, groups)
    adds_up = "class" in groups and not {"age", "assisted"} & set(groups)
    of_classes = tallied if adds_up else rates.tally(store, rounds, ["class"])
    by_class = rates.table(store, rounds, of_classes, ["class"], audit)
    rows = by_class if groups == ["class"] else rates.table(store, rounds, tallied, groups, audit)
    return Overview(
        by=rows.columns[: len(groups)],
        rates=rows.to_dicts(),
        by_class=by_class.to_dicts(),
        gap=next(iter(rates.gap_table(store, rounds, of_classes, [], audit).to_dicts()), None),
        audit=audit and describe_audit(store, own, audit),
        rounds=rates.coverage(rounds),
        never_shown=count_never_shown(store, own),
        settings=store.settings,
        chance_floor=chance_floor(store, own).to_dicts() if full else msgspec.UNSET,
        kept_what_lost_why=count_lost_whys(store, own) if full else msgspec.UNSET,
    )


def describe_audit(store: Tables, rounds: pl.DataFrame, audit: Audited) -> AuditNote:
    uncovered = rounds.filter(~audit.covered(), pl.col("prose_chars") > 0, status="scored").height
    return AuditNote(audit.judge, uncovered, [name for name in judges(store, rounds) if name != audit.judge])


def count_never_shown(store: Tables, rounds: pl.DataFrame) -> int:
    unseen = store.scan("statements").filter(~pl.col("shown"), pl.col("repeated").ne_missing(True))
    scored = rounds.lazy().filter(status="scored")
    return int(unseen.join(scored, on="round_id", how="semi").select(pl.len()).collect().item())
