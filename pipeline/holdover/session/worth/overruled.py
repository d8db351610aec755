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
_GROUND = " (?:because|since|so that|as it)"
_ITS_REASON = rf"(?is)(.{{20}}){_GROUND}\b.*"


def overruled(items: pl.DataFrame, later: pl.DataFrame) -> pl.Series:
    """For each item, whether one of the `later` ones, in a later message, is on the same matter.

    Both have `sequence`, `speaker`, `text` and `question`. Only the user overrules the user.
    """
    later = later.sort("sequence")
    text = pl.col("text")
    less_its_reason = pl.when(text.str.contains(f"(?i){_GROUND}")).then(text).str.replace(_ITS_REASON, "${1}")
    matter = words(pl.coalesce(less_its_reason, text)).list.set_difference(_FRAMING)
    ours, theirs = (side.select("sequence", words=matter).with_row_index("row") for side in (items, later))
    our_stems, their_stems = (_stems(side) for side in (ours.filter(items["question"].is_null()), theirs))
    uses = their_stems.sort("stem", "row").with_row_index("use")
    first = our_stems.sort("sequence").join_asof(
        uses.select("stem", "sequence", "use"),
        on="sequence",
        by="stem",
        strategy="forward",
        allow_exact_matches=False,
        check_sortedness=False,
    )
    pairs = pl.concat(_later_uses(first.drop_nulls("use"), uses, step) for step in range(_NEXT_USES))
    pairs = pairs.group_by("row", "later").agg(pl.col("size", "later_size").first(), shared=pl.len())
    pairs = pairs.filter(pl.col("shared") >= _SHARED)
    by_user, changes = pl.col("speaker") == "user", wordings.says(pl.col("text"), wordings.CHANGES)
    pairs = pairs.with_columns(
        *items.select(by_user=by_user)[pairs["row"]],
        *later.select(later_by_user=by_user, changes=changes)[pairs["later"]],
    )
    sizes = pl.col("size"), pl.col("later_size")
    # A sentence that announces a change need only name the matter.
    size = pl.when("changes").then(pl.min_horizontal(sizes)).otherwise(pl.max_horizontal(sizes))
    alike = pairs.filter(~pl.col("by_user") | pl.col("later_by_user"), pl.col("shared") >= _SHARE * size)
    asked_again = pl.col("question").is_not_null() & (pl.col("sequence") < pl.col("sequence").max().over("question"))
    return items.with_row_index("row").select(pl.col("row").is_in(alike["row"].implode()) | asked_again).to_series()


def _stems(sentences: pl.DataFrame) -> pl.DataFrame:
    stems = content_stems(sentences, "row").select("row", pl.col("stem").hash(), size=pl.len().over("row"))
    return stems.join(sentences.select("row", "sequence"), on="row")


def _later_uses(first: pl.DataFrame, uses: pl.DataFrame, step: int) -> pl.DataFrame:
    """Each `row` with the `later` one that has its stem, this many uses after its first `use` there."""
    first = first.filter(pl.col("use") + step < uses.height)
    theirs = uses.select(later="row", later_size="size", later_stem="stem")[first["use"] + step]
    return first.hstack(theirs).filter(stem=pl.col("later_stem")).select("row", "size", "later", "later_size")
