"""The words that carry a sentence's content, and how much each of them tells."""

from collections.abc import Iterator

import polars as pl

from holdover.slices import by_size
from holdover.text.lemmas import describe_words

# How a sentence frames its point. These say nothing of the matter.
_FRAMING = """user assistant agent said say told asked wanted wants decided decision chose picked went agreed noted
    found turned reason earlier previously original instead plan planned opted settled cause caused
    explained mentioned concluded problem issue isn doesn didn don won wasn aren couldn wouldn shouldn
    hasn haven"""
FRAMING_WORDS = _FRAMING.split()
_SLICE_BYTES = 2 << 20


def content_stems(frame: pl.DataFrame, key: str) -> pl.DataFrame:
    """Each `key`'s distinct stems, less stop words, with a `word` that has the stem."""
    found = frame.select(key, word="words").explode("word").drop_nulls()
    described = describe_words(found["word"].unique())
    return (
        found.join(described.filter(~pl.col("stop")), on="word", maintain_order="left")
        .unique([key, "stem"], keep="first", maintain_order=True)
        .drop("stop")
    )


def stem_type() -> pl.DataType:
    """For many stems, in a quarter of a string's memory. Its numbers go with the last frame that has them."""
    return pl.Categorical(pl.Categories.random())


def stems_of_many(texts: pl.DataFrame, key: str, words: pl.Expr, stem: pl.DataType) -> Iterator[pl.DataFrame]:
    """The `content_stems` of the `words` of each row's `text`, as this `stem_type`. They come some rows at a time."""
    for some in by_size(texts, pl.col("text").str.len_bytes(), _SLICE_BYTES):
        yield content_stems(some.select(key, words=words), key).select(key, pl.col("stem").cast(stem))


def weighed(asked: pl.DataFrame, stems: pl.DataFrame, sentences: int) -> pl.DataFrame:
    """Add to each asked stem its `uses` among the sentences' stems, and a `weight` that is higher the rarer it is."""
    theirs = stems["stem"].filter(stems["stem"].is_in(asked["stem"].unique().implode()))
    counts = theirs.value_counts(name="uses").cast({"stem": asked.schema["stem"]})
    counted = asked.join(counts, on="stem", how="left", maintain_order="left")
    uses = pl.col("uses").fill_null(0)
    return counted.with_columns(uses, weight=(1 + (sentences + 20) / (uses + 2)).log())
