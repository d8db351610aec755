"""Gives history that forks and copies share one owner, by a rule that does not depend on what came first."""

from collections.abc import Iterable

import polars as pl

from holdover import schema
from holdover.store.draft import Draft
from holdover.store.parts import COPIES, PLACE, reading_key

_READING = list(schema.READING)


def holdings(draft: Draft, names: Iterable[str]) -> pl.DataFrame:
    """What these parts' sessions could share with others: a row for each `key` of a round or of a statement's event."""
    names = list(names)
    return pl.concat(
        draft.scan_parts(names, folder).select(*PLACE, "round_id", key=key, copied=folder != table).unique()
        for table, key in (("rounds", "round_id"), ("statements", "event_id"))
        for folder in (table, COPIES[table])
    ).collect()


def settle(draft: Draft, keys: pl.Series) -> None:
    """Move each row of the history with these keys to its table or to the copies. Nothing else is read or written."""
    rivals = _family(draft, keys).filter(pl.col("key").is_duplicated() | pl.col("copied")).select(PLACE).unique()
    if rivals.is_empty():
        return
    names = sorted(set(rivals["part"]))
    owners = _claims(draft, names, rivals).unique("round_id", keep="first").select("round_id", *_READING, "rank")
    # Forks that part ways and then both compact cut the same statements. The better claim keeps them.
    statements = (
        draft.scan_parts(names, "statements", COPIES["statements"])
        .select("item_id", "round_id", *_READING)
        .join(owners.lazy(), on=["round_id", *_READING])
        .sort("rank")
        .unique("item_id", keep="first")
        .collect()
    )
    owners = owners.drop("rank")
    conditions = {
        "rounds": [owners],
        "details": [owners],
        "statements": [statements.select("item_id", "round_id", *_READING)],
        "fates": [_keyed_as(owners, "fates"), statements.select("item_id", cut_round_id="round_id")],
    }
    for table, matches in conditions.items():
        _move_rows(draft, names, table, _keyed_as(rivals, table), matches)


def _family(draft: Draft, keys: pl.Series) -> pl.DataFrame:
    """The holdings of each session that has one of the keys, of each that shares with those, and so on."""
    held, opened, asked = holdings(draft, []), set[str](), keys.unique()
    family, fresh = held, asked
    while len(fresh):
        names = set(draft.parts_with(fresh)) - opened
        held, opened = pl.concat([held, holdings(draft, names)]), opened | names
        family = held.join(held.filter(pl.col("key").is_in(asked.implode())), on=PLACE, how="semi")
        fresh = family.filter(~pl.col("key").is_in(asked.implode()))["key"].unique()
        asked = pl.concat([asked, fresh])
    return family


def _claims(draft: Draft, names: list[str], rivals: pl.DataFrame) -> pl.DataFrame:
    """Each rival's rounds, the best claim first."""
    readers = pl.col("part").replace_strict({name: draft.state.parts[name].readers for name in names})
    # What an earlier reader made of a copy that is gone yields to a corrected reading. A log that was cut short has
    # readings of both readers, and its earlier one must not yield.
    outdated = pl.col("readers").max().over("round_id", "source_path", "store_id") < pl.col("readers").max().over(
        "round_id"
    )
    return (
        draft.scan_parts(names, "rounds", COPIES["rounds"])
        .select("round_id", "status", "store_id", "span_events", *PLACE, readers=readers)
        .join(rivals.lazy(), on=PLACE, how="semi")
        .join(draft.scan_parts(names, "sessions").select(*PLACE, "events"), on=PLACE)
        .with_columns(outdated=outdated)
        .sort(
            pl.col("status") != "scored",
            pl.col("span_events") == 0,
            "outdated",
            "store_id",
            -pl.col("span_events"),
            -pl.col("events"),
            *_READING,
            "round_id",
        )
        .with_row_index("rank")
        .collect()
    )


def _keyed_as(readings: pl.DataFrame, table: str) -> pl.DataFrame:
    return readings.rename(dict(zip(_READING, reading_key(table), strict=True)))


def _move_rows(draft: Draft, names: list[str], table: str, rivals: pl.DataFrame, matches: list[pl.DataFrame]) -> None:
    """A rival's row belongs in the table if it is in each of the `matches`. Any other row stays where it is."""

    def marked(names: list[str]) -> pl.LazyFrame:
        rows = pl.concat(
            draft.scan_parts(names, folder).with_columns(in_table=folder == table) for folder in (table, COPIES[table])
        )
        for flag, frame in (("rival", rivals), *((f"match{number}", frame) for number, frame in enumerate(matches))):
            flagged = frame.lazy().with_columns(pl.lit(True).alias(flag))
            rows = rows.join(flagged, on=frame.columns, how="left", maintain_order="left")
        matched = pl.all_horizontal(pl.col(f"match{number}").is_not_null() for number in range(len(matches)))
        return rows.with_columns(owned=pl.when("rival").then(matched).otherwise("in_table"))

    for name in marked(names).filter(pl.col("owned") != pl.col("in_table")).select("part").unique().collect()["part"]:
        rows = marked([name]).collect()
        draft.rewrite_part(name, {table: rows.filter("owned"), COPIES[table]: rows.remove("owned")})
