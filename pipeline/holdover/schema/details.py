"""The table of details, and the columns that details and rework add to `rounds`."""

from holdover.schema.table import FLAG, TEXT, ColumnSpec, Table

DETAILS = Table(
    "details",
    "round and detail",
    ("round_id", TEXT, "The round that cut it."),
    ("kind", TEXT, "`file_edited`, `file_read`, `command`, `error`, `value` or `task`."),
    ("text", TEXT, "The detail, word for word."),
    ("address", TEXT, "What `holdover show` reads back."),
    ("kept", FLAG, "The round's summary has it. Null if the round is unknown."),
    ("needed", FLAG, "The agent used it again soon after the cut. Null where the log ends first."),
    ("store_id", TEXT, "Its session."),
    ("source_path", TEXT, "The file that it was read from."),
    ("reading_id", TEXT, "With `source_path`, the key of `sessions`."),
)

ROUND_COLUMNS: tuple[ColumnSpec, ...] = ()
