"""The tables of an audit: what each sample could have drawn, what it drew, and what the judge said."""

import polars as pl

from holdover.schema.table import COUNT, FLAG, RATE, TEXT, TIME, Table

_SAMPLE = ("sample", TEXT, "The sample's id.")
_ROUND = (("round_id", TEXT, "The round."), ("store_id", TEXT, "Its session."))
_SUMMARISER = ("summariser", TEXT, "Whose summary is read: `original`, or a name given to `resummarise`.")
_JUDGE = ("judge", TEXT, "Who labels.")
_ADDRESS = ("address", TEXT, "The sentence.")
_TEXT = ("text", TEXT, "The sentence, word for word.")
_CHANCE = ("chance", RATE, "Its chance of being drawn.")

SAMPLES = Table(
    "samples",
    "sample, summariser and round that it could have drawn",
    _SAMPLE,
    *_ROUND,
    _SUMMARISER,
    _JUDGE,
    ("paired", FLAG, "The sample is read against two summarisers, and serves only to compare them."),
    ("expected", RATE, "How many sentences it would draw from the round on average."),
    ("span_events", COUNT, "The round's, when the sample was drawn."),
    ("prose_chars", COUNT, "The same."),
    ("summary_chars", COUNT, "The same."),
    ("thinking", FLAG, "It could draw from reasoning text."),
    ("made", TIME, "When it was drawn."),
)

DRAWS = Table(
    "draws",
    "sample and sentence that it drew, labelled or not",
    _SAMPLE,
    *_ROUND,
    _ADDRESS,
    _TEXT,
    ("call", COUNT, "The call that holds it, in the random order in which they are made."),
    _CHANCE,
    ("item_id", TEXT, "As in `statements`."),
    ("event_id", TEXT, "The same."),
    ("speaker", TEXT, "The same."),
    ("position", RATE, "The same."),
    ("redundancy", RATE, "The same."),
    ("shown", FLAG, "The same."),
)

LABELS = Table(
    "labels",
    "sentence, summariser and judge",
    _ADDRESS,
    *_ROUND,
    _SUMMARISER,
    _JUDGE,
    ("classes", pl.List(TEXT), "The classes that the judge gave it, which may be none."),
    ("verdict", TEXT, "`kept`, `partial` or `lost`. Null if it has no class."),
    ("contradicted", FLAG, "It is lost, and the summary says the opposite."),
    _CHANCE,
    _SAMPLE,
    ("made", TIME, "When it was stored. Where a sheet was corrected, the later row counts."),
)

CLAIMS = Table(
    "claims",
    "summary's sentence that a judge held against the log",
    _SAMPLE,
    *_ROUND,
    _SUMMARISER,
    _JUDGE,
    _TEXT,
    ("invented", FLAG, "The closest passages of the log do not bear it out."),
    ("chance", RATE, "How often it would be drawn on average."),
)

TABLES = (SAMPLES, DRAWS, LABELS, CLAIMS)
