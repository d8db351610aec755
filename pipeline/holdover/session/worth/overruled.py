"""Of two statements on one matter, the later wins."""

import polars as pl

from holdover.session.stems import FRAMING_WORDS, content_stems
from holdover.session.worth import wordings
from holdover.text.tokens import words

# Two sentences are on one matter if they share this much of each one's words, and this many.
_SHARE, _SHARED = 0.6, 2
# Each word leads only to its next few uses, which keeps the work linear.
_NEXT_USES = 4
_FRAMING = [*FRAMING_WORDS, "use", "going", "switch", "switched", "ruled", "rejected", "actually", "let", "ll"]
# Two choices on one matter seldom have the same reason.
_ITS_REASON = r"(?is)(.{20}) (?:because|since|so that|as it)\b.*"


def overruled(items: pl.DataFrame, later: pl.DataFrame) -> pl.Series:
    """For each item, whether one of the `later` ones, in a later message, is on the same matter.

    Both have `sequence`, `speaker`, `text` and `question`. Only the user overrules the user.
    """
    later = later.sort("sequence")
    matter = words(pl.col("text").str.replace(_ITS_REASON, "${1}")).list.set_difference(_FRAMING)
    ours, theirs = (
        side.select("sequence", "speaker", "question", words=matter).with_row_index("row") for side in (items, later)
    )
    theirs = theirs.with_columns(changes=later["text"].str.contains(wordings.CHANGES))
    our_stems, their_stems = (
        content_stems(side, "row").select("row", "stem", size=pl.len().over("row")).join(side.drop("words"), on="row")
        for side in (ours, theirs)
    )
    uses = their_stems.sort("stem", "row").with_row_index("use")
    first = our_stems.sort("sequence").join_asof(
        uses.select("stem", "sequence", "use"),
        on="sequence",
        by="stem",
        strategy="forward",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    shared, sizes = pl.col("len"), (pl.col("size"), pl.col("size_right"))
    # A sentence that announces a change need only name the matter.
    size = pl.when("changes").then(pl.min_horizontal(sizes)).otherwise(pl.max_horizontal(sizes))
    alike = (
        first.drop_nulls("use")
        .select("row", "stem", "size", "speaker", "question", use=pl.int_ranges("use", pl.col("use") + _NEXT_USES))
        .explode("use")
        .join(uses.with_columns(pl.col("use").cast(pl.Int64)), on=["use", "stem"])
        .filter((pl.col("speaker") != "user") | (pl.col("speaker_right") == "user"), pl.col("question").is_null())
        .group_by("row", "row_right", "size", "size_right", "changes")
        .len()
        .filter(shared >= _SHARED, shared >= _SHARE * size)
    )
    asked_again = pl.col("question").is_not_null() & (pl.col("sequence") < pl.col("sequence").max().over("question"))
    return ours.select(pl.col("row").is_in(alike["row"].implode()) | asked_again).to_series()
