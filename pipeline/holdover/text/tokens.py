"""Words, and the token sets that Jaccard overlap compares."""

import numpy as np
import polars as pl

STOP_WORDS = ["the", "a", "an", "and", "or", "of", "to", "in", "is", "are", "was", "were"]
STOP_WORDS += ["be", "been", "it", "this", "that", "for", "on", "with", "as", "at", "by"]

_BLANKED = bytes(byte if byte > 127 or byte == 10 or chr(byte).isalnum() else 32 for byte in range(256)).lower()


def words(text: pl.Expr) -> pl.Expr:
    """The lower-cased runs of letters and digits, in order."""
    # Marks belong to their letter: without them, different Hindi or Thai words fall apart into the same consonants.
    return text.str.to_lowercase().str.extract_all(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}]*")


def words_of_lines(lines: pl.Series) -> pl.Series:
    """The `words` of texts that hold no line break, in half the time: blanking and splitting needs no match a word."""
    if lines.is_empty():
        return pl.Series("words", dtype=pl.List(pl.String))
    joined = _wide_cleared(lines).str.join("\n ").cast(pl.Binary).item()
    blanked = np.frombuffer(b" " + joined.translate(_BLANKED) + b"\n", np.uint8)
    # One blank is left before each word.
    kept = blanked != 32
    kept[:-1] |= blanked[1:] > 32
    spaced = pl.Series(blanked).filter(pl.Series(kept)).to_numpy()
    ends = np.flatnonzero(spaced == 10)
    sizes = np.diff(ends, prepend=-1) - 1
    line = pl.lit(pl.Series([spaced.tobytes()])).first().bin.slice(pl.Series(ends - sizes), pl.Series(sizes))
    return pl.select(words=line.cast(pl.String).str.split(" ").list.slice(1)).to_series()


def _wide_cleared(lines: pl.Series) -> pl.Series:
    """Beyond ASCII, only lower-cased words are left. Most lines have nothing there, or dashes and arrows alone."""
    wide = (lines.str.len_bytes() > lines.str.len_chars()).arg_true()
    cleared = lines.gather(wide).str.to_lowercase().str.replace_all(r"[^\x00-\x7f\p{L}\p{N}\p{M}]", " ")
    lettered = wide.filter(cleared.str.len_bytes() > cleared.str.len_chars())
    matched = lines.gather(lettered).to_frame().select(words(pl.first()).list.join(" ")).to_series()
    return lines.clone().scatter(wide, cleared).scatter(lettered, matched)


def tokens(words: pl.Expr) -> pl.Expr:
    """The set of the words, less the stop words."""
    return words.list.filter(~pl.element().is_in(STOP_WORDS)).list.unique()
