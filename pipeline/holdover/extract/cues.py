"""Classes by cue words: the published English list, or the user's own list in another language."""

from collections.abc import Mapping, Sequence

import polars as pl

from holdover.settings import CLASSES, INVISIBLE

CUES = {
    "decision": ("decided", "decide to", "chose", "choosing", "opted for", "we'll use", "going with"),
    "rejected": ("instead of", "rejected", "ruled out", "won't", "will not", "not going to"),
    "reason": ("because",),
}
MIN_CHARS, MAX_CHARS = 25, 400
# A Chinese or Japanese sentence says in 10 characters what an English one says in 25.
MIN_CHARS_ANY_LANGUAGE = 8
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"


def cue_classes(text: pl.Expr, cues: Mapping[str, Sequence[str]] = CUES, min_chars: int = MIN_CHARS) -> pl.Expr:
    """The list of classes whose cue words the sentence holds."""
    fits = text.str.len_chars().is_between(min_chars, MAX_CHARS)
    found = [
        pl.when(fits & text.str.normalize("NFC").str.contains(_pattern(cues[name]))).then(pl.lit(name))
        for name in CLASSES
        if name in cues
    ]
    return pl.concat_list(found).list.drop_nulls()


def _pattern(cues: Sequence[str]) -> str:
    """Whole words in any case, with any space and either apostrophe or none. Unspaced scripts have no word edges."""
    # Pasted words bring soft hyphens and zero-width spaces, and some systems save an accent apart from its letter.
    cue = pl.col("cue").str.normalize("NFC").str.replace_all(f"[{INVISIBLE}]", "").str.strip_chars()
    edge = r"\b"
    spelled = pl.DataFrame({"cue": cues}).select(
        pl.concat_str(
            pl.when(cue.str.contains(rf"^[\w--{_UNSPACED}]")).then(pl.lit(edge)),
            cue.str.escape_regex().str.replace_all("['’]", "['’]?").str.replace_all(r"\s+", r"\s+"),
            pl.when(cue.str.contains(rf"[\w--{_UNSPACED}]$")).then(pl.lit(edge)),
            ignore_nulls=True,
        )
    )
    return f"(?i){'|'.join(spelled.to_series())}"
