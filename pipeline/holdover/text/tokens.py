"""Words, and the token sets that Jaccard overlap compares."""

from typing import overload

import numpy as np
import polars as pl

STOP_WORDS = ["the", "a", "an", "and", "or", "of", "to", "in", "is", "are", "was", "were"]
STOP_WORDS += ["be", "been", "it", "this", "that", "for", "on", "with", "as", "at", "by"]

_BLANKED = bytes(byte if byte == 10 or bytes([byte]).isalnum() else 32 for byte in range(256)).lower()
# Beyond ASCII most lines have nothing, or only dashes, quotes, arrows and emoji, which are no part of any word.
_MAY_BE_WIDE_WORD = (
    r"[^\x00-\x7f\u2010-\u206f\u2190-\u245f\u2500-\u2775\u2794-\u2bff\ufe0f\U0001f300-\U0001faff]|[0-9A-Za-z]\ufe0f"
)


def words(text: pl.Expr) -> pl.Expr:
    """The lower-cased runs of letters and digits, in order."""
    # Marks belong to their letter: without them, different Hindi or Thai words fall apart into the same consonants.
    return text.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


def words_of_lines(lines: pl.Series) -> pl.Series:
    """The `words` of texts that hold no line break, in half the time: blanking and splitting needs no match a word."""
    if lines.is_empty():
        return pl.Series("words", dtype=pl.List(pl.String))
    joined = lines.str.join("\n ").cast(pl.Binary).item()
    blanked = np.frombuffer(b" " + joined.translate(_BLANKED) + b"\n", np.uint8)
    # One blank is left before each word.
    kept = blanked != 32
    kept[:-1] |= blanked[1:] > 32
    spaced = pl.Series(blanked).filter(pl.Series(kept)).to_numpy()
    ends = np.flatnonzero(spaced == 10)
    sizes = np.diff(ends, prepend=-1) - 1
    line = pl.lit(pl.Series([spaced.tobytes()])).first().bin.slice(pl.Series(ends - sizes), pl.Series(sizes))
    plain = pl.select(words=line.cast(pl.String)).to_series()
    return _with_wide_words(plain, lines).str.split(" ").list.slice(1)


def _with_wide_words(plain: pl.Series, lines: pl.Series) -> pl.Series:
    """Put right the few lines whose words go beyond ASCII."""
    wide = (lines.str.len_bytes() > lines.str.len_chars()).arg_true()
    rows = wide.filter(lines.gather(wide).str.contains(_MAY_BE_WIDE_WORD))
    spaced = (" " + words(pl.first()).list.join(" ")).str.strip_chars_end(" ")
    return plain.scatter(rows, lines.gather(rows).to_frame().select(spaced).to_series())


def tokens(words: pl.Expr) -> pl.Expr:
    """The set of the words, less the stop words."""
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()


@overload
def estimated_tokens(text: str) -> int: ...
@overload
def estimated_tokens(text: pl.Expr) -> pl.Expr: ...
def estimated_tokens(text: str | pl.Expr) -> int | pl.Expr:
    """A model's tokens, as a quarter of the UTF-8 bytes. Tokenisers differ by model, so one rule serves for all."""
    return ((len(text.encode()) if isinstance(text, str) else text.str.len_bytes().cast(pl.Int64)) + 3) // 4
