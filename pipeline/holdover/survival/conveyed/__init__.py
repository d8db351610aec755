"""`p_conveyed`: the probability that a summary says a statement in any words. docs/accuracy.md gives the method."""

import json
from collections.abc import Mapping

import polars as pl

from holdover.survival.conveyed.overlap import measure_overlap
from holdover.survival.encoding import Encoded
from holdover.text.negation import contradicts
from holdover.weights import FOLDER

MODEL_PATH = FOLDER / "conveyed.json"
_MODEL = json.loads(MODEL_PATH.read_text(encoding="utf-8"))
# Raise this when a change to the code alters scores. New weights bring their own version.
_REVISION = 3
MODEL_VERSION = f"{_REVISION}-{_MODEL['version']}"
P_COPIED = 0.99
P_CONTRADICTED = 0.05

FEATURES = {
    # Five rare words in a row are good evidence however long the statement is, so this grows with its length.
    "near": pl.col("near") * pl.col("terms").sqrt(),
    "around": pl.col("around") * pl.col("terms").sqrt(),
    # A longer statement also has more to lose.
    "length": pl.col("terms").sqrt(),
    "sentence": pl.col("first"),
    "next_sentences": pl.col("second") + pl.col("third"),
    # A summary often has the words of "A instead of B" and keeps only the winner.
    "rejected": pl.col("classes").list.contains("rejected").cast(pl.Float64),
}


def score_conveyed(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, encoded: Encoded
) -> pl.DataFrame:
    """`p_conveyed`, `best_overlap` and the closest `passage` for each pair of a `statement` and a `round_row`.

    `statements` has `text`, `words` and `classes`, and `statement` is its row. `passages` has the `text` and `words` of
    each `round_row`'s summary, in order. A pair's scores depend on that statement and that summary alone.
    """
    evidence = gather_evidence(statements, passages, pairs, encoded)
    return evidence.select(probability(_MODEL["weights"]).alias("p_conveyed"), "best_overlap", "passage")


def gather_evidence(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, encoded: Encoded
) -> pl.DataFrame:
    """All that `probability` reads, with a row for each pair."""
    overlap = measure_overlap(passages, pairs, encoded)
    copy = _copies(statements, passages, pairs.with_row_index().filter(overlap["best_overlap"] == 1))
    closest = overlap["closest"].clone().scatter(copy["index"], copy["passage"])
    evidence = overlap.hstack(statements.select("text", "classes")[pairs["statement"]]).with_columns(
        passage=passages["text"].gather(closest),
        copied=pl.int_range(pl.len(), dtype=pl.UInt32).is_in(copy["index"].implode()),
    )
    # Between sentences that are less alike, a lone "not" nearly always belongs to some other point.
    # A question denies nothing.
    least_overlap = pl.when(pl.col("first") >= 0.6).then(0.3).otherwise(0.4)
    alike = (pl.col("nested") >= 0.7) | (pl.col("best_overlap") >= least_overlap)
    suspects = evidence.with_row_index().filter(alike, ~pl.col("copied"), ~pl.col("passage").str.contains(r"\?\W*$"))
    opposed = suspects["index"].filter(contradicts(suspects["text"], suspects["passage"]))
    return evidence.with_columns(contradicted=pl.int_range(pl.len(), dtype=pl.UInt32).is_in(opposed.implode()))


def _copies(statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame) -> pl.DataFrame:
    """The `index` of each pair whose summary has the statement's words in order, and the `passage` that does."""
    ours = pairs.select("index", "round_row", words=statements["words"].gather(pairs["statement"]))
    size = pl.col("words").list.len()
    theirs = (
        passages.select("round_row", "words").with_row_index("passage").join(ours, on=["round_row", size], how="semi")
    )
    spaced = pl.col("words").list.join(" ")
    found = ours.with_columns(spaced).join(theirs.with_columns(spaced), on=["round_row", "words"])
    return found.group_by("index").agg(pl.col("passage").min())


def linear(weights: Mapping[str, float], features: Mapping[str, pl.Expr]) -> pl.Expr:
    """The log odds that a logistic model gives."""
    return sum((weights[name] * feature for name, feature in features.items()), pl.lit(weights["intercept"]))


def probability(weights: Mapping[str, float]) -> pl.Expr:
    """A logistic model of the FEATURES, overruled where the answer is plain."""
    modelled = 1 / (1 + (-linear(weights, FEATURES)).exp())
    return (
        pl.when(pl.col("anywhere") == 0)
        .then(0.0)
        .when("copied")
        .then(modelled.clip(lower_bound=P_COPIED))
        .when("contradicted")
        .then(modelled.clip(upper_bound=P_CONTRADICTED))
        .otherwise(modelled)
    )
