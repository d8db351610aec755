"""The table of details, and the columns that details and rework add to `rounds`."""

import polars as pl

from holdover.schema.table import COUNT, FLAG, RATE, TEXT, ColumnSpec, Table

KINDS = ("file_edited", "file_read", "command", "error", "value", "task")
# "Soon after the cut" is this many of the agent's steps. A step is a tool call, or a reply that ends its turn.
SOON = 30
# Where an event's `target` and `error` are cut off.
TARGET_CHARS = 300

DETAILS = Table(
    "details",
    "round and detail",
    ("round_id", TEXT, "The round that cut it."),
    ("kind", TEXT, "`file_edited`, `file_read`, `command`, `error`, `value` or `task`."),
    ("text", TEXT, "The detail, as it was last written."),
    ("address", TEXT, "The event of its last use, which `holdover show` reads back."),
    ("kept", FLAG, "The round's summary has it. Null if the round is unknown."),
    ("needed", FLAG, f"The agent used it again within {SOON} steps of the cut. Null where the log ends first."),
    ("terms", pl.List(TEXT), "What a summary is searched for, by the rule of its kind."),
    ("uses", COUNT, "The events of the span that have it."),
    ("steps_ago", COUNT, "The agent's steps from its last use to the cut."),
    ("position", RATE, "Where in the span its last use stood, tool output counted: 0 at the start, 1 at the cut."),
    ("outcome", TEXT, "For a command, its last run: `failed`, `worked`, or `recovered` if that followed a failure."),
    ("speaker", TEXT, "`user` if the user wrote it anywhere in the span, else `assistant`."),
    ("line", COUNT, "The line of its last use in the unpacked log, from 1."),
    ("sequence", COUNT, "That event's place in its session, from 1."),
    ("store_id", TEXT, "Its session."),
    ("source_path", TEXT, "The file that it was read from."),
    ("reading_id", TEXT, "With `source_path`, the key of `sessions`."),
)

ROUND_COLUMNS: tuple[ColumnSpec, ...] = (
    ("unknown_kinds", TEXT, "The kinds of detail that its events cannot show, with commas between. Null if none."),
    ("steps_after", COUNT, f"The agent's steps that the log has after the cut, up to {SOON}."),
    ("rework_steps", COUNT, f"The steps on each side of the cut in which rework is counted: up to {SOON}."),
    ("rereads_before", COUNT, "Files read again, unchanged, in the steps before the cut. Null if unknown."),
    ("rereads_after", COUNT, "The same in the steps after it."),
    ("reruns_before", COUNT, "Failed commands run again, with nothing changed, before the cut. Null if unknown."),
    ("reruns_after", COUNT, "The same after it."),
    ("rework_chars_before", COUNT, "The characters of those calls' results before the cut. Null if unknown."),
    ("rework_chars_after", COUNT, "The same after it."),
)
