"""What follows from the tables' columns, worked out in one place."""

import polars as pl

from holdover.schema.core import READING
from holdover.schema.table import COUNT
from holdover.settings import CLASSES

# Of an event that can belong to a span: the agent still has it where the log ends.
IN_CONTEXT = (pl.col("context") == "restored").fill_null(pl.col("cut_round").is_null() & ~pl.col("aside"))
# Of a statement: the byte of its event's text at which it starts.
STATEMENT_OFFSET = pl.col("item_id").str.split(".").list.last().cast(pl.UInt32)


def address(item_id: str = "item_id") -> pl.Expr:
    """`store_id/epoch/item_id~digest`. The digest lets a reader tell that the content has not changed."""
    return pl.format("{}/{}/{}~{}", "store_id", "epoch", item_id, "digest")


def class_bits(classes: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal(classes.list.contains(name).cast(COUNT) * (1 << bit) for bit, name in enumerate(CLASSES))


def unjudged_share(rounds: pl.DataFrame) -> float:
    """The share of these rounds' prose that is in a language which the extractor does not know."""
    return int(rounds["unjudged_chars"].sum()) / int(rounds["prose_chars"].sum() or 1)


def with_summaries(rounds: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Add each round's `summary`: null if the round is unknown, and empty if the cut left nothing."""
    texts = (
        events.filter(kind="summary")
        .sort("sequence")
        .group_by(*READING, round="epoch")
        .agg(summary=pl.col("text").str.join("\n\n"))
    )
    joined = rounds.join(texts, on=[*READING, "round"], how="left", maintain_order="left")
    return joined.with_columns(pl.when(status="scored").then(pl.col("summary").fill_null("")))


def wording(text: pl.Expr) -> pl.Expr:
    """A sentence less its case, spacing and marks, by which a repeat is known."""
    return text.str.to_lowercase().str.replace_all(r"[\W_]{2,}|[[\W_]--[ ]]", " ").str.strip_chars()
