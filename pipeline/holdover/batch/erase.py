"""Erases a session from a store."""

import os
from collections.abc import Callable, Iterator

import msgspec
import polars as pl

from holdover import schema
from holdover.batch.plan import READERS_VERSION
from holdover.readers import read_log
from holdover.readers.locate import choose_id
from holdover.store import erasure, set_aside
from holdover.store.draft import Draft, open_draft
from holdover.store.erased import Erased
from holdover.store.recovery import SET_ASIDE
from holdover.store.state import locate

# Enough of a log to tell whose subagent it is.
_GLANCE_LINES = 60


class Erasure(msgspec.Struct):
    erased: list[str]
    # The sessions that hold some of the same words, and are still in the store.
    forks: list[str]
    # Where a repair has put files, if any is too damaged to take the session out of.
    set_aside: str | None


def erase_session(wanted: str, store: str | os.PathLike[str] | None, warn: Callable[[str], None]) -> Erasure:
    with open_draft(locate(store), warn) as draft:
        named = pl.concat(draft.scan(table.name).select("store_id") for table in (schema.SESSIONS, *schema.PAID))
        known = {*named.drop_nulls().unique().collect()["store_id"], *draft.state.erased}
        store_id = choose_id(known, wanted, draft.root)
        said = draft.scan("events").filter(pl.col("kind").is_in(["text", "summary"])).select("store_id", "item_id")
        gone = erasure.erase(draft, [store_id], dict(_unrecorded_parents(draft, store_id)))
        erased = gone["store_id"].unique()
        theirs = pl.col("store_id").is_in(erased.implode())
        forks = said.filter(~theirs).join(said.filter(theirs), on="item_id", how="semi").select("store_id").unique()
        sharing = sorted(forks.collect(engine="streaming")["store_id"])
        draft.commit(forget=True)
        damaged = set_aside.erase_from(draft.root, Erased(draft.state.erased), gone)
        return Erasure(sorted(erased) or [store_id], sharing, f"{draft.root}/{SET_ASIDE}" if damaged else None)


def _unrecorded_parents(draft: Draft, store_id: str) -> Iterator[tuple[str, str]]:
    """Sessions that an earlier reader read have no `parent_id`, so those of their logs that are left are asked."""
    earlier = [name for name, part in draft.state.parts.items() if part.readers < READERS_VERSION]
    sessions = draft.scan_parts(earlier, "sessions").filter(
        pl.col("parent_id").is_null(), harness=store_id.partition(":")[0]
    )
    for path, count in sessions.group_by("source_path").len().collect().rows():
        for session in read_log(path, max_lines=_GLANCE_LINES if count == 1 else None).sessions:
            if session.parent:
                yield session.store_id, f"{session.harness}:{session.parent}"
