"""The tables that tell how runs went."""

from holdover.schema.table import COUNT, FLAG, RATE, TEXT, TIME, Table

SOURCES = Table(
    "sources",
    "input file",
    ("source_path", TEXT, "The file, as an absolute path or a URL."),
    ("harness", TEXT, "The harness that wrote the log."),
    ("status", TEXT, "`ok`, `damaged` (read in part), `skipped` (not a log) or `failed`."),
    ("detail", TEXT, "Why, with line numbers, where there is something to say."),
    ("bytes", COUNT, "Its size on disk."),
    ("bad_lines", COUNT, "Lines that could not be read in full."),
    ("unknown_records", COUNT, "Records of a type that holdover does not know."),
    ("unchecked_version", TEXT, "The harness's version, if it is newer than any checked and has unknown records."),
)

RUNS = Table(
    "runs",
    "run",
    ("started", TIME, "When it started."),
    ("seconds", RATE, "How long it took."),
    ("settings", TEXT, "A JSON object: extractor, threshold and so on."),
    ("versions", TEXT, "A JSON object: holdover, its models and its main libraries."),
    ("tags", TEXT, "A JSON object: its `--tag` labels."),
    ("rescored", FLAG, "It scored the whole store again."),
    ("files", COUNT, "The files that it saw."),
    ("files_read", COUNT, "Those that were new or changed."),
    ("damaged", COUNT, "Files seen that are damaged."),
    ("skipped", COUNT, "Files seen that are not logs."),
    ("failed", COUNT, "Files seen that could not be read."),
    ("sessions", COUNT, "The sessions in the files that it saw."),
    ("new_sessions", COUNT, "The sessions that it added to the store."),
    ("new_rounds", COUNT, "The rounds that it added to the store."),
    ("status", TEXT, "`ok`; `refused` for its options or input; or `failed` on the way."),
    ("error", TEXT, "Why it was refused or failed."),
    ("missing", COUNT, "The paths that it was given which do not exist or cannot be read as files."),
    ("unchecked", COUNT, "Files seen that have an `unchecked_version` in `sources`."),
)
