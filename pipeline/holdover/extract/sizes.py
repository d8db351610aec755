"""The sizes of each round's span and summary, and whether it had help."""

import polars as pl

from holdover.extract import cues
from holdover.extract.assisted import with_assisted
from holdover.settings import Settings
from holdover.text.tokens import estimated_tokens


def describe_rounds(
    rounds: pl.DataFrame, events: pl.DataFrame, sentences: pl.DataFrame, passages: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    chars = pl.col("chars")
    spans = events.group_by("round_row").agg(span_events=pl.len(), span_chars=pl.col("size").sum())
    prose = (
        sentences.select("round_row", "unjudged", chars=pl.col("text").str.len_chars().cast(pl.Int64))
        .group_by("round_row")
        .agg(prose_chars=chars.sum(), unjudged_chars=(chars * pl.col("unjudged")).sum())
    )
    for described in (spans, prose):
        rounds = rounds.join(described, on="round_row", how="left", maintain_order="left")
    summary = pl.col("summary")
    rounds = with_assisted(rounds, events).with_columns(
        pl.col("^(span|prose|unjudged)_.*$").fill_null(0),
        summary_chars=summary.str.len_chars(),
        summary_tokens=estimated_tokens(summary),
    )
    counted = [f"summary_{name}" for name in cues.CUES]
    if settings.extractor != "cues":
        return rounds.with_columns(pl.lit(None).alias(column) for column in counted)
    counts = (
        passages.select("round_row", classes=cues.cue_classes(pl.col("text")))
        .group_by("round_row")
        .agg(pl.col("classes").list.contains(name).sum().alias(f"summary_{name}") for name in cues.CUES)
    )
    rounds = rounds.join(counts, on="round_row", how="left", maintain_order="left")
    return rounds.with_columns(pl.when(summary.is_not_null()).then(pl.col(counted).fill_null(0)))
