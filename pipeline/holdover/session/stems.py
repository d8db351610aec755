"""The words that carry a sentence's content, and how much each of them tells."""

import polars as pl

from holdover.text.lemmas import describe_words

# How a sentence frames its point. These say nothing of the matter.
_FRAMING = """user assistant agent said say told asked wanted wants decided decision chose picked went agreed noted
    found turned reason earlier previously original instead plan planned opted settled cause caused
    explained mentioned concluded problem issue isn doesn didn don won wasn aren couldn wouldn shouldn
    hasn haven"""
FRAMING_WORDS = _FRAMING.split()


def content_stems(frame: pl.DataFrame, key: str) -> pl.DataFrame:
    """Each `key`'s distinct stems, less stop words, with a `word` that has the stem."""
    found = frame.select(key, word="words").explode("word").drop_nulls()
    described = describe_words(found["word"].unique())
    return (
        found.join(described.filter(~pl.col("stop")), on="word", maintain_order="left")
        .unique([key, "stem"], keep="first", maintain_order=True)
        .drop("stop")
    )


def weighed(asked: pl.DataFrame, stems: pl.DataFrame, sentences: int) -> pl.DataFrame:
    """Add to each asked stem its `uses` among the sentences' stems, and a `weight` that is higher the rarer it is."""
    counted = asked.join(stems.group_by("stem").len("uses"), on="stem", how="left", maintain_order="left")
    uses = pl.col("uses").fill_null(0)
    return counted.with_columns(uses, weight=(1 + (sentences + 20) / (uses + 2)).log())
