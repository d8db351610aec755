"""The table of a judge's labels."""

import polars as pl

from holdover.schema.table import RATE, TEXT, Table

LABELS = Table(
    "labels",
    "sentence, summariser and judge",
    ("address", TEXT, "The sentence."),
    ("round_id", TEXT, "The round that cut it."),
    ("store_id", TEXT, "Its session."),
    ("summariser", TEXT, "Whose summary it was read against: `original`, or a name given to `resummarise`."),
    ("judge", TEXT, "Who labelled it."),
    ("classes", pl.List(TEXT), "The classes that the judge gave it, which may be none."),
    ("verdict", TEXT, "`kept`, `partial` or `lost`. Null if it has no class."),
    ("chance", RATE, "Its chance of being drawn."),
)
