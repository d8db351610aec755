"""What became of statements in summaries, by both measures."""

import polars as pl

from holdover.schema import MEASURES
from holdover.settings import CONVEYED_FROM, Settings
from holdover.stages import extract
from holdover.stages.conveyed import score_conveyed
from holdover.stages.quoted import score_quoted
from holdover.text import languages
from holdover.text.tokens import words

# Of a row of fates: by neither measure does the summary hold the statement.
LOST = ~pl.col("quoted") & (pl.col("p_conveyed") < CONVEYED_FROM)


def measure(statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the MEASURES to each pair of a `statement` (a row of `statements`) and a `summary` of the passages."""
    stop_words = languages.stop_words(settings.language) if settings.language else None
    return score_conveyed(statements, passages, score_quoted(statements, passages, pairs, settings), stop_words)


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
