"""Decides what a new reading of a session replaces. The store may be the only copy, so no round is given up."""

from collections.abc import Callable
from typing import Any, NamedTuple

import polars as pl

from holdover import schema
from holdover.store.draft import Draft
from holdover.store.erased import UNIQUE_FROM_CHARS
from holdover.store.parts import COPIES, PLACE

_READING = list(schema.READING)
_CUT_SHORT = "cut short or rewritten"
REMARK = f"it was {_CUT_SHORT} since an earlier run; the store keeps the rounds and events that it had"
_SAME_FILE = pl.col("source_path") == pl.col("source_path_new")


class Replacement(NamedTuple):
    # The PLACE of each reading that goes.
    dropped: pl.DataFrame
    # Those of them that go because the reader was corrected.
    corrected: pl.DataFrame
    # The files that no longer hold what the store still does.
    cut_short: list[str]


class Readings(NamedTuple):
    """Rows of `sessions` with their `part`, and their files' rows of `sources` with their `fingerprint`."""

    sessions: pl.DataFrame
    sources: pl.DataFrame


def choose(draft: Draft, old: Readings, new: Readings, exists: Callable[[str], bool]) -> Replacement:
    """An old reading goes if its file now holds all of it, or has moved and does."""
    files = _compare_files(old.sources, new.sources)
    # A reader may come to call the harness by another name.
    pairs = old.sessions.join(new.sessions, on="session_id", suffix="_new").filter(
        _SAME_FILE
        | (pl.col("store_id") == pl.col("store_id_new"))
        | (pl.col("session_id").str.len_chars() >= UNIQUE_FROM_CHARS)
    )
    gone = [path for path in pairs.filter(~_SAME_FILE)["source_path"].unique() if not exists(path)]
    pairs = pairs.filter(_SAME_FILE | pl.col("source_path").is_in(gone)).with_row_index("pair")
    unpaired = (
        old.sessions.filter(pl.col("rounds") > 0)
        .join(new.sources.filter(pl.col("status") != "failed"), on="source_path", how="semi")
        .join(pairs.filter(_SAME_FILE), on=PLACE, how="anti")
    )

    corrected = _corrected(draft, pairs, unpaired, files, new.sessions)
    pairs, unpaired = (frame.join(corrected, on=PLACE, how="anti") for frame in (pairs, unpaired))
    pairs = pairs.with_columns(
        lost=pl.col("pair").is_in(_lacking(draft, pairs, "", "_new").implode()),
        gained=pl.col("pair").is_in(_lacking(draft, pairs, "_new", "").implode()),
    )
    doubtful = pl.col("lost") | (pl.col("events_new") < pl.col("events"))
    dropped = pairs.filter(~doubtful).select(PLACE).rows()
    cut_short = set(unpaired["source_path"]).difference(files.filter("untouched")["source_path"])
    for pair in pairs.filter(doubtful & _SAME_FILE).iter_rows(named=True):
        if not pair["gained"] and _holds_nothing_new(draft, pair):
            dropped.append(tuple(pair[f"{column}_new"] for column in PLACE))
        elif not pair["lost"] or pair["reading_id"] == pair["reading_id_new"]:
            dropped.append(tuple(pair[column] for column in PLACE))
            continue
        cut_short.add(pair["source_path"])
    places = pl.DataFrame(dropped, dict.fromkeys(PLACE, pl.String), orient="row")
    return Replacement(pl.concat([places, corrected]).unique(), corrected, sorted(cut_short))


def _compare_files(old: pl.DataFrame, new: pl.DataFrame) -> pl.DataFrame:
    """For each file that was read before: whether it is `untouched` since all of it was read, or `smaller`."""
    content = pl.col("fingerprint", "fingerprint_new").str.replace("^[^:]*:", "")
    whole = ~pl.col("detail").str.contains(_CUT_SHORT, literal=True).fill_null(False)
    alone = pl.col("siblings").is_null()
    return (
        old.join(new, on="source_path", suffix="_new")
        .with_columns(content)
        .select(
            "source_path",
            untouched=(pl.col("fingerprint") == pl.col("fingerprint_new")) & whole & alone,
            smaller=(pl.col("bytes_new") < pl.col("bytes")) | ~whole,
        )
    )


def _corrected(
    draft: Draft, pairs: pl.DataFrame, unpaired: pl.DataFrame, files: pl.DataFrame, new: pl.DataFrame
) -> pl.DataFrame:
    """The readings by an earlier reader of logs that are still whole. They go whatever the new reading lacks."""
    newest = max(part.readers for part in draft.state.parts.values())
    earlier = pl.col("part").is_in([name for name, part in draft.state.parts.items() if part.readers < newest])
    pairs = pairs.filter(earlier).join(files, on="source_path", how="left")
    untouched, smaller = (pl.col(name).fill_null(False) for name in ("untouched", "smaller"))
    changed = pairs.filter(~untouched & ~smaller)
    still_logs = files.filter("untouched").join(new, on="source_path", how="semi")
    found = (
        pairs.filter(untouched),
        changed.join(_broken_off(draft, changed), on="pair", how="anti"),
        unpaired.filter(earlier).join(still_logs, on="source_path", how="semi"),
    )
    return pl.concat(frame.select(PLACE) for frame in found).unique()


def _rows(draft: Draft, pairs: pl.DataFrame, side: str, *folders: str) -> pl.LazyFrame:
    """The rows of one side's reading, for each `pair`."""
    keys = pairs.lazy().select("pair", *(pl.col(f"{column}{side}").alias(column) for column in PLACE))
    return draft.scan_parts(pairs[f"part{side}"].unique(), *folders).join(keys, on=PLACE)


def _broken_off(draft: Draft, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs in which the log no longer has the first or the last words of the old reading."""
    words = _rows(draft, pairs, "", "events").filter(pl.col("kind").is_in(["text", "summary"]))
    place = pl.col("sequence")
    ends = words.select("pair", "sequence", "item_id", "timestamp", "digest").filter(
        (place == place.min().over("pair")) | (place == place.max().over("pair"))
    )
    now = _rows(draft, pairs, "_new", "events")
    for keys in (["item_id"], ["timestamp", "digest"]):
        ends = ends.join(now, on=["pair", *keys], how="anti")
    return ends.select("pair").collect()


def _lacking(draft: Draft, pairs: pl.DataFrame, side: str, other: str) -> pl.Series:
    """The pairs in which one side has a round that the other lacks, or has less of."""

    def rounds(side: str) -> pl.LazyFrame:
        found = _rows(draft, pairs, side, "rounds", COPIES["rounds"])
        return found.select("pair", "round_id", "span_events", scored=pl.col("status") == "scored")

    as_good = (pl.col("span_events_right") >= pl.col("span_events")) & (pl.col("scored_right") | ~pl.col("scored"))
    compared = rounds(side).join(rounds(other), on=["pair", "round_id"], how="left")
    return compared.filter(~as_good.fill_null(False)).select("pair").unique().collect().to_series()


def _holds_nothing_new(draft: Draft, pair: dict[str, Any]) -> bool:
    def items(side: str) -> pl.LazyFrame:
        events = draft.scan_parts([pair[f"part{side}"]], "events")
        return events.filter(**{column: pair[f"{column}{side}"] for column in _READING}).select("item_id", "digest")

    return items("_new").join(items(""), on=["item_id", "digest"], how="anti").collect().is_empty()
