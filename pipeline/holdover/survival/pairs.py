"""Which summaries each statement is held against."""

import polars as pl

from holdover.schema.derived import wording
from holdover.settings import INJECTION_TAG, MAX_AGE
from holdover.text.prose import split_prose

# A long quotation is cut short, but keeps more than this of its words.
_OPENING_CHARS = 200


def pair_with_summaries(statements: pl.DataFrame, rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Each `statement` of a scored round with that `round_row`, at `age` 0, and with the session's next few."""
    scored = rounds.lazy().filter(pl.col("summary").is_not_null())
    followed = (
        scored.select("session", "round", cut_by="round_row", age=pl.int_ranges(0, MAX_AGE + 1))
        .explode("age")
        .with_columns(round_row=(pl.col("cut_by") + pl.col("age")).cast(pl.UInt32))
        .join(scored, on=["session", "round_row"], how="semi")
    )
    # A summary that repeats what the hook handed back shows the hook's work, not the summariser's.
    helped_from = pl.col("handed_back").fill_null(pl.col("round") + MAX_AGE)
    return (
        statements.lazy()
        .select("statement", cut_by="round_row")
        .join(followed, on="cut_by")
        .join(_handed_back(statements, events), on="statement", how="left")
        .filter((pl.col("age") == 0) | (pl.col("round") + pl.col("age") <= helped_from))
        .select("statement", "round_row", "age")
        .sort("statement", "age")
        .collect()
    )


def _handed_back(statements: pl.DataFrame, events: pl.DataFrame) -> pl.LazyFrame:
    """The first epoch in which each `statement` was handed back, as its address or its words show."""
    text = pl.col("text")
    ours = events.filter(pl.col("kind") == "injected").select("session", "epoch", "text")
    ours = ours.filter(text.str.contains(f"<{INJECTION_TAG}", literal=True))
    theirs = statements.select("statement", "session", "item_id", "text").join(ours, on="session", how="semi")
    if theirs.is_empty():
        return theirs.lazy().select("statement", handed_back=pl.lit(None, ours["epoch"].dtype))
    addressed = ours.with_columns(item_id=text.str.extract_all(r"[0-9a-f]{16}\.\d+")).drop("text").explode("item_id")
    quotations = ours.with_columns(text.str.extract_all("“[^”]*”")).explode("text").drop_nulls("text")
    quotations = quotations.with_columns(text.str.strip_chars("“”")).with_row_index("block")
    # A short message is quoted whole.
    sentences = split_prose(quotations).select("block", "text").join(quotations.drop("text"), on="block")
    quoted = pl.concat([quotations, sentences], how="diagonal").select("session", "epoch", _opening(text))
    by_words = theirs.with_columns(_opening(text)).join(quoted, on=["session", "opening"])
    found = (theirs.join(addressed, on=["session", "item_id"]), by_words)
    both = pl.concat(frame.select("statement", "epoch") for frame in found)
    return both.lazy().group_by("statement").agg(handed_back=pl.col("epoch").min())


def _opening(text: pl.Expr) -> pl.Expr:
    return wording(text).str.head(_OPENING_CHARS).alias("opening")
