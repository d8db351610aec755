"""Each table's columns, declared once. `data/README.md` is checked against this."""

from holdover.schema import labels, summarisers
from holdover.schema.core import EVENTS, FATES, READING, ROUNDS, SESSIONS, STATEMENTS
from holdover.schema.derived import IN_CONTEXT, address, class_bits, unjudged_share, with_summaries
from holdover.schema.details import DETAILS
from holdover.schema.labels import LABELS
from holdover.schema.replays import REPLAYS
from holdover.schema.runs import RUNS, SOURCES
from holdover.schema.summarisers import CUTS, MEASURES, SUMMARIES, SUMMARY_FATES
from holdover.schema.table import Table

__all__ = ["EVENTS", "FATES", "READING", "ROUNDS", "RUNS", "SESSIONS", "SOURCES", "STATEMENTS", "TABLES", "Table"]
__all__ += ["CUTS", "DETAILS", "LABELS", "MEASURES", "PAID", "REPLAYS", "SUMMARIES", "SUMMARY_FATES"]
__all__ += ["IN_CONTEXT", "address", "class_bits", "unjudged_share", "with_summaries"]

# What cost money. These tables only gain rows, but for `erase`. Each row names its session by `store_id`.
PAID = (*summarisers.TABLES, REPLAYS, *labels.TABLES)
TABLES = {table.name: table for table in (SOURCES, SESSIONS, EVENTS, ROUNDS, STATEMENTS, FATES, DETAILS, RUNS, *PAID)}
