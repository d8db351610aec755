"""Which summaries each statement is held against."""

from functools import cached_property

import polars as pl

from holdover.schema.derived import wording
from holdover.settings import INJECTION_TAG, MAX_AGE
from holdover.text.prose import split_prose

# A long quotation is cut short, but keeps more than this of its words.
_OPENING_CHARS = 200


class Pairing:
    """For any statements of these sessions."""

    def __init__(self, rounds: pl.DataFrame, events: pl.DataFrame) -> None:
        self._rounds = rounds
        injected = events.select("session", "epoch", "text", "kind").filter(kind="injected").drop("kind")
        self._ours = injected.filter(pl.col("text").str.contains(f"<{INJECTION_TAG}", literal=True))

    def pairs(self, statements: pl.DataFrame, against: pl.DataFrame) -> pl.DataFrame:
        """Each `statement` (its row) of a scored round with that `round_row`, at `age` 0, and with the next few.

        Only the rounds that it is to be held `against` are given.
        """
        scored = self._rounds.lazy().filter(pl.col("summary").is_not_null())
        followed = (
            scored.select("session", "round", cut_by="round_row", age=pl.int_ranges(0, MAX_AGE + 1))
            .explode("age")
            .with_columns(round_row=(pl.col("cut_by") + pl.col("age")).cast(pl.UInt32))
            .filter(pl.col("round_row").is_in(against["round_row"].implode()))
            .join(scored, on=["session", "round_row"], how="semi")
        )
        numbered = statements.select("item_id", "text", cut_by="round_row").with_row_index("statement")
        # A summary that repeats what the hook handed back shows the hook's work, not the summariser's.
        helped_from = pl.col("handed_back").fill_null(pl.col("round") + MAX_AGE)
        return (
            numbered.lazy()
            .select("statement", "cut_by")
            .join(self._handed_back(numbered), on="statement", how="left")
            .join(followed, on="cut_by")
            .filter((pl.col("age") == 0) | (pl.col("round") + pl.col("age") <= helped_from))
            .select("statement", "round_row", "age")
            .sort("statement", "age")
            .collect()
        )

    def _handed_back(self, statements: pl.DataFrame) -> pl.LazyFrame:
        """The first epoch in which each `statement` was handed back, as its address or its words show."""
        theirs = statements.with_columns(self._rounds["session"].gather(statements["cut_by"]))
        theirs = theirs.filter(pl.col("session").is_in(self._ours["session"].implode()))
        if theirs.is_empty():
            return theirs.lazy().select("statement", handed_back=pl.lit(None, self._ours["epoch"].dtype))
        addressed, quoted = self._given
        by_words = theirs.with_columns(_opening(pl.col("text"))).join(quoted, on=["session", "opening"])
        found = (theirs.join(addressed, on=["session", "item_id"]), by_words)
        both = pl.concat(frame.select("statement", "epoch") for frame in found)
        return both.lazy().group_by("statement").agg(handed_back=pl.col("epoch").min())

    @cached_property
    def _given(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Each `item_id` and each `opening` that the hook gave, with the first `epoch` in which it did."""
        text, ours = pl.col("text"), self._ours
        addressed = ours.with_columns(item_id=text.str.extract_all(r"[0-9a-f]{16}\.\d+")).explode("item_id")
        quotations = ours.with_columns(text.str.extract_all("“[^”]*”")).explode("text").drop_nulls("text")
        quotations = _first(quotations, "text").with_columns(text.str.strip_chars("“”")).with_row_index("block")
        # A short message is quoted whole.
        sentences = split_prose(quotations).select("block", "text").join(quotations.drop("text"), on="block")
        quoted = pl.concat([quotations, sentences], how="diagonal").with_columns(_opening(text))
        return _first(addressed, "item_id"), _first(quoted, "opening")


def _first(given: pl.DataFrame, column: str) -> pl.DataFrame:
    return given.group_by("session", column).agg(pl.min("epoch"))


def _opening(text: pl.Expr) -> pl.Expr:
    return wording(text).str.head(_OPENING_CHARS).alias("opening")
