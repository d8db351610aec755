"""Takes in what workers have read. It opens only the parts that this bears on, so it costs the same in any store."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.store import owners, parquet, replacement
from holdover.store.draft import Draft
from holdover.store.erased import Erased
from holdover.store.erasure import add_subagents, erase
from holdover.store.parts import COPIES, FORMER, PLACE, SEEN
from holdover.store.removal import drop_readings, drop_sources
from holdover.store.replacement import Readings
from holdover.store.state import Part

# Parts with fewer events and sources are merged once there are too many of them. Larger ones are left as they are.
SMALL_PART_ROWS = 20_000
MAX_SMALL_PARTS = 16
MERGED_PART_ROWS = 60_000


class Delivery(NamedTuple):
    """What a worker hands back: the names of the files that it wrote, and a few rows."""

    part: Part
    sessions: pl.DataFrame
    sources: pl.DataFrame
    # The store_ids that it left out, as they or their parents are erased.
    passed_over: Sequence[str] = ()


class Intake(NamedTuple):
    new_sessions: int
    # The files that have lost what the store still holds.
    cut_short: list[str]
    # Sessions were erased, so the commit must `forget`.
    erased: bool


def take_in(draft: Draft, deliveries: Sequence[Delivery], exists: Callable[[str], bool]) -> Intake:
    """Put the deliveries in the draft. `exists` says whether a `source_path` of the store is still there."""
    by_name = {parquet.new_name(): delivery for delivery in deliveries}
    erased = Erased(draft.state.erased)
    new = Readings(
        pl.concat(
            schema.SESSIONS.conform(found.sessions).with_columns(part=pl.lit(name)) for name, found in by_name.items()
        ),
        pl.concat(found.sources.with_columns(part=pl.lit(name)) for name, found in by_name.items()),
    )
    near = draft.parts_with(pl.concat([new.sources["source_path"], new.sessions["session_id"]]))
    old = Readings(*(draft.scan_parts(near, folder).collect() for folder in ("sessions", SEEN)))
    for name, found in by_name.items():
        draft.state.parts[name] = found.part
        draft.rewrite_part(name, {"sessions": found.sessions})

    freed, cut_short = _replace(draft, list(by_name), old, new, exists) if near else (pl.Series(dtype=pl.String), [])
    remarked = pl.concat_str("detail", pl.lit(replacement.REMARK), separator="; ", ignore_nulls=True)
    detail = pl.when(pl.col("source_path").is_in(cut_short)).then(remarked).otherwise("detail")
    for name, found in by_name.items():
        draft.rewrite_part(name, {SEEN: found.sources.with_columns(detail=detail).remove(erased.side_files())})
    draft.add_to_index(list(by_name))
    owners.settle(draft, pl.concat([freed, owners.holdings(draft, by_name)["key"]]))

    # A subagent's log can arrive after its parent was erased, and its own subagents' logs before it.
    for store_id in (store_id for found in deliveries for store_id in found.passed_over if store_id not in erased):
        erased.add(store_id)
    add_subagents(erased, new.sessions.select("store_id", "parent_id").drop_nulls().rows())
    late = [store_id for store_id in new.sessions["store_id"] if store_id in erased]
    if forget := bool(late or erased.store_ids() != draft.state.erased):
        erase(draft, erased.store_ids())
    _merge_small_parts(draft)
    arrived = new.sessions.filter(~pl.col("store_id").is_in(late))
    for keys in (["store_id"], ["source_path", "session_id"]):
        arrived = arrived.join(old.sessions, on=keys, how="anti")
    return Intake(arrived["store_id"].n_unique(), cut_short, forget)


def _replace(
    draft: Draft, names: list[str], old: Readings, new: Readings, exists: Callable[[str], bool]
) -> tuple[pl.Series, list[str]]:
    """Drop what the new parts replace. Gives the keys of the history that went, and the files that were cut short."""
    chosen = replacement.choose(draft, old, new, exists)
    _keep_tags(draft, names, chosen.corrected)
    renamed = old.sessions.join(chosen.dropped, on=PLACE, how="semi").join(new.sessions, on="store_id", how="anti")
    _keep_addresses(draft, pl.concat([chosen.corrected, renamed.select(PLACE)]), new.sessions)
    freed = drop_readings(draft, chosen.dropped)
    # A file that has moved, and whose sessions moved with it, is no longer a source.
    moved = chosen.dropped.join(new.sources, on="source_path", how="anti")["source_path"]
    left = draft.scan_parts(draft.parts_with(moved), "sessions").select("source_path").collect().to_series()
    paths = pl.concat([new.sources["source_path"], moved.filter(~moved.is_in(left.implode()))])
    drop_sources(draft, draft.parts_with(paths), pl.col("source_path").is_in(paths.implode()))
    return freed, chosen.cut_short


def _keep_tags(draft: Draft, names: list[str], corrected: pl.DataFrame) -> None:
    """A session that grew is read again whole, but only its new rounds take this run's tags.

    A round that only a corrected reader sees is not new: it takes those of the session's next round that was known.
    """
    ours = draft.scan_parts(names, "rounds").select("round_id", "session_id", "boundary_line", "tags", "part").collect()
    known = draft.scan_parts(draft.parts_with(ours["round_id"]), "rounds").select("round_id", known="tags").collect()
    before = draft.scan_parts(corrected["part"].unique(), "rounds", COPIES["rounds"])
    before = before.join(corrected.lazy(), on=PLACE, how="semi").select("session_id", "boundary_line", then="tags")
    wanted = (
        ours.sort("boundary_line")
        .join_asof(
            before.sort("boundary_line").collect(),
            on="boundary_line",
            by="session_id",
            strategy="forward",
            check_sortedness=False,
        )
        .join(known, on="round_id", how="left")
        .with_columns(wanted=pl.coalesce("known", "then", "tags"))
        .filter(pl.col("wanted") != pl.col("tags"))
        .unique(["part", "round_id"])
    )
    for (name,), changed in wanted.group_by("part"):
        tags = pl.col("round_id").replace_strict(changed["round_id"], changed["wanted"], default=pl.col("tags"))
        draft.rewrite_part(name, {"rounds": draft.scan_parts([name], "rounds").with_columns(tags=tags).collect()})


def _keep_addresses(draft: Draft, replaced: pl.DataFrame, new: pl.DataFrame) -> None:
    """Keep each event of these readings that the new readings lack or have with other content."""
    for (name,), readings in replaced.group_by("part"):
        was = draft.scan_parts([name], "events").join(readings.lazy(), on=PLACE, how="semi")
        ids = was.select("session_id").unique().collect()
        now = draft.scan_parts(new.join(ids, on="session_id", how="semi")["part"].unique(), "events")
        former = was.join(now, on=["store_id", "item_id", "digest"], how="anti")
        if draft.settings.redact:
            # Text that has changed may hold what this version masks and the earlier one missed.
            changed = was.join(now, on=["session_id", "item_id"], how="semi")
            changed = changed.join(now, on=["session_id", "item_id", "digest"], how="anti")
            former = former.join(changed, on=["store_id", "item_id"], how="anti")
        draft.append(FORMER, former.collect())


def _merge_small_parts(draft: Draft) -> None:
    parts = draft.state.parts

    def rows(name: str) -> int:
        return sum(parts[name].files[folder].rows for folder in ("events", SEEN) if folder in parts[name].files)

    small, merged = defaultdict[int, list[str]](list), list[str]()
    for name, part in parts.items():
        if part.files and rows(name) < SMALL_PART_ROWS:
            small[part.readers].append(name)
    for readers, names in small.items():
        while len(names) > MAX_SMALL_PARTS or (merged and len(names) > 1):
            group = [names.pop()]
            while names and sum(map(rows, group)) < MERGED_PART_ROWS:
                group.append(names.pop())
            folders = {folder for name in group for folder in parts[name].files}
            held = {
                folder: parquet.merge(draft.root, draft.state.files_of(folder, group), folder) for folder in folders
            }
            for name in group:
                del parts[name]
            merged.append(parquet.new_name())
            parts[merged[-1]] = Part(held, readers)
    draft.add_to_index(merged)
