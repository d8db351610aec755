"""Each table's columns, declared once. `data/README.md` is checked against this."""

import polars as pl

from holdover.schema import core, replays, summarisers
from holdover.schema.core import EVENTS, FATES, READING, ROUNDS, RUNS, SESSIONS, SOURCES, STATEMENTS
from holdover.schema.replays import REPLAYS
from holdover.schema.summarisers import MEASURES, SUMMARIES, SUMMARY_FATES
from holdover.schema.table import COUNT, Table
from holdover.settings import CLASSES

__all__ = ["EVENTS", "FATES", "READING", "ROUNDS", "RUNS", "SESSIONS", "SOURCES", "STATEMENTS", "TABLES", "Table"]
__all__ += ["MEASURES", "REPLAYS", "SUMMARIES", "SUMMARY_FATES", "address", "class_bits", "estimated_tokens"]

TABLES = {table.name: table for table in (*core.TABLES, *summarisers.TABLES, *replays.TABLES)}


def address(item_id: str = "item_id") -> pl.Expr:
    """`store_id/epoch/item_id~digest`. The digest lets a reader tell that the content has not changed."""
    return pl.format("{}/{}/{}~{}", "store_id", "epoch", item_id, "digest")


def class_bits(classes: pl.Expr) -> pl.Expr:
    return pl.sum_horizontal(classes.list.contains(name).cast(COUNT) * (1 << bit) for bit, name in enumerate(CLASSES))


def estimated_tokens(text: pl.Expr) -> pl.Expr:
    """Tokenisers differ by model, so one rule serves for all."""
    return (text.str.len_bytes().cast(COUNT) + 3) // 4


def unjudged_share(rounds: pl.DataFrame) -> float:
    return int(rounds["unjudged_chars"].sum()) / int(rounds["prose_chars"].sum() or 1)
