"""The sentences that have a class, with their ids and their places in the span."""

import polars as pl

from holdover import schema
from holdover.extract.redundancy import redundancy
from holdover.schema.derived import wording


def find_statements(sentences: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    return place_sentences(sentences, pl.col("classes").list.len() > 0, events, rounds)


def place_sentences(
    sentences: pl.DataFrame, chosen: pl.Expr, events: pl.DataFrame, rounds: pl.DataFrame
) -> pl.DataFrame:
    """The `chosen` sentences. `statement` is the row number, and `sentence` the row among all the sentences."""
    found = sentences.with_row_index("sentence").filter(chosen).with_row_index("statement")
    size, offset = pl.col("size"), pl.col("offset")
    of_event = events.select(
        *("store_id", "epoch", "session_id", "line", "speaker", "sequence", "digest", "session"),
        *("via", "question", "shown_from", "shown_to", *schema.READING),
        event_id="item_id",
        chars_before=(size.cum_sum() - size).over("round_row"),
        chars_per_byte=size / pl.col("text").str.len_bytes(),
        span_chars=size.sum().over("round_row"),
    )[found["block"]]
    # A first saying in an unknown round must not hide the next. "Yes" to another question is another choice.
    saying = pl.struct("session", "status", "question", wording(pl.col("text")))
    return (
        found.with_columns(*of_event, *rounds.select("round_id", "status")[found["round_row"]])
        .with_columns(
            redundancy(sentences, found["sentence"]),
            repeated=~saying.is_first_distinct(),
            item_id=pl.format("{}.{}", "event_id", offset),
            position=(pl.col("chars_before") + offset * pl.col("chars_per_byte")) / pl.col("span_chars"),
            shown=(offset >= pl.col("shown_from")) & (offset + pl.col("text").str.len_bytes() <= pl.col("shown_to")),
        )
        .with_columns(address=schema.address())
    )
