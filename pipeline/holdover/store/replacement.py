"""Decides what a new reading of a session replaces. The store may be the only copy, so no round is given up."""

from typing import Any, NamedTuple

import polars as pl

from holdover import files, schema
from holdover.store.draft import Draft
from holdover.store.parts import COPIES, scan_parts

_READING = list(schema.READING)
PLACE = [*_READING, "part"]


class Succession(NamedTuple):
    # The PLACE of each reading that goes.
    dropped: pl.DataFrame
    # By file: what it no longer holds, and the store still does.
    remarks: dict[str, str]


def succeed(draft: Draft, old: pl.DataFrame, new: pl.DataFrame, paths_read: pl.Series) -> Succession:
    """An old reading goes if its file now holds all of its rounds, or has moved and does."""
    pairs = old.join(new, on="store_id", suffix="_new")
    same_file = pl.col("source_path") == pl.col("source_path_new")
    gone = [path for path in pairs.filter(~same_file)["source_path"].unique() if not files.exists(path)]
    pairs = pairs.filter(same_file | pl.col("source_path").is_in(gone)).with_row_index("pair")
    pairs = pairs.with_columns(
        lost=pl.col("pair").is_in(_lacking(draft, pairs, "", "_new").implode()),
        gained=pl.col("pair").is_in(_lacking(draft, pairs, "_new", "").implode()),
        shorter=pl.col("events_new") < pl.col("events"),
    )
    doubtful = pl.col("lost") | pl.col("shorter")
    dropped = pairs.filter(~doubtful).select(PLACE).rows()
    kept = old.filter(pl.col("source_path").is_in(paths_read.implode()) & (pl.col("rounds") > 0))
    remarked = set(kept.join(new, on=["source_path", "store_id"], how="anti")["source_path"])
    for pair in pairs.filter(doubtful & same_file).iter_rows(named=True):
        if not pair["gained"] and _holds_nothing_new(draft, pair):
            dropped.append(tuple(pair[f"{column}_new"] for column in PLACE))
        elif not pair["lost"] or pair["reading_id"] == pair["reading_id_new"]:
            dropped.append(tuple(pair[column] for column in PLACE))
            continue
        remarked.add(pair["source_path"])
    remark = "it was cut short or rewritten since an earlier run; the store keeps the rounds and events that it had"
    places = pl.DataFrame(dropped, dict.fromkeys(PLACE, pl.String), orient="row").unique()
    return Succession(places, dict.fromkeys(sorted(remarked), remark))


def _lacking(draft: Draft, pairs: pl.DataFrame, side: str, other: str) -> pl.Series:
    """The pairs in which one side has a round that the other lacks, or has less of."""

    def rounds(suffix: str) -> pl.LazyFrame:
        held = [draft.state.parts[name] for name in pairs[f"part{suffix}"].unique()]
        keys = pairs.lazy().select("pair", *(pl.col(f"{column}{suffix}").alias(column) for column in _READING))
        found = scan_parts(draft.root, held, "rounds", COPIES["rounds"]).join(keys, on=_READING)
        return found.select("pair", "round_id", "span_events", scored=pl.col("status") == "scored")

    as_good = (pl.col("span_events_right") >= pl.col("span_events")) & (pl.col("scored_right") | ~pl.col("scored"))
    compared = rounds(side).join(rounds(other), on=["pair", "round_id"], how="left")
    return compared.filter(~as_good.fill_null(False)).select("pair").unique().collect().to_series()


def _holds_nothing_new(draft: Draft, pair: dict[str, Any]) -> bool:
    def items(suffix: str) -> pl.LazyFrame:
        events = draft.scan_part(pair[f"part{suffix}"], "events")
        return events.filter(**{column: pair[f"{column}{suffix}"] for column in _READING}).select("item_id", "digest")

    return items("_new").join(items(""), on=["item_id", "digest"], how="anti").collect().is_empty()
