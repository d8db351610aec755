"""Finds the newest whole state of a damaged store, and what can be saved from the files that this does not name."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict
from typing import NamedTuple

import msgspec
import polars as pl

from holdover import files, schema
from holdover.errors import UsageError
from holdover.settings import Settings
from holdover.store import folder, history, parquet
from holdover.store.draft import Draft
from holdover.store.migration import bring_up_to_date
from holdover.store.parts import COPIES, FORMER
from holdover.store.state import FORMAT, NAME, File, Part, State, folder_of, path_of

# A repair deletes nothing. Files that the store no longer names are kept here.
SET_ASIDE = "_set_aside"
_READING = list(schema.READING)


class Recovery(NamedTuple):
    # It is not committed.
    draft: Draft
    # The commit that it starts from, if any was whole.
    commit: int | None
    # Sessions and paid rows that only files outside that commit had. The store must be scored again if there are any.
    sessions: int
    paid_rows: int
    set_aside: int


def recover(root: str, check_lock: Callable[[], None]) -> Recovery | None:
    """None if the store is whole."""
    listing, held = folder.look(root), history.read(root, f"{root}/{NAME}")
    copies = (history.read(root, entry.path) for entry in history.entries(root))
    states = sorted(filter(None, [held, *copies]), key=lambda state: -state.commit)
    if not (states or listing.stored or listing.published):
        raise UsageError(f"{root} is not a holdover store, and has no file of one")
    if held and not folder.disagreement(root, held, listing) and _is_whole(root, held, listing):
        return None
    whole = next((state for state in states if _is_whole(root, state, listing) and state.parts), None)
    known = {name for state in states for name in state.retired} | (whole.names() if whole else set())
    strays = sorted(
        name for name in (listing.stored | listing.published) - known if not name.endswith("/empty.parquet")
    )
    readable = defaultdict[str, list[File]](list)
    for name in strays:
        if name.endswith(".parquet") and _restore(root, File(name), listing):
            readable[folder_of(name)].append(File(name))
        found = path_of(root, name) if name in listing.stored else folder.published_path(root, name)
        files.link(found, f"{root}/{SET_ASIDE}/{name.replace('/', '.')}")

    commit = whole.commit if whole else None
    state = whole or State(FORMAT, states[0].settings if states else _last_settings(root, readable["runs"]), {})
    state.erased = sorted({store_id for other in states for store_id in other.erased})
    state.commit = max([state.commit, *(entry.commit for entry in history.entries(root))])
    draft = Draft(root, state, listing.published, check_lock)
    draft.add_to_index(bring_up_to_date(root, state) or [])
    saved = {table: _save_rows(draft, table, readable[table]) for table in ("runs", FORMER, *_paid())}
    return Recovery(draft, commit, _save_sessions(draft, readable), sum(map(saved.__getitem__, _paid())), len(strays))


def _paid() -> list[str]:
    """Less the fates of summaries, which scoring makes again."""
    return [table.name for table in schema.PAID if table is not schema.SUMMARY_FATES]


def _is_whole(root: str, state: State, listing: folder.Listing) -> bool:
    return all(_restore(root, file, listing) for file in state.all_files())


def _restore(root: str, file: File, listing: folder.Listing) -> bool:
    """Whether the file is whole under either of its names. It then is under both."""
    stored, published = path_of(root, file.name), folder.published_path(root, file.name)
    if not file.name.endswith(".parquet"):
        return file.name in listing.stored and next(files.walk(stored)).size == file.size
    paths = [stored, published] if file.name in listing.published else [stored]
    good = [path for path in paths if parquet.footer_rows(path) is not None]
    for path in set(paths).difference(good) if good else ():
        files.remove(path)
        files.link(good[0], path)
    return bool(good)


def _last_settings(root: str, runs: list[File]) -> dict[str, object]:
    found = parquet.scan(root, runs, "runs").drop_nulls("settings").sort("started").select("settings").collect()
    return dict(msgspec.json.decode(found.item(-1, 0))) if found.height else asdict(Settings())


def _save_rows(draft: Draft, table: str, strays: list[File]) -> int:
    """Add the rows that the table lacks."""
    before = draft.count(table)
    for file in strays:
        rows = parquet.scan(draft.root, [file], table)
        columns = rows.collect_schema().names()
        if "made" in columns:
            # A result is the same one though it has since been masked, or put under another name.
            columns = [name for name in ("made", "round_id", "address") if name in columns]
        if table == schema.SUMMARIES.name:
            rows = rows.filter(status="scored")
        draft.append(table, rows.join(draft.scan(table), on=columns, how="anti", nulls_equal=True).collect())
    return draft.count(table) - before


def _save_sessions(draft: Draft, strays: dict[str, list[File]]) -> int:
    """Add each reading that goes further than any that the store has of its session. Its log will be read again."""
    root, saved = draft.root, set[str]()
    described = parquet.scan(root, strays["sessions"] + strays["_sessions"], "sessions").unique(_READING).collect()
    rounds = parquet.scan(root, strays["rounds"] + strays[COPIES["rounds"]], "rounds")
    all_rounds = rounds.unique([*_READING, "round_id"]).sort(*_READING, "round").collect()
    have = draft.scan("sessions").select("store_id", *_READING, had="events").collect()
    for file in strays["events"]:
        events = parquet.scan(root, [file], "events").collect()
        longest = have.group_by("store_id", "source_path").agg(pl.col("had").max())
        sessions = (
            _describe(events)
            .update(described, on=_READING)
            .join(have, on="reading_id", how="anti")
            .join(longest, on=["store_id", "source_path"], how="left")
            .filter(pl.col("events") > pl.col("had").fill_null(0))
        )
        frames = {"sessions": sessions, "events": events, "rounds": all_rounds}
        theirs = {name: rows.join(sessions, _READING, "semi", maintain_order="left") for name, rows in frames.items()}
        if sessions.height:
            draft.state.parts[parquet.new_name()] = Part(parquet.write_all(root, theirs))
            have = pl.concat([have, sessions.select("store_id", *_READING, had="events")])
            saved.update(sessions["store_id"])
    return len(saved)


def _describe(events: pl.DataFrame) -> pl.DataFrame:
    """As much of `sessions` as the events themselves tell."""
    told = events.group_by(*_READING, "session_id", "store_id").agg(
        harness=pl.col("store_id").first().str.extract("^([^:]*)"),
        started=pl.col("timestamp").min(),
        ended=pl.col("timestamp").max(),
        events=pl.len().cast(pl.Int64),
        rounds=pl.col("epoch").max(),
    )
    return pl.concat([schema.SESSIONS.empty(), told], how="diagonal")
