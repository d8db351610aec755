"""The chance floor: what statements score against a summary that was never meant to hold them."""

import polars as pl

from holdover import schema
from holdover.fleet.rates import in_order
from holdover.score import score_against
from holdover.store.tables import Tables

MAX_ROUNDS, MAX_STATEMENTS = 64, 4000
_COLUMNS = {"class": pl.String, "statements": pl.Int64, "quoted": pl.Float64, "conveyed": pl.Float64}


def strangers(store: Tables, rounds: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A sample of the rounds; the same with their summaries; and for each `round_id` an unrelated `round_row`."""
    # Ids are digests, so the smallest are a random sample that no order of rows or version of a library changes.
    sample = rounds.filter(pl.col("status") == "scored").bottom_k(MAX_ROUNDS, by="round_id")
    sample = sample.sort("round_id").with_row_index("round_row")
    events = (
        store.scan_around("events", sample)
        .filter(pl.col("kind").is_in(["text", "summary"]), pl.col("reading_id").is_in(sample["reading_id"].implode()))
        .select(
            *schema.READING,
            "store_id",
            "item_id",
            "epoch",
            "kind",
            "sequence",
            text=pl.when(pl.col("kind") == "summary").then("text"),
        )
        .collect(engine="streaming")
    )
    return sample, schema.with_summaries(sample, events), _unrelated(sample, events)


def chance_floor(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    """`quoted` and `conveyed` for each class, against other sessions' summaries. Empty if there is no other session."""
    sample, summaries, pairs = strangers(store, rounds)
    statements = (
        store.scan_around("statements", sample)
        .filter(pl.col("round_id").is_in(pairs["round_id"].implode()), pl.col("repeated").ne_missing(True))
        .select("round_id", "item_id", "text", "classes", "speaker")
        .bottom_k(MAX_STATEMENTS, by="item_id")
        .collect(engine="streaming")
        .join(pairs, on="round_id")
        .sort("item_id")
    )
    if statements.is_empty():
        return pl.DataFrame(schema=_COLUMNS)
    floor = (
        score_against(statements, summaries, store.settings)
        .explode("classes")
        .group_by(pl.col("classes").alias("class"))
        .agg(statements=pl.len().cast(pl.Int64), quoted=pl.col("quoted").mean(), conveyed=pl.col("p_conveyed").mean())
    )
    return in_order(floor, ["class"])


def _unrelated(sample: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """For each `round_id`, the `round_row` of an unrelated session: of another project if any is, closest in length."""
    holders = events.select("store_id", "item_id").unique()
    # A fork shares events with its parent, and a session with itself.
    related = holders.join(holders, on="item_id").select("store_id", "store_id_right").unique()
    sides = sample.select("round_id", "round_row", "store_id", "project", "summary_chars")
    return (
        sides.join(sides, how="cross")
        .join(related, on=["store_id", "store_id_right"], how="anti")
        .sort(
            pl.col("project").eq_missing(pl.col("project_right")),
            (pl.col("summary_chars") - pl.col("summary_chars_right")).abs(),
            "round_row_right",
        )
        .unique("round_id", keep="first")
        .select("round_id", round_row="round_row_right")
    )
