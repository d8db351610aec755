"""What became of statements in summaries, by both measures."""

import polars as pl

from holdover.schema import MEASURES
from holdover.settings import CONVEYED_FROM, Settings
from holdover.stages import extract
from holdover.stages.conveyed import score_conveyed
from holdover.stages.conveyed_overlap import measure_overlap
from holdover.stages.encoding import encode
from holdover.stages.quoted import best_jaccard
from holdover.text import languages
from holdover.text.tokens import words

# Of a row of fates: by neither measure does the summary hold the statement.
LOST = ~pl.col("quoted") & (pl.col("p_conveyed") < CONVEYED_FROM)


def measure(statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the MEASURES to each pair of a `statement` (a row of `statements`) and a `summary` of the passages."""
    stop_words = languages.stop_words(settings.language) if settings.language else None
    encoded = encode(statements, passages, stop_words)
    overlap, reached = measure_overlap(passages, pairs, encoded)
    # Signatures cost more than the word join, which has just shown that most sentences are far from any other.
    least = settings.threshold if settings.candidates == "lsh" else 0
    near = passages.select("summary").with_row_index("passage", statements.height).filter(reached >= least)
    best = best_jaccard(pairs.filter(overlap["best_overlap"] >= least), near, encoded, settings)
    quoted = pairs.join(best, on=["statement", "summary"], how="left", maintain_order="left")
    quoted = quoted.with_columns(quoted=(pl.col("jaccard") >= settings.threshold).fill_null(False))
    return score_conveyed(statements, passages, quoted, overlap)


def judge(statements: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Score stored statements against any summaries, exactly as against their own.

    `statements` has `text`, `classes`, `speaker` and `summary`, an integer that names a row of `summaries`, which has
    `summary` and `text`. Gives the statements with the MEASURES added.
    """
    numbered = statements.select("text", "classes", "speaker", pl.col("summary").cast(pl.UInt32)).with_row_index(
        "statement"
    )
    if settings.language:
        found = extract.split(numbered.select(block="statement", text="text"), settings)
        listed = found.explode("words").drop_nulls("words").group_by(statement="block").agg("words")
        numbered = numbered.join(listed, on="statement", how="left", maintain_order="left")
        numbered = numbered.with_columns(pl.col("words").fill_null([]))
    else:
        numbered = numbered.with_columns(words=words(pl.col("text")))
    passages = extract.split_summaries(
        summaries.with_columns(pl.col("summary").cast(pl.UInt32)).sort("summary"), settings
    )
    measured = measure(numbered, passages, numbered.select("statement", "summary"), settings)
    return statements.with_columns(measured.select(MEASURES))
