"""The sizes of each round's span and summary, and whether it had help."""

import polars as pl

from holdover.extract import cues
from holdover.extract.assisted import with_assisted
from holdover.settings import Settings
from holdover.text.tokens import estimated_tokens

COUNTS = ("prose_chars", "unjudged_chars", *(f"summary_{name}" for name in cues.CUES))


def count_sentences(
    rounds: pl.DataFrame, sentences: pl.DataFrame, passages: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """The COUNTS of each `round_row`."""
    chars, of_cues = pl.col("chars"), COUNTS[2:]
    prose = (
        sentences.select("round_row", "unjudged", chars=pl.col("text").str.len_chars().cast(pl.Int64))
        .group_by("round_row")
        .agg(prose_chars=chars.sum(), unjudged_chars=(chars * pl.col("unjudged")).sum())
    )
    counts = rounds.select("round_row", "summary").join(prose, on="round_row", how="left")
    if settings.extractor == "cues":
        cued = (
            passages.select("round_row", classes=cues.cue_classes(pl.col("text")))
            .group_by("round_row")
            .agg(pl.col("classes").list.contains(name).sum().alias(f"summary_{name}") for name in cues.CUES)
        )
        counts = counts.join(cued, on="round_row", how="left")
        counts = counts.with_columns(pl.when(pl.col("summary").is_not_null()).then(pl.col(of_cues).fill_null(0)))
    else:
        counts = counts.with_columns(pl.lit(None).alias(column) for column in of_cues)
    return counts.select("round_row", pl.col(COUNTS[:2]).fill_null(0), pl.col(of_cues).cast(pl.Int64))


def describe_rounds(rounds: pl.DataFrame, events: pl.DataFrame, *counted: pl.DataFrame) -> pl.DataFrame:
    """With the columns of all that was `counted` by `round_row`."""
    spans = events.group_by("round_row").agg(span_events=pl.len(), span_chars=pl.col("size").sum())
    for described in (spans, *counted):
        rounds = rounds.join(described, on="round_row", how="left", maintain_order="left")
    summary = pl.col("summary")
    return with_assisted(rounds, events).with_columns(
        pl.col("^span_.*$").fill_null(0),
        summary_chars=summary.str.len_chars(),
        summary_tokens=estimated_tokens(summary),
    )
