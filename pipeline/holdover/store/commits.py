"""The changes that a store goes through: taking in sessions, merging small parts, and erasing."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.store import owners, parts
from holdover.store.draft import Draft
from holdover.store.manifest import Part
from holdover.store.replacement import PLACE, succeed

# Parts with fewer events are merged once there are too many of them. Larger ones are never touched again.
SMALL_PART_EVENTS = 20_000
MAX_SMALL_PARTS = 16
MERGED_PART_EVENTS = 60_000


class Receipt(NamedTuple):
    """What a worker hands back: a few rows, and the names of the files that it staged."""

    part: Part
    sessions: pl.DataFrame
    sources: pl.DataFrame


def take_in(draft: Draft, receipts: Sequence[Receipt]) -> dict[str, str]:
    """Commit the workers' results. Gives a remark for each file that has lost what the store still holds."""
    old, known_tags = draft.read("_sessions"), _tags(draft)
    arrivals = [old.clear()]
    for receipt in receipts:
        if receipt.part.files:
            draft.add_part(name := parts.new_name(), receipt.part)
            arrivals.append(receipt.sessions.with_columns(part=pl.lit(name)).select(old.columns))
    new = pl.concat(arrivals)
    sources = pl.concat(receipt.sources for receipt in receipts)

    sessions, remarks = pl.concat([old, new]), dict[str, str]()
    if old.height:
        dropped, remarks = succeed(draft, old, new, sources["source_path"])
        sessions = _drop_readings(draft, sessions, dropped)
        _keep_tags(draft, new, known_tags)
    owners.settle(draft, sessions)

    if remarks:
        remark = pl.col("source_path").replace_strict(remarks, default=None, return_dtype=pl.String)
        sources = sources.with_columns(detail=pl.concat_str("detail", remark, separator="; ", ignore_nulls=True))
        sources = sources.with_columns(pl.col("detail").replace("", None))
    earlier = draft.read("_sources").join(sources, on="source_path", how="anti")
    # A file that has moved, and whose sessions moved with it, is no longer a source.
    emptied = old.join(sessions, on="source_path", how="anti")
    sources = pl.concat([earlier.join(emptied, on="source_path", how="anti"), sources])
    draft.replace("_sources", _without_erased(sources, draft.state.erased).sort("source_path"))
    draft.replace("_sessions", _merge_small_parts(draft, sessions).sort(schema.READING))
    draft.commit()
    return remarks


def _tags(draft: Draft) -> pl.DataFrame:
    return draft.scan("rounds").select("round_id", known="tags").collect()


def _keep_tags(draft: Draft, new: pl.DataFrame, known: pl.DataFrame) -> None:
    """A session that grew is read again whole, but only its new rounds take this run's tags."""
    for name in set(new.filter(pl.col("rounds") > 0)["part"]) & draft.state.parts.keys():
        rounds = draft.scan_part(name, "rounds").collect().join(known, on="round_id", how="left", maintain_order="left")
        if (rounds["tags"] != rounds["known"]).any():
            draft.rewrite_part(name, {"rounds": rounds.with_columns(tags=pl.coalesce("known", "tags")).drop("known")})


def _drop_readings(draft: Draft, sessions: pl.DataFrame, dropped: pl.DataFrame) -> pl.DataFrame:
    """Remove these readings' rows from their parts, and give the sessions that are left."""
    for (name,), readings in dropped.group_by("part"):
        frames = {
            folder: draft.scan_part(name, folder)
            .join(
                readings.lazy(),
                left_on=parts.reading_key(folder),
                right_on=schema.READING,
                how="anti",
                maintain_order="left",
            )
            .collect()
            for folder in draft.state.parts[name].files
        }
        draft.rewrite_part(name, frames)
    return sessions.join(dropped, on=PLACE, how="anti")


def _merge_small_parts(draft: Draft, sessions: pl.DataFrame) -> pl.DataFrame:
    small = [name for name, part in draft.state.parts.items() if part.events < SMALL_PART_EVENTS]
    if len(small) <= MAX_SMALL_PARTS:
        return sessions
    merged_into: dict[str, str] = {}
    while small:
        name, group = parts.new_name(), list[Part]()
        while small and sum(part.events for part in group) < MERGED_PART_EVENTS:
            merged_into[small[-1]] = name
            group.append(draft.state.parts.pop(small.pop()))
        draft.rewrite_part(
            name, {folder: parts.scan_parts(draft.root, group, folder).collect() for folder in parts.FOLDERS}
        )
    return sessions.with_columns(pl.col("part").replace(merged_into))


def is_erased(store_id: str, erased: frozenset[str]) -> bool:
    """Whether the session was erased, or the one that it is a subagent of."""
    return store_id in erased or store_id.rpartition(":")[0] in erased


def erase(draft: Draft, store_id: str) -> tuple[list[str], list[str]]:
    """Remove a session and its subagents for good. Gives their store_ids, and those of forks that share its words."""
    draft.state.erased = sorted({*draft.state.erased, store_id})
    sessions = draft.read("_sessions")
    theirs = (pl.col("store_id") == store_id) | pl.col("store_id").str.starts_with(f"{store_id}:")
    gone = sessions.filter(theirs)
    said = draft.scan("events").filter(pl.col("kind").is_in(["text", "summary"])).select("store_id", "item_id")
    forks = said.filter(~theirs).join(said.filter(theirs), on="item_id", how="semi").select("store_id").unique()
    sharing = sorted(forks.collect(engine="streaming")["store_id"])

    sessions = _drop_readings(draft, sessions, gone.select(PLACE))
    owners.settle(draft, sessions)
    for table in set(draft.single_tables()) - {"sessions"}:
        if "store_id" in schema.TABLES[table].schema:
            draft.replace(table, draft.read(table).filter(~theirs))
    emptied = gone.join(sessions, on="source_path", how="anti")
    sources = draft.read("_sources").join(emptied, on="source_path", how="anti")
    draft.replace("_sources", _without_erased(sources, draft.state.erased))
    draft.replace("_sessions", sessions)
    draft.commit()
    return sorted(set(gone["store_id"])), sharing


def _without_erased(sources: pl.DataFrame, erased: list[str]) -> pl.DataFrame:
    """Less the side files, such as saved tool output, that are named after an erased session."""
    # A short id could be part of any path.
    names = [name for store_id in erased if len(name := store_id.partition(":")[2]) >= 16]
    if not names:
        return sources
    return sources.filter(~((pl.col("status") == "skipped") & pl.col("source_path").str.contains_any(names)))
