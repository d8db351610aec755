"""Which rows a store keeps where. A folder is a table, or with `_` in front, bookkeeping that is not published."""

import polars as pl

from holdover import schema

# Rows of shared history that another session owns. They come back if the owner is erased or replaced.
COPIES = {table: f"_copied_{table}" for table in ("rounds", "statements", "fates", "details")}
# `sources`, with what tells whether a file, or another that it was read with, has changed.
SEEN = "_sources"
# Events as an earlier reader had them, where the present one has not. Their addresses may have been handed out.
FORMER = "_former_events"

# A part holds whole sessions in these folders, and the rows of `sources` of the files that were read for it.
SESSION_FOLDERS = ("sessions", "events", *COPIES, *COPIES.values())
COLUMNS = {
    **{name: table.schema for name, table in schema.TABLES.items()},
    **{folder: schema.TABLES[table].schema for table, folder in COPIES.items()},
    SEEN: pl.Schema({**schema.SOURCES.schema, "fingerprint": pl.String(), "siblings": pl.String()}),
    FORMER: schema.EVENTS.schema,
}
# Where one reading of a session lies.
PLACE = [*schema.READING, "part"]


def reading_key(folder: str) -> list[str]:
    """The columns that name a row's session, in the order of `schema.READING`."""
    return ["read_from", "read_as"] if folder in ("fates", COPIES["fates"]) else list(schema.READING)
