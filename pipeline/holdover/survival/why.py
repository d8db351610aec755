"""`p_what` and `p_why`: whether a summary holds a choice, and whether it holds the reason for it."""

import polars as pl

from holdover.text.tokens import words

_HALVES = {"what": "decision", "why": "reason"}


def half_sentences(statements: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The `what` and the `why` of each `statement` that has both, as sentences to hold against its own summary."""
    whole = statements.select(*_HALVES, "round_row").with_row_index("statement").drop_nulls("why")
    whole = whole.join(pairs.filter(age=0), on="statement", how="semi", maintain_order="left")
    return pl.concat(
        whole.select("statement", "round_row", half=pl.lit(half), text=half, classes=pl.lit([name]))
        for half, name in _HALVES.items()
    ).with_columns(words=words(pl.col("text")))


def with_what_and_why(fates: pl.DataFrame, statements: pl.DataFrame, halves: pl.DataFrame) -> pl.DataFrame:
    """Add both to the first fates of the reasons that explain something. The `halves` have their `p_conveyed`."""
    first = fates.filter(age=0).select("statement", "round_row", "p_conveyed")
    first = first.hstack(statements.select("item_id", "explains")[first["statement"]])
    choices = first.select("round_row", explains="item_id", p_what="p_conveyed")
    apart = first.filter(pl.col("explains") != pl.col("item_id")).join(choices, on=["round_row", "explains"])
    what, why = (halves.filter(half=half) for half in _HALVES)
    weighed = pl.concat(
        [
            apart.select("statement", "p_what", p_why="p_conveyed"),
            what.select("statement", p_what="p_conveyed", p_why=why["p_conveyed"]),
        ]
    )
    weighed = weighed.with_columns(age=pl.lit(0, fates["age"].dtype))
    return fates.join(weighed, on=["statement", "age"], how="left", maintain_order="left")
