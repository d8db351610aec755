"""Words, and the token sets that Jaccard overlap compares."""

import numpy as np
import polars as pl

STOP_WORDS = ["the", "a", "an", "and", "or", "of", "to", "in", "is", "are", "was", "were"]
STOP_WORDS += ["be", "been", "it", "this", "that", "for", "on", "with", "as", "at", "by"]

_BLANKED = bytes(byte if byte > 127 or byte == 10 or chr(byte).isalnum() else 32 for byte in range(256))


def words(text: pl.Expr) -> pl.Expr:
    """The lower-cased runs of letters and digits, in order."""
    # Marks belong to their letter: without them, different Hindi or Thai words fall apart into the same consonants.
    return text.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


def words_of_lines(lines: pl.Series) -> pl.Series:
    """The `words` of texts that hold no line break, in half the time: blanking and splitting needs no match a word."""
    if lines.is_empty():
        return pl.Series("words", dtype=pl.List(pl.String))
    lowered = lines.str.to_lowercase()
    wide = (lowered.str.len_bytes() > lowered.str.len_chars()).arg_true()
    # Beyond ASCII, a mark stays only if it follows a letter or a digit.
    cleared = lowered.gather(wide).str.replace_all(r"[^\x00-\x7f\p{L}\p{N}\p{M}]", " ")
    lowered = lowered.scatter(wide, cleared.str.replace_all(r"(?:^|[\x00-\x7f&&[^a-z0-9]])\p{M}+", " "))
    blanked = np.frombuffer(b" " + lowered.str.join("\n ").cast(pl.Binary).item().translate(_BLANKED), np.uint8)
    # One blank is left before each word.
    kept = blanked != 32
    kept[:-1] |= blanked[1:] > 32
    spaced = pl.Series("words", [blanked[kept].tobytes()]).cast(pl.String)
    return spaced.str.split("\n").explode().str.split(" ").list.slice(1)


def tokens(words: pl.Expr) -> pl.Expr:
    """The set of the words, less the stop words."""
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()
