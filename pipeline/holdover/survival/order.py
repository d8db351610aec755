"""Whether the words that a statement shares with a passage stand there as they do in the statement.

Word overlap cannot tell a sentence from the same words shuffled. Here each two shared words that are near each other
vote: for the passage if it has them as near and in that order, against it if as near and the other way round. The votes
of a shuffle cancel. A paraphrase that moves whole phrases about keeps the votes within each.
"""

from collections.abc import Collection

import polars as pl

from holdover.text.lemmas import describe_words
from holdover.text.tokens import STOP_WORDS

# The weight of a vote by how far apart its words are. Neighbours have none, or shuffled pairs would pass for sentences.
_VOTES = {2: 0.5, 3: 1.0, 4: 1.0}
# A passage may have this many more words between the two.
_SLACK = 1
# Full credit takes a lead of this share of the votes.
_FULL_LEAD = 0.45
# A passage with fewer words than this, and than this share of the statement's, is a scrap.
_SCRAP_WORDS, _SCRAP_SHARE = 8, 0.6
# From this length, a passage with no small word, for a statement that has some, is a list of keywords.
_LIST_FROM = 5
# A passage with this share of a statement's words is close enough to be tried alone.
_CLOSE_FROM = 0.6
# What the looser passages of real summaries reach on average.
_USUAL_AGREEMENT = 0.3


def in_order(measured: pl.DataFrame, passages: pl.Series, stop_words: Collection[str] | None = None) -> pl.Series:
    """Each statement's `p_conveyed`, as far as the order of words bears it out. Only sums of these mean anything.

    `measured` has `words`, `p_conveyed`, the `round_row` of its summary, and its `closest` row of `passages` (words).
    """
    closest = measured["closest"].cast(pl.UInt32)
    ours, theirs = _shape(measured["words"]), _shape(passages)[closest].rename(lambda name: f"their_{name}")
    size, their_size = pl.col("size"), pl.col("their_size")
    is_scrap = their_size < pl.min_horizontal(_SCRAP_WORDS, _SCRAP_SHARE * size)
    is_list = (their_size >= _LIST_FROM) & pl.col("small") & ~pl.col("their_small")
    # A statement that is too short to vote is taken at its word.
    lead = pl.when(size <= min(_VOTES)).then(pl.col("held")).otherwise(pl.col("lead") / _FULL_LEAD)
    found = ours.hstack(theirs).hstack(_votes(measured["words"], passages, closest, stop_words))
    found = found.select("held", agreement=pl.when(~is_scrap, ~is_list).then(lead.clip(-1, 1))).fill_null(0)

    p, agreement, loose = pl.col("p_conveyed"), pl.col("agreement"), pl.col("held") < _CLOSE_FROM
    # A loose paraphrase shares too few words to be tried alone, so those of one summary stand or fall together.
    together = ((p * agreement * loose).sum() / (p * loose).sum() / _USUAL_AGREEMENT).over("round_row")
    credit = pl.when(loose).then(together.fill_nan(0).clip(-1, 1)).otherwise(agreement)
    return measured.select("p_conveyed", "round_row").hstack(found).select(in_order=p * credit).to_series()


def _shape(sentences: pl.Series) -> pl.DataFrame:
    small = sentences.list.eval(pl.element().is_in(STOP_WORDS)).list.any()
    return pl.DataFrame({"size": sentences.list.len(), "small": small})


def _votes(
    statements: pl.Series, passages: pl.Series, closest: pl.Series, stop_words: Collection[str] | None
) -> pl.DataFrame:
    """Each statement's `lead`, as a share of its votes, and the share of its stems that its passage `held`."""
    listed = [
        side.to_frame("word").with_row_index("row").explode("word").drop_nulls() for side in (statements, passages)
    ]
    stems = describe_words(pl.concat(side["word"] for side in listed).unique(), stop_words)
    stems = stems.select("word", pl.col("stem").rank("dense"))
    ours, theirs = (side.join(stems, on="word", maintain_order="left").lazy().drop("word") for side in listed)
    present = theirs.unique().rename({"row": "closest"}).with_columns(shared=True)
    ours = ours.with_columns(closest=pl.lit(closest).gather(pl.col("row")))
    ours = ours.join(present, on=["closest", "stem"], how="left", maintain_order="left").collect().lazy()
    held = ours.unique(["row", "stem"]).group_by("row").agg(held=pl.col("shared").sum() / pl.len())

    near = _pairs(theirs, range(1, max(_VOTES) + _SLACK + 1)).group_by("row", "stem", "next")
    gaps = near.agg(pl.col("apart").min()).collect().lazy()
    key, reach = ["closest", "stem", "next"], pl.col("apart") + _SLACK
    vote = (pl.col("forward") <= reach).fill_null(False).cast(pl.Int8) - (pl.col("back") <= reach).fill_null(False)
    weight = pl.col("apart").replace_strict(_VOTES, return_dtype=pl.Float64)
    leads = (
        _pairs(ours.with_columns(pl.when("shared").then("stem")), _VOTES)
        .join(gaps.select("stem", "next", closest="row", forward="apart"), on=key, how="left")
        .join(gaps.select(stem="next", next="stem", closest="row", back="apart"), on=key, how="left")
        .select("row", weight=weight, vote=weight * vote)
        .group_by("row")
        .agg(lead=pl.col("vote").sum() / pl.col("weight").sum().clip(1))
    )
    rows = closest.to_frame().lazy().with_row_index("row")
    found = rows.join(held.join(leads, on="row", how="left"), on="row", how="left", maintain_order="left")
    return found.select("held", "lead").collect()


def _pairs(placed: pl.LazyFrame, distances: Collection[int]) -> pl.LazyFrame:
    """Each `stem` with the `next` that is so far `apart` from it in the same row."""
    return pl.concat(
        placed.with_columns(next=pl.col("stem").shift(-apart), apart=apart)
        .filter(pl.col("row").shift(-apart) == pl.col("row"))
        .drop_nulls(["stem", "next"])
        for apart in distances
    )


def unwrapped(text: pl.Expr) -> pl.Expr:
    """With lines that were broken to fit a width joined again, as sentences are otherwise taken to end there."""
    # A long line with no closing mark, then one that opens no item, heading or row of a table.
    return (
        text.str.replace_all(r"(?m)^([^\n#|][^\n]{48,118}[^\n.!?:|\s])[ \t]*\r?$", "$1\0")
        .str.replace_all(r"\x00\n[ \t]*([\p{L}`(\"'\[]|\*\*|\d+[^\d.)])", " $1")
        .str.replace_all("\0", "", literal=True)
    )
