"""Gives history that forks and copies share one owner, by a rule that does not depend on what came first."""

import polars as pl

from holdover import schema
from holdover.store.draft import Draft
from holdover.store.parts import COPIES, reading_key, scan_parts

_READING = list(schema.READING)


def settle(draft: Draft, sessions: pl.DataFrame) -> None:
    """Move each row to its table or to the copies. Only the parts that this changes are rewritten."""
    claims = (
        draft.scan("rounds", COPIES["rounds"])
        .select("round_id", "status", "store_id", "span_events", *_READING)
        .join(sessions.lazy().select(*_READING, "events", "part"), on=_READING)
        .sort(
            pl.col("status") != "scored",
            pl.col("span_events") == 0,
            "store_id",
            -pl.col("span_events"),
            -pl.col("events"),
            *_READING,
            "round_id",
        )
        .with_row_index("rank")
        .collect()
    )
    involved = sorted(_involved_parts(draft, claims))
    if not involved:
        return
    owners = claims.unique("round_id", keep="first").select("round_id", *_READING, "rank")
    # Forks that part ways and then both compact cut the same statements. The better claim keeps them.
    statements = (
        scan_parts(draft.root, [draft.state.parts[name] for name in involved], "statements", COPIES["statements"])
        .select("item_id", "round_id", *_READING)
        .join(owners.lazy(), on=["round_id", *_READING])
        .sort("rank")
        .unique("item_id", keep="first")
        .collect()
    )
    owners_of_fates = owners.rename(dict(zip(_READING, reading_key("fates"), strict=True)))
    conditions = {
        "rounds": [owners.select("round_id", *_READING)],
        "details": [owners.select("round_id", *_READING)],
        "statements": [statements.select("item_id", "round_id", *_READING)],
        "fates": [owners_of_fates.drop("rank"), statements.select("item_id", cut_round_id="round_id")],
    }
    for table, keys in conditions.items():
        _move_rows(draft, involved, table, keys)


def _involved_parts(draft: Draft, claims: pl.DataFrame) -> set[str]:
    """The parts that share a round or a statement with any other session, or did."""
    involved = {name for name, part in draft.state.parts.items() if not part.files.keys().isdisjoint(COPIES.values())}
    involved.update(claims.filter(pl.col("round_id").is_duplicated())["part"])
    # Eight bytes a statement are all that this holds of the whole store.
    statements, key = draft.scan("statements", COPIES["statements"]), pl.col("item_id").hash()
    hashes = statements.select(key).collect(engine="streaming").to_series().sort()
    if len(shared := hashes.filter(hashes == hashes.shift())):
        sharing = statements.filter(key.is_in(shared.implode())).select(_READING).unique().collect(engine="streaming")
        involved.update(claims.join(sharing, on=_READING, how="semi")["part"])
    return involved


def _move_rows(draft: Draft, involved: list[str], table: str, keys: list[pl.DataFrame]) -> None:
    """A row belongs in the table if it matches each of the frames of keys."""

    def marked(rows: pl.LazyFrame) -> pl.LazyFrame:
        for number, frame in enumerate(keys):
            flagged = frame.lazy().with_columns(pl.lit(True).alias(f"match{number}"))
            rows = rows.join(flagged, on=frame.columns, how="left", maintain_order="left")
        matches = pl.selectors.starts_with("match")
        return rows.with_columns(owned=pl.all_horizontal(matches.is_not_null())).drop(matches)

    placed = pl.concat(
        draft.scan_part(name, folder).with_columns(part=pl.lit(name), in_table=folder == table)
        for name in involved
        for folder in (table, COPIES[table])
    )
    misplaced = marked(placed).filter(pl.col("owned") != pl.col("in_table")).select("part").unique().collect()
    for name in misplaced["part"]:
        rows = marked(draft.scan_part(name, table, COPIES[table])).collect()
        ours, copies = rows.filter("owned").drop("owned"), rows.filter(~pl.col("owned")).drop("owned")
        draft.rewrite_part(name, {table: ours, COPIES[table]: copies})
