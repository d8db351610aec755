"""Removes sessions, their subagents to any depth, and all that was made of them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import polars as pl

from holdover.store import owners
from holdover.store.draft import Draft
from holdover.store.erased import Erased
from holdover.store.parts import COLUMNS, PLACE
from holdover.store.removal import drop_readings, drop_sources


def erase(draft: Draft, store_ids: Iterable[str], parents: Mapping[str, str] | None = None) -> pl.DataFrame:
    """Gives the sessions that went. `parents` adds to what `sessions.parent_id` knows. Commit with `forget`."""
    erased = Erased([*draft.state.erased, *store_ids])
    sessions = draft.scan_parts(draft.state.parts, "sessions").select(*PLACE, "store_id", "parent_id").collect()
    add_subagents(erased, [*sessions.select("store_id", "parent_id").drop_nulls().rows(), *(parents or {}).items()])
    draft.state.erased = erased.store_ids()

    gone = sessions.filter(_among(sessions["store_id"], erased))
    owners.settle(draft, drop_readings(draft, gone))
    emptied = gone.join(sessions.join(gone, on=PLACE, how="anti"), on="source_path", how="anti")["source_path"]
    drop_sources(draft, list(draft.state.parts), pl.col("source_path").is_in(emptied.implode()) | erased.side_files())
    for table in draft.state.ledgers:
        if "store_id" in COLUMNS.get(table, ()):
            draft.rewrite(table, _among(draft.scan(table).select("store_id").collect().to_series(), erased))
    return gone


def add_subagents(erased: Erased, children_and_parents: Iterable[tuple[str, str]]) -> None:
    children = defaultdict(list)
    for child, parent in children_and_parents:
        children[parent].append(child)
    waiting = [parent for parent in children if parent in erased]
    while waiting:
        for child in children.pop(waiting.pop(), ()):
            if child not in erased:
                erased.add(child)
            waiting.append(child)


def _among(store_ids: pl.Series, erased: Erased) -> pl.Expr:
    found = [store_id for store_id in store_ids.unique() if store_id in erased]
    return pl.col("store_id").is_in(pl.Series(found, dtype=pl.String).implode())
