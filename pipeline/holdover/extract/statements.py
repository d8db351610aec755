"""The sentences that have a class, with their ids and their places in the span."""

from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.extract.halves import with_halves
from holdover.extract.links import link_reasons
from holdover.extract.redundancy import redundancy
from holdover.extract.sizes import count_sentences
from holdover.schema.derived import wording
from holdover.settings import Settings
from holdover.slices import copied

# Of a picked sentence: a number that tells it from all others, and puts them in order.
PLACE = pl.col("block").cast(pl.Int64) * (1 << 32) + pl.col("offset")
# All that is kept of a statement once it has been measured.
FOUND = ("block", "offset", "round_row", "item_id", "text", "classes", "redundancy", "explains")


class Said(NamedTuple):
    """What some rounds' spans and summaries say."""

    statements: pl.DataFrame
    passages: pl.DataFrame
    counts: pl.DataFrame


def read_spans(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings) -> Said:
    """Split, classify and link. What it finds of a round depends on that round alone."""
    blocks = events.filter(extract.is_read(settings), pl.col("round_row").is_in(rounds["round_row"].implode()))
    sentences, passages = extract.split_all(blocks, rounds, settings)
    sentences = extract.classify(sentences, blocks, settings)
    statements = pick_sentences(sentences, pl.col("classes").list.len() > 0, events)
    statements, passages = (rows.with_columns(copied(pl.col("text"))) for rows in (statements, passages))
    statements = with_halves(statements.with_columns(link_reasons(statements, events["text"])))
    return Said(statements, passages, count_sentences(rounds, sentences, passages, settings))


def pick_sentences(sentences: pl.DataFrame, chosen: pl.Expr, events: pl.DataFrame) -> pl.DataFrame:
    """The `chosen` ones, with their `redundancy` and `item_id`. `sentence` is the row among them all."""
    found = sentences.with_row_index("sentence").filter(chosen)
    return found.with_columns(redundancy(sentences, found["sentence"]), item_ids(found, events))


def item_ids(sentences: pl.DataFrame, events: pl.DataFrame) -> pl.Expr:
    return pl.format("{}.{}", pl.lit(events["item_id"].gather(sentences["block"])), "offset").alias("item_id")


def place_sentences(sentences: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """Picked sentences of whole sessions, in order, with their events' columns. `statement` is the row number."""
    found = sentences.sort("block", "offset").with_row_index("statement")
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
    return found.with_columns(*of_event, *rounds.select("round_id", "status")[found["round_row"]]).with_columns(
        repeated=~saying.is_first_distinct(),
        position=(pl.col("chars_before") + offset * pl.col("chars_per_byte")) / pl.col("span_chars"),
        shown=(offset >= pl.col("shown_from")) & (offset + pl.col("text").str.len_bytes() <= pl.col("shown_to")),
        address=schema.address(),
    )
