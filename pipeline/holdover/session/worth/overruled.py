"""Of two statements on one matter, the later wins."""

from collections.abc import Iterator

import polars as pl

from holdover.session.stems import FRAMING_WORDS, stem_type, stems_of_many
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
# One number, by which each stem's uses stand together and in the order of their messages.
_IN_ORDER = pl.col("stem").to_physical().cast(pl.Int64) * (1 << 32) + pl.col("sequence")


def overruled(items: pl.DataFrame, later: pl.DataFrame) -> pl.Series:
    """For each item, whether one of the `later` ones, in a later message, is on the same matter.

    Both have `sequence`, `speaker`, `text` and `question`. Only the user overrules the user.
    """
    later, stem = later.sort("sequence"), stem_type()
    uses = pl.concat(_stems(later.with_row_index("row"), stem)).sort(_IN_ORDER, "row")
    ours = _stems(items.with_row_index("row").filter(pl.col("question").is_null()), stem)
    in_order = uses.select(_IN_ORDER).to_series()
    by_user, changes = pl.col("speaker") == "user", wordings.says(pl.col("text"), wordings.CHANGES)
    sides = items.select(by_user=by_user), later.select(later_by_user=by_user, changes=changes)
    rows = pl.concat(
        _alike(some.with_columns(use=pl.lit(in_order).search_sorted(_IN_ORDER, "right")), uses, *sides) for some in ours
    )
    asked_again = pl.col("question").is_not_null() & (pl.col("sequence") < pl.col("sequence").max().over("question"))
    return items.with_row_index("row").select(pl.col("row").is_in(rows.implode()) | asked_again).to_series()


def _alike(first: pl.DataFrame, uses: pl.DataFrame, items: pl.DataFrame, later: pl.DataFrame) -> pl.Series:
    """The rows that are overruled, of some stems that each have their `first` later `use`."""
    pairs = pl.concat(_later_uses(first, uses, step) for step in range(_NEXT_USES))
    pairs = pairs.group_by("row", "later").agg(pl.col("size", "later_size").first(), shared=pl.len())
    pairs = pairs.filter(pl.col("shared") >= _SHARED)
    pairs = pairs.with_columns(*items[pairs["row"]], *later[pairs["later"]])
    sizes = pl.col("size"), pl.col("later_size")
    # A sentence that announces a change need only name the matter.
    size = pl.when("changes").then(pl.min_horizontal(sizes)).otherwise(pl.max_horizontal(sizes))
    return pairs.filter(~pl.col("by_user") | pl.col("later_by_user"), pl.col("shared") >= _SHARE * size)["row"]


def _stems(sentences: pl.DataFrame, stem: pl.DataType) -> Iterator[pl.DataFrame]:
    """Each `row`'s stems, with its `sequence` and their number, its `size`. They come some rows at a time."""
    text = pl.col("text")
    less_its_reason = pl.when(text.str.contains(f"(?i){_GROUND}")).then(text).str.replace(_ITS_REASON, "${1}")
    matter = words(pl.coalesce(less_its_reason, text)).list.set_difference(_FRAMING)
    sequences = sentences.select("row", pl.col("sequence").cast(pl.UInt32))
    for stems in stems_of_many(sentences, "row", matter, stem):
        yield stems.with_columns(size=pl.len().over("row")).join(sequences, on="row")


def _later_uses(first: pl.DataFrame, uses: pl.DataFrame, step: int) -> pl.DataFrame:
    """Each `row` with the `later` one that has its stem, this many uses after its first `use` there."""
    first = first.filter(pl.col("use") + step < uses.height)
    theirs = uses.select(later="row", later_size="size", later_stem="stem")[first["use"] + step]
    return first.hstack(theirs).filter(stem=pl.col("later_stem")).select("row", "size", "later", "later_size")
