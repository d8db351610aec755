"""Which decision or rejection a reason explains."""

import polars as pl

from holdover.settings import Settings
from holdover.stages.fates import measure
from holdover.text.tokens import words

# More than white space and a list marker between two sentences means that something else stood there, such as code.
_MAX_GAP_BYTES = 12
_WHY_FIRST = r"(?i)^\W*(?:because|since|given that) (?<why>[^,]{8,}), (?<what>.{8,})"
_WHY_LAST = r"(?i)^(?<what>.{8,}?)[ (](?:because|since|so that|due to|given that|to avoid|to prevent) (?<why>.{8,})"


def link_reasons(statements: pl.DataFrame) -> pl.Series:
    """For each statement that is a reason, the `item_id` of what it explains: itself, a neighbour, or null.

    The statements are in order, with `block`, `offset` and `sentence`, which also counts sentences without a class.
    """
    classes, item_id = pl.col("classes"), pl.col("item_id")
    what = classes.list.contains("decision") | classes.list.contains("rejected")
    offset = pl.col("offset").cast(pl.Int64)
    gap = offset - (offset + pl.col("text").str.len_bytes()).shift()
    adjacent = (pl.col("block") == pl.col("block").shift()) & (pl.col("sentence") == pl.col("sentence").shift() + 1)
    marked = statements.select(
        item_id,
        what=what,
        why=classes.list.contains("reason"),
        leads_in=what & pl.col("text").str.contains(r":\W*$"),
        gap=pl.when(adjacent & (gap <= _MAX_GAP_BYTES)).then(gap),
    )
    what, why, gap = pl.col("what"), pl.col("why"), pl.col("gap")
    before, after = pl.when(what.shift()).then(gap), pl.when(what).then(gap).shift(-1)
    # "Going with B, for two reasons:" is explained by the whole run of reasons that follows it.
    lead_in = pl.when(what | ~why | gap.is_null()).then(pl.when("leads_in").then(item_id).otherwise(pl.lit("")))
    return marked.select(
        explains=pl.when(~why)
        .then(None)
        .when(what)
        .then(item_id)
        .when(lead_in.forward_fill() != "")
        .then(lead_in.forward_fill())
        .when(before <= after.fill_null(_MAX_GAP_BYTES))
        .then(item_id.shift())
        .when(after.is_not_null())
        .then(item_id.shift(-1))
    ).to_series()


def halves(text: pl.Expr) -> pl.Expr:
    """A struct of the `what` and the `why` of "X because Y" or "Since Y, X". Both are null for any other sentence."""
    why_first = text.str.extract_groups(_WHY_FIRST)
    why_last = text.str.extract_groups(_WHY_LAST)
    return pl.struct(pl.coalesce(why_first.struct[name], why_last.struct[name]) for name in ("what", "why"))


def measure_with_links(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """`measure`, with `p_what` and `p_why` added to the first fates of the reasons that explain something."""
    first = pairs.filter(age=0)
    first = first.hstack(statements.select("item_id", "explains", "text")[first["statement"]])
    itself = pl.col("explains") == pl.col("item_id")
    whole = first.filter(itself).with_columns(halves(pl.col("text")).struct.unnest()).drop_nulls("why")
    # The halves of "X because Y" are scored along with the statements, as each summary is then indexed once.
    parts = pl.concat(
        whole.select("summary", text=half, words=words(pl.col(half)), classes=pl.lit([name]))
        for half, name in (("what", "decision"), ("why", "reason"))
    )
    measured = measure(
        pl.concat([statements.select("text", "words", "classes"), parts.drop("summary")]),
        passages,
        pl.concat([pairs, parts.select("summary").with_row_index("statement", statements.height)], how="diagonal"),
        settings,
    )
    fates, p = measured.head(pairs.height), measured["p_conveyed"][pairs.height :]

    first = first.with_columns(fates.filter(age=0)["p_conveyed"])
    apart = first.filter(~itself).join(
        first.select("summary", explains="item_id", p_what="p_conveyed"), on=["summary", "explains"]
    )
    weighed = pl.concat(
        [
            apart.select("statement", "p_what", p_why="p_conveyed"),
            whole.select("statement", p_what=p[: whole.height], p_why=p[whole.height :]),
        ]
    )
    return fates.join(
        weighed.with_columns(age=pl.lit(0, fates["age"].dtype)),
        on=["statement", "age"],
        how="left",
        maintain_order="left",
    )
