"""Which decision or rejection a reason explains. Only the wording makes a link: standing beside a choice does not."""

import polars as pl

from holdover.text.prose import ITEM_MARK

# More than white space and a list marker between two sentences means that something else stood there, such as code.
_MAX_GAP_BYTES = 12
_NEW_ITEM, _NEW_PARAGRAPH = rf"^[ \t\r]*\n\s*(?:{ITEM_MARK} |\|)", r"^[ \t\r]*\n[ \t\r]*\n"
_START = r"^[^A-Za-z`]*"
# A reason that opens so is about the sentence before it, and a choice that opens so follows from the one before it.
_NAMES_REASON = _START + (
    r"(?i:(?:that['’]s |this is )?because |(?:the |my |our )?(?:main |key )?(?:reason|rationale)|why(?: not)?[*_]*[:?])"
)
_CONCLUDES = _START + r"(?i:so|therefore|hence|that(?:['’]| i)s why|for th(?:is|at) reason|given th(?:is|at),)[, ]"
# Within a sentence, one of these stands between a choice and its reason, or ahead of both.
_JOINT = r"(?:(?i-u:\b(?:because|since|given|due to|reason|to (?:avoid|prevent))\b)| so |, as |[—–;]| - | is why ).{8}"
_ANNOUNCES_REASONS = r"(?i: (?:because|reasons?|why))[*_]*:\W*$"


def link_reasons(statements: pl.DataFrame, texts: pl.Series) -> pl.Series:
    """For each statement that is a reason, the `item_id` of what it explains: itself, a neighbour, or null.

    The statements are in order, with `offset`, `block`, which is a row of the `texts`, and `sentence`, which also
    counts sentences without a class.
    """
    classes, item_id, text = pl.col("classes"), pl.col("item_id"), pl.col("text")
    what, why, new_item, new_paragraph = map(pl.col, ("what", "why", "new_item", "new_paragraph"))
    marked = statements.select(
        item_id,
        text,
        *_breaks_before(statements, texts),
        what=classes.list.contains("decision") | classes.list.contains("rejected"),
        why=classes.list.contains("reason"),
    )
    adjacent = new_item.is_not_null()
    before = what.shift() & adjacent & text.str.contains(_NAMES_REASON)
    after = (what & ~new_item & ~new_paragraph & text.str.contains(_CONCLUDES)).shift(-1)
    # "Going with B, for two reasons:" is explained by the whole run of reasons that follows it.
    leads_in = what & text.str.contains(_ANNOUNCES_REASONS)
    ends_run = what | ~why | ~adjacent | (new_paragraph & ~new_item & ~leads_in.shift())
    lead_in = pl.when(ends_run).then(pl.when(leads_in).then(item_id).otherwise(pl.lit(""))).forward_fill()
    return marked.select(
        explains=pl.when(~why)
        .then(None)
        .when(what)
        .then(pl.when(text.str.contains(_JOINT)).then(item_id))
        .when(lead_in != "")
        .then(lead_in)
        .when(before)
        .then(item_id.shift())
        .when(after)
        .then(item_id.shift(-1))
    ).to_series()


def _breaks_before(statements: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
    """Whether each statement opens a `new_item` or a `new_paragraph`. Null unless it comes right after another."""
    offset = pl.col("offset").cast(pl.Int64)
    end = (offset + pl.col("text").str.len_bytes()).shift()
    adjacent = (pl.col("block") == pl.col("block").shift()) & (pl.col("sentence") == pl.col("sentence").shift() + 1)
    near = adjacent & (offset - end <= _MAX_GAP_BYTES)
    size = pl.when(near).then(offset - end).otherwise(0)
    gap = pl.lit(texts.gather(statements["block"])).cast(pl.Binary).bin.slice(offset - size, size).cast(pl.String)
    # The cue extractor leaves a list marker in its sentence.
    start = statements.select(pl.when(near).then(gap + pl.col("text").str.head(_MAX_GAP_BYTES))).to_series()
    return pl.DataFrame(
        {"new_item": start.str.contains(_NEW_ITEM), "new_paragraph": start.str.contains(_NEW_PARAGRAPH)}
    )
