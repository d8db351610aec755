"""Words, and the token sets that Jaccard overlap compares."""

import polars as pl

STOP_WORDS = ["the", "a", "an", "and", "or", "of", "to", "in", "is", "are", "was", "were"]
STOP_WORDS += ["be", "been", "it", "this", "that", "for", "on", "with", "as", "at", "by"]


def words(text: pl.Expr) -> pl.Expr:
    """The lower-cased runs of letters and digits, in order."""
    # Marks belong to their letter: without them, different Hindi or Thai words fall apart into the same consonants.
    return text.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


def tokens(words: pl.Expr) -> pl.Expr:
    """The set of the words, less the stop words."""
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()
