"""The tables of other summarisers' results."""

from holdover.schema.core import FATES
from holdover.schema.table import COUNT, FLAG, TEXT, TIME, Table

_KEYS = (
    ("summariser", TEXT, "The name given to `resummarise`."),
    ("round_id", TEXT, "The round whose span was summarised."),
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
)

SUMMARY_FATES = Table(
    "summary_fates",
    "other summariser and statement",
    *_KEYS,
    ("item_id", TEXT, "The statement."),
    *((column.name, column.dtype, "As in `fates`.") for column in FATES.columns if column.name in MEASURES),
)
