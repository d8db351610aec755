"""Tells a rewording of a passage from an invention that borrows its words.

Some differences rule a claim out. A logistic model weighs the words that are new, and how the others are arranged.
"""

import json
from collections.abc import Mapping
from math import inf

import polars as pl

from holdover.session.stems import FRAMING_WORDS
from holdover.session.verify.arrangement import arrangement
from holdover.session.verify.differences import differs_in_fact
from holdover.survival.conveyed import linear
from holdover.text.lemmas import describe_words, english_words, synonym_stems
from holdover.text.tokens import words
from holdover.weights import FOLDER

_CLAUSE_END = r"(?i)[;:—]\s|\b(?:because|since|so|but|due to|in order to|to avoid|before|after|unless|until)\b"
MIN_CLAUSE_COVERAGE = 0.5
# A claim that repeats this share of its word pairs is a copy, and a new word in a copy is a new fact.
COPIED_FROM = 0.6

MODEL_PATH = FOLDER / "rewording.json"
FEATURES = {
    "weakest_clause": pl.col("weakest_clause"),
    "unexplained": pl.col("unexplained"),
    # New words that stand together bring a new thing.
    "longest_gap": pl.col("longest_gap"),
    "altered_copy": pl.col("copied") * (pl.col("longest_gap") > 0),
    # A long passage holds more words by chance.
    "left_over": pl.col("left_over").sqrt(),
    "second_sentence": pl.col("last") - pl.col("first"),
    "shared": pl.col("shared").sqrt(),
    "flipped": pl.col("flipped"),
    "undone": pl.col("undone"),
    "regrouped": pl.col("regrouped"),
    # Whoever rewords a sentence finds new words. The old ones in new groups say something else.
    "reshuffled": pl.col("regrouped") / (1 + pl.col("new")),
}


def is_rewording(passages: pl.DataFrame) -> pl.Series:
    """Whether what each claim `said` is in the `text` of the sentences from `first` to `last`."""
    weights = json.loads(MODEL_PATH.read_text(encoding="utf-8"))
    return compare(passages).select(log_odds(weights) > 0).to_series()


def log_odds(weights: Mapping[str, float]) -> pl.Expr:
    """The logistic model of the FEATURES, less its threshold, overruled where there is a plain doubt."""
    return pl.when("doubtful").then(-inf).otherwise(linear(weights, FEATURES))


def compare(passages: pl.DataFrame) -> pl.DataFrame:
    """What the FEATURES read, and whether the claim is `doubtful` whatever they say."""
    pairs = passages.select("said", "text", "first", "last", ours=words(pl.col("said")), theirs=words(pl.col("text")))
    pairs = pairs.with_row_index("pair").join(
        arrangement(pairs["said"], pairs["text"]), on="pair", maintain_order="left"
    )
    ours, theirs = (_word_pairs(pl.col(side)) for side in ("ours", "theirs"))
    pairs = pairs.join(_new_words(pairs), on="pair", how="left", maintain_order="left").with_columns(
        copied=ours.list.set_intersection(theirs).list.len() / ours.list.len()
    )
    altered = FEATURES["altered_copy"] >= COPIED_FROM
    # A true choice with an invented reason.
    unproved = pl.col("weakest_clause") <= MIN_CLAUSE_COVERAGE
    return pairs.with_columns(doubtful=altered | unproved | pl.col("foreign") | differs_in_fact(pairs))


def _new_words(pairs: pl.DataFrame) -> pl.DataFrame:
    """For each `pair`, what the passage lacks of the claim. A new word is `explained` if it replaces one of its kin."""
    clauses = pairs.select("pair", word=pl.col("said").str.replace_all(_CLAUSE_END, "\n").str.split("\n"))
    ours = clauses.explode("word").with_row_index("clause").with_columns(words(pl.col("word"))).explode("word")
    theirs = pairs.select("pair", word="theirs").explode("word")
    ours, theirs = (side.hstack(describe_words(side["word"]).drop("word")) for side in (ours.drop_nulls(), theirs))
    content = ~pl.col("stop") & ~pl.col("word").is_in(FRAMING_WORDS)
    key = ["pair", "stem"]
    unused = theirs.join(ours, on=key, how="anti").unique(key)
    kin = unused.join(synonym_stems(), on="stem").select("pair", stem="kin")

    def among(rows: pl.DataFrame) -> pl.Expr:
        return pl.struct(key).is_in(rows.select(pl.struct(key)).to_series().implode())

    found, explained = pl.col("found"), pl.col("explained")
    # One word is a label at the start ("Fix:"), and a fact later on ("because it is cheaper").
    label = (pl.len().over("clause") == 1) & pl.col("pair").is_first_distinct()
    held = pl.when(~label).then(explained.mean().over("clause"))
    return (
        ours.filter(content)
        .with_columns(found=among(theirs))
        .with_columns(explained=found | among(kin))
        .with_columns(held=held, gap=(~found).sum().over("pair", found.rle_id()))
        .group_by("pair")
        .agg(
            weakest_clause=pl.min("held").fill_null(explained.mean()),
            unexplained=1 - explained.mean(),
            longest_gap=pl.max("gap"),
            new=(~found).sum(),
            foreign=(~explained & ~pl.col("word").is_in(english_words().implode())).any(),
        )
        .join(unused.filter(content).group_by("pair").len("left_over"), on="pair", how="left")
        .with_columns(pl.col("left_over").fill_null(0))
    )


def _word_pairs(listed: pl.Expr) -> pl.Expr:
    return listed.list.eval((pl.element() + " " + pl.element().shift(-1)).drop_nulls()).list.unique()
