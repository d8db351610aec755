"""What became of statements in summaries, by both measures."""

import polars as pl

from holdover.settings import CONVEYED_FROM, Settings
from holdover.survival.conveyed import score_conveyed
from holdover.survival.conveyed.overlap import measure_overlap
from holdover.survival.encoding import encode
from holdover.survival.quoted import best_jaccard
from holdover.text import languages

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
