"""Sentences as the published cue method cuts them: at newlines, and at white space after `.`, `!` or `?`."""

import polars as pl

# Anything longer is a pasted block or a text without stops, not one point.
MAX_SENTENCE_BYTES = 2000


def split_sentences(blocks: pl.DataFrame) -> pl.DataFrame:
    """A row for each sentence, trimmed: `block`, `offset` (in UTF-8 bytes) and `text`."""
    piece, size = pl.col("piece"), pl.col("piece").str.len_bytes().cast(pl.Int64)
    indent = size - piece.str.strip_chars_start().str.len_bytes()
    # The pieces tile the block, so their sizes give the offsets.
    pieces = pl.col("text").str.extract_all(r"(?:[^.!?\n]|[.!?]+[^.!?\s])*[.!?]*\s*")
    return (
        blocks.lazy()
        .select("block", piece=pieces)
        .explode("piece")
        .select(
            "block",
            offset=((size.cum_sum() - size).over("block") + indent).cast(pl.UInt32),
            text=piece.str.strip_chars(),
        )
        .filter(pl.col("text") != "")
        .collect()
    )
