"""The table of replays."""

import polars as pl

from holdover.schema.table import COUNT, RATE, TEXT, TIME, Table

REPLAYS = Table(
    "replays",
    "replay of a statement",
    ("store_id", TEXT, "The session."),
    ("item_id", TEXT, "The statement that was restored."),
    ("round_id", TEXT, "The round that cut it."),
    ("address", TEXT, "Its address."),
    ("text", TEXT, "Its text."),
    ("classes", pl.List(TEXT), "Its classes."),
    ("turn_address", TEXT, "The later prompt that was asked again."),
    ("model", TEXT, "The endpoint's model, or a digest of the command."),
    ("verdict", TEXT, "`casualty`, `no_effect` or `inconclusive`."),
    ("detail", TEXT, "Why."),
    ("p_value", RATE, "The larger of the two permutation tests' p-values."),
    ("repeats", COUNT, "The calls for each of the three conditions."),
    ("as_it_was", pl.List(TEXT), "The replies with nothing restored."),
    ("restored", pl.List(TEXT), "The replies with the statement restored."),
    ("control", pl.List(TEXT), "The replies with an unrelated statement restored."),
    ("made", TIME, "When it was replayed."),
)
