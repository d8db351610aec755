"""Whether the words that a statement shares with a passage stand in the statement's order.

Word overlap cannot tell a sentence from the same words shuffled. Here each two shared words vote: for the passage if
they are in order, against it if not. The votes of any shuffle cancel, so that it earns nothing on average.
"""

from collections.abc import Collection

import polars as pl

from holdover.text.lemmas import describe_words
from holdover.text.tokens import STOP_WORDS

# Words that are closer than this do not vote, or shuffled phrases would pass for sentences.
_APART = 5
# A paraphrase shares few words. Full credit takes a lead of this share of all possible votes, or of this many.
_ENOUGH_SHARE, _ENOUGH_VOTES = 0.1, 8
# The work is the square of the words that vote.
_MOST_WORDS = 40
# From this length, a passage with none of the small words that its statement has is a list of keywords.
_LIST_FROM = 5
# A passage with this share of a statement's words is close enough to be tried alone.
_CLOSE_FROM = 0.6
# What the looser passages of real summaries reach on average.
_USUAL_AGREEMENT = 0.2


def in_order(measured: pl.DataFrame, passages: pl.Series, stop_words: Collection[str] | None = None) -> pl.Series:
    """Each statement's `p_conveyed`, as far as the order of words bears it out. Only sums of these mean anything.

    `measured` has `words`, `p_conveyed`, the `round_row` of its summary, and its `closest` row of `passages` (words).
    """
    found = _agreement(measured["words"], passages, measured["closest"], stop_words)
    p, agreement, loose = pl.col("p_conveyed"), pl.col("agreement"), pl.col("held") < _CLOSE_FROM
    # A paraphrase shares too few words to be tried alone, so a summary's paraphrases stand or fall together.
    together = ((p * agreement * loose).sum() / (p * loose).sum() / _USUAL_AGREEMENT).over("round_row")
    credit = pl.when(loose).then(together.fill_nan(0).clip(-1, 1)).otherwise(agreement)
    return measured.select("p_conveyed", "round_row").hstack(found).select(in_order=p * credit).to_series()


def _agreement(
    statements: pl.Series, passages: pl.Series, closest: pl.Series, stop_words: Collection[str] | None
) -> pl.DataFrame:
    """Each statement's `agreement` with its passage, from -1 to 1, and the share of its words that this `held`."""
    ours, theirs = _placed(statements), _placed(passages)
    described = describe_words(pl.concat([ours["word"], theirs["word"]]).unique(), stop_words)
    stems = described.lazy().select("word", stem=pl.col("stem").hash())
    small = pl.element().is_in(STOP_WORDS)
    sized = pl.DataFrame({"words": statements, "closest": closest.cast(pl.UInt32)}).with_row_index("row")
    is_list = (passages.list.len() >= _LIST_FROM) & ~passages.list.eval(small).list.any()
    sized = sized.select(
        "row",
        "closest",
        size=pl.col("words").list.len().cast(pl.Int32),
        keywords=pl.lit(is_list.gather(sized["closest"])) & pl.col("words").list.eval(small).list.any(),
    ).with_columns(apart=(2 * pl.col("size") // 3).clip(1, _APART))

    def once(placed: pl.DataFrame) -> pl.LazyFrame:
        # A repeated word has a place in the middle of its uses, so that a shuffle favours neither order.
        return placed.lazy().join(stems, on="word").group_by("row", "stem").agg(pl.col("at").mean())

    shared = (
        once(ours)
        .with_columns(stems=pl.len().over("row"))
        .join(sized.lazy().select("row", "closest", "apart"), on="row")
        .join(once(theirs).rename({"row": "closest", "at": "to"}), on=["closest", "stem"])
        .collect()
    )
    held = shared.group_by("row").agg(held=pl.len() / pl.col("stems").first())
    voters = (
        shared.lazy().filter(pl.col("at").rank("min").over("row") <= _MOST_WORDS).select("row", "at", "to", "apart")
    )
    votes = (
        voters.join(voters.drop("apart"), on="row")
        .filter(pl.col("at_right") - pl.col("at") >= pl.col("apart"))
        .group_by("row")
        .agg(lead=(pl.col("to_right") - pl.col("to")).sign().sum())
        .collect()
    )
    beyond = pl.col("size") - pl.col("apart")
    enough = (_ENOUGH_SHARE * beyond * (beyond + 1) / 2).clip(1, _ENOUGH_VOTES)
    voted = pl.when(pl.col("size") == 1).then(1.0).otherwise((pl.col("lead") / enough).clip(-1, 1))
    joined = sized.join(held.join(votes, on="row", how="left"), on="row", how="left", maintain_order="left")
    return joined.select("held", agreement=pl.when(~pl.col("keywords")).then(voted)).fill_null(0)


def _placed(sentences: pl.Series) -> pl.DataFrame:
    listed = sentences.to_frame("word").with_row_index("row")
    return listed.with_columns(at=pl.int_ranges(pl.col("word").list.len())).explode("word", "at").drop_nulls()


def unwrapped(text: pl.Expr) -> pl.Expr:
    """With lines that were broken to fit a width joined again, as sentences are otherwise taken to end there."""
    # A long line with no closing mark, then one that opens no item, heading or row of a table.
    return (
        text.str.replace_all(r"(?m)^([^\n#|][^\n]{48,118}[^\n.!?:|\s])[ \t]*\r?$", "$1\0")
        .str.replace_all(r"\x00\n[ \t]*([\p{L}`(\"'\[]|\*\*|\d+[^\d.)])", " $1")
        .str.replace_all("\0", "", literal=True)
    )
