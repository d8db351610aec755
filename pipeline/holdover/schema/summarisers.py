"""The tables of other summarisers' results."""

from holdover.schema.core import FATES
from holdover.schema.table import COUNT, FLAG, TEXT, TIME, Table

_KEYS = (
    ("summariser", TEXT, "The name given to `resummarise`, with `@1`, `@2`, ... once it is replaced."),
    ("round_id", TEXT, "The round, or the row of `cuts`, whose span was summarised."),
    ("store_id", TEXT, "Its session."),
)
MEASURES = ("jaccard", "quoted", "p_conveyed", "best_overlap", "passage")

SUMMARIES = Table(
    "summaries",
    "other summariser and round",
    *_KEYS,
    ("status", TEXT, "`scored`, or `unknown` if the summariser failed."),
    ("detail", TEXT, "How it failed."),
    ("text", TEXT, "The summary."),
    ("summary_tokens", COUNT, "An estimate: a quarter of its UTF-8 bytes."),
    ("input_tokens", COUNT, "The same estimate of what the summariser was given."),
    ("tool_output", FLAG, "The input had the span's tool output, read from the log. Null if an import does not say."),
    ("recipe", TEXT, "A digest of the command, or of the endpoint and model, with the prompt."),
    ("made", TIME, "When it was made."),
    ("chained", FLAG, "Its input had this summariser's own previous summary, in place of the harness's."),
    ("invented", COUNT, "Its distinct numbers, paths, URLs and ids that its input lacks."),
    ("original_invented", COUNT, "The same for the harness's own summary, against the same input."),
)

SUMMARY_FATES = Table(
    "summary_fates",
    "other summariser and statement",
    *_KEYS,
    ("item_id", TEXT, "The statement."),
    *((column.name, column.dtype, "As in `fates`.") for column in FATES.columns if column.name in MEASURES),
)

CUTS = Table(
    "cuts",
    "artificial cut that `resummarise --cut-every` made in a session",
    ("round_id", TEXT, "What `summaries` calls it. It is in no other table, so no rate counts it."),
    ("store_id", TEXT, "Its session, which had never compacted."),
    ("cut_every", COUNT, "The tokens from one cut to the next."),
    ("round", COUNT, "Its number among the session's cuts of that size, from 1."),
    ("first_item_id", TEXT, "The event that opens its span."),
    ("last_item_id", TEXT, "The event that ends it."),
    ("timestamp", TIME, "When that was logged."),
)

TABLES = (SUMMARIES, SUMMARY_FATES, CUTS)
