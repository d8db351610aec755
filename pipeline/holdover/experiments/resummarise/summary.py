"""A summary on its way to the store, with what only its input can show: how much of it is invented."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from holdover.experiments.resummarise.spans import Span
from holdover.llm import Failure, Reply
from holdover.text.literals import find_checkable


class Summary(NamedTuple):
    round_id: str
    store_id: str
    text: str | None
    # Why there is no text.
    detail: str | None
    input_tokens: int | None
    tool_output: bool | None
    invented: int | None
    original_invented: int | None
    fatal: bool


def summaries_of(replies: Sequence[tuple[Span, Reply | Failure]]) -> list[Summary]:
    outcomes = [_text_or_cause(reply) for _, reply in replies]
    inputs = [f"{span.text}\n{span.context}" for span, _ in replies]
    ours, theirs = count_invented(inputs, [text for text, _ in outcomes], [span.original for span, _ in replies])
    return [
        Summary(span.round_id, span.store_id, *outcome, span.tokens, span.tool_output, own, original, _is_fatal(reply))
        for (span, reply), outcome, own, original in zip(replies, outcomes, ours, theirs, strict=True)
    ]


def _text_or_cause(reply: Reply | Failure) -> tuple[str | None, str | None]:
    if isinstance(reply, Failure):
        return None, reply.cause.encode(errors="replace").decode()
    return (reply.text, None) if reply.text.strip() else (None, "the summary is empty")


def _is_fatal(reply: Reply | Failure) -> bool:
    return isinstance(reply, Failure) and reply.fatal


def count_invented(inputs: list[str], *summarisers: list[str | None]) -> list[list[int | None]]:
    """For each summariser's summary of each input, its distinct numbers, paths, URLs and ids that the input lacks."""
    given = pl.DataFrame({"text": inputs}, {"text": pl.String}).select(pl.col("text").str.to_lowercase())
    # A number must stand whole, since a long input has nearly every short one inside some other.
    runs = pl.col("text").str.extract_all(r"[0-9]+(?:[.,][0-9]+)*").list.unique()
    numbers = given.select(key=runs).with_row_index("row").explode("key").drop_nulls()
    parts = numbers.with_columns(pl.col("key").str.extract_all(r"[0-9]+(?:\.[0-9]+)?")).explode("key")
    numbers = pl.concat([numbers.with_columns(pl.col("key").str.replace_all(",", "", literal=True)), parts])
    counts = []
    for texts in summarisers:
        summaries = pl.Series(texts, dtype=pl.String)
        named = _checkable(summaries)
        is_number = pl.col("shape") == "number"
        others = named.filter(~is_number).group_by("row").agg("key")
        # One pass over an input finds all of its summary's keys.
        found = pl.lit(given["text"].gather(others["row"])).str.extract_many(pl.col("key"), overlapping=True)
        absent = others.select("row", key=pl.col("key").list.set_difference(found)).explode("key").drop_nulls()
        rows = pl.concat([named.filter(is_number).join(numbers, on=["row", "key"], how="anti")["row"], absent["row"]])
        each = dict(rows.value_counts().rows())
        counts.append([None if text is None else each.get(row, 0) for row, text in enumerate(texts)])
    return counts


def _checkable(summaries: pl.Series) -> pl.DataFrame:
    """Each `row`'s distinct `key`s with their `shape`. The digits inside an id are not numbers of their own."""
    found = find_checkable(summaries.fill_null("")).with_columns(pl.col("row").cast(pl.UInt32)).unique()
    ids = found.filter(shape="id").group_by("row").agg(ids=pl.col("text").str.join(" "))
    in_an_id = (pl.col("shape") == "number") & pl.col("ids").str.contains(pl.col("text"), literal=True)
    return found.join(ids, on="row", how="left").remove(in_an_id).select("row", "shape", "key").unique()
