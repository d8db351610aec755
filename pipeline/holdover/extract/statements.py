"""The sentences that have a class, with their ids and their places in the span."""

import polars as pl

from holdover import schema
from holdover.extract.redundancy import redundancy


def find_statements(sentences: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """`statement` is the row number, and `sentence` the row among all the sentences."""
    found = sentences.with_row_index("sentence").filter(pl.col("classes").list.len() > 0).with_row_index("statement")
    size, offset = pl.col("size"), pl.col("offset")
    of_event = events.select(
        *("store_id", "epoch", "session_id", "line", "speaker", "sequence", "digest", "session"),
        *("via", "question", "shown_from", "shown_to", *schema.READING),
        event_id="item_id",
        chars_before=(size.cum_sum() - size).over("round_row"),
        chars_per_byte=size / pl.col("text").str.len_bytes(),
        span_chars=size.sum().over("round_row"),
    )[found["block"]]
    return (
        found.with_columns(*of_event, round_id=rounds["round_id"].gather(found["round_row"]))
        .with_columns(
            redundancy(sentences, found["sentence"]),
            item_id=pl.format("{}.{}", "event_id", offset),
            position=(pl.col("chars_before") + offset * pl.col("chars_per_byte")) / pl.col("span_chars"),
            shown=(offset >= pl.col("shown_from")) & (offset + pl.col("text").str.len_bytes() <= pl.col("shown_to")),
        )
        .with_columns(address=schema.address())
    )
