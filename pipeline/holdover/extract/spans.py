"""Integer keys for sessions, events and rounds, which the other stages join and gather by."""

import polars as pl

from holdover import schema
from holdover.schema.details import ROUND_COLUMNS
from holdover.slices import by_size

# What scoring adds to a round. A rescore starts from rounds that have these already.
_SCORED = ("^(span|prose|unjudged|summary)_.*$", "assisted", *(name for name, *_ in ROUND_COLUMNS))
# Reading takes some thirty times the memory of its prose, so a long session's rounds go through this much at a time.
SLICE_CHARS = 8 << 20


def number_spans(events: pl.DataFrame, rounds: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Number the sessions that have rounds (`session`), their events (`block`) and their rounds (`round_row`).

    The last two are row numbers. An event's `round_row` is that of the round that cut it, and its `first_round_row`
    that of its session's first round. Each round also gets its `summary`.
    """
    opens = pl.col("sequence") == 1
    sessions = events.filter(opens).select(*schema.READING).with_row_index("session")
    rounds = rounds.select(pl.exclude(_SCORED)).join(sessions, on=schema.READING).sort("session", "round")
    rounds = schema.with_summaries(rounds, events).with_row_index("round_row")
    firsts = rounds.group_by("session").agg(pl.col("round_row").min())
    first_rows = sessions.join(firsts, on="session", how="left", maintain_order="left")["round_row"]
    goes_on = ~opens.shift(-1, fill_value=True)
    return (
        events.with_columns(session=opens.cum_sum() - 1)
        .with_columns(first_round_row=pl.lit(first_rows).gather(pl.col("session")))
        .filter(pl.col("first_round_row").is_not_null())
        .with_row_index("block")
        .with_columns(
            round_row=(pl.col("first_round_row") + pl.col("cut_round") - 1).cast(pl.UInt32),
            next_kind=pl.when(goes_on).then(pl.col("kind").shift(-1)),
        )
    ), rounds


def in_slices(rounds: pl.DataFrame, events: pl.DataFrame) -> list[pl.DataFrame]:
    """These rounds, in order, some at a time."""
    prose = events.lazy().filter(kind="text").group_by("round_row").agg(pl.sum("size")).collect()
    spans = rounds.join(prose, on="round_row", how="left", maintain_order="left")
    chars = spans["size"].fill_null(0) + rounds["summary"].str.len_bytes().fill_null(0)
    return by_size(rounds, chars, SLICE_CHARS)
