"""The tables that a run writes."""

import polars as pl

from holdover.schema.details import ROUND_COLUMNS
from holdover.schema.table import COUNT, FLAG, RATE, TEXT, TIME, Table

_SOURCE_PATH = ("source_path", TEXT, "The file that it was read from, as an absolute path or a URL.")
_SESSION_ID = ("session_id", TEXT, "The harness's id of the session. A subagent's is `parent:agent`.")
_STORE_ID = ("store_id", TEXT, "The durable log: `harness:session_id`.")
_READING_ID = ("reading_id", TEXT, "A digest of the session as it was read. With `source_path`, the key of `sessions`.")
_HARNESS = ("harness", TEXT, "The harness that wrote the log.")
_PROJECT = ("project", TEXT, "The session's working folder.")
_BEGINNING = ("beginning_missing", FLAG, "The log starts in mid-session, so `round` and `epoch` count from there.")
_EPOCH = ("epoch", COUNT, "The number of rounds before it was logged.")
_LINE = ("line", COUNT, "The line of its first appearance in the unpacked log, from 1.")
_SEQUENCE = ("sequence", COUNT, "The event's place in its session, from 1.")
_SPEAKER = ("speaker", TEXT, "`user`, `assistant`, `tool` or `harness`.")
_VIA = ("via", TEXT, "How it came, if not as a plain message: `queue`, `choice`, `answer`, `refusal` or `plan`.")
_QUESTION = ("question", TEXT, "For a `choice` or an `answer`, what the agent had asked.")

# The key of one session in one file, which every row that comes from a log carries.
READING = ("source_path", "reading_id")

SESSIONS = Table(
    "sessions",
    "session of a file",
    _SOURCE_PATH,
    _READING_ID,
    _SESSION_ID,
    _STORE_ID,
    _HARNESS,
    _PROJECT,
    ("started", TIME, "The time of its earliest event."),
    ("ended", TIME, "The time of its latest event."),
    ("events", COUNT, "Its number of events."),
    ("rounds", COUNT, "Its number of rounds, those shared with a fork or copy too."),
    _BEGINNING,
    ("parent_id", TEXT, "For a subagent, the `store_id` of the session that started it."),
)

EVENTS = Table(
    "events",
    "content block of a session",
    _SOURCE_PATH,
    _SESSION_ID,
    _STORE_ID,
    _EPOCH,
    ("item_id", TEXT, "A digest of the log's own ids. The same in a fork or copy."),
    _LINE,
    ("timestamp", TIME, "When it was logged."),
    _SPEAKER,
    ("kind", TEXT, "`text`, `thinking`, `tool_call`, `tool_result`, `summary` or `injected`."),
    ("text", TEXT, "Word for word; a summary without the harness's fixed wrapper. Null for tool calls and results."),
    ("model", TEXT, "The model that wrote it."),
    ("cut_round", COUNT, "The round that cut it. Null if none did, or if it belongs to no span."),
    _SEQUENCE,
    ("aside", FLAG, "It is on a rewound branch, or is a subagent's turn inside this log."),
    ("size", COUNT, "The characters of its content, tool input and output too."),
    ("digest", TEXT, "A check on its content, which ends its address."),
    ("tool", TEXT, "For a tool call, the tool."),
    ("target", TEXT, "For a tool call, the start of its command or pattern, or its paths, a line each."),
    ("action", TEXT, "For a tool call, what it did: `read`, `edit`, `run`, `ask` or `plan`. Null for anything else."),
    ("failed", FLAG, "For a tool call, that it failed. Null if the log has no result."),
    ("error", TEXT, "For a call that failed, the telling line of its output, with secrets masked."),
    ("result_size", COUNT, "For a tool call, the characters of its result."),
    ("tasks", TEXT, "For a call that changed the task list, the open ones, a line each. At most 200, if added singly."),
    _VIA,
    _QUESTION,
    ("context", TEXT, "`restored` if it was cut but is in context at the log's end; `cleared` if the reverse."),
    ("shown_from", COUNT, "Where the summariser's call is logged: the byte of its text from which that was shown it."),
    ("shown_to", COUNT, "The byte at which what was shown ends. Both are 0 if none of it was."),
    _READING_ID,
)

ROUNDS = Table(
    "rounds",
    "round",
    ("round_id", TEXT, "The same in every copy of the round."),
    _SESSION_ID,
    _SOURCE_PATH,
    ("round", COUNT, "Its number in the session, from 1. Its summary is the `summary` event whose `epoch` is this."),
    ("timestamp", TIME, "When the compaction happened."),
    _HARNESS,
    ("harness_version", TEXT, "Null where the harness does not log it."),
    ("model", TEXT, "The session's model at the cut."),
    ("summariser_model", TEXT, "Null if not logged."),
    ("trigger", TEXT, "`auto` or `manual`; null if not logged."),
    _PROJECT,
    ("status", TEXT, "`scored` or `unknown`."),
    ("unknown_reason", TEXT, "`summary_missing`, `summary_unreadable`, `earlier_history_missing` or `span_unclear`."),
    _STORE_ID,
    ("boundary_line", COUNT, "The line at which the log records it."),
    _BEGINNING,
    ("tags", TEXT, "A JSON object: the `--tag` labels of the run that first saw it."),
    ("tokens_before", COUNT, "The size of the context at the cut, as the harness logged it."),
    ("span_events", COUNT, "The events that it cut."),
    ("span_chars", COUNT, "Their characters, tool input and output too."),
    ("prose_chars", COUNT, "The characters of the sentences that the extractor read."),
    ("unjudged_chars", COUNT, "Those of them in a language that the extractor cannot judge."),
    ("summary_chars", COUNT, "The summary's characters."),
    ("summary_tokens", COUNT, "An estimate: a quarter of the summary's UTF-8 bytes."),
    ("summary_decision", COUNT, "With `cues`: the summary's sentences that hold a decision cue."),
    ("summary_rejected", COUNT, "The same for rejections."),
    ("summary_reason", COUNT, "The same for reasons."),
    (
        "assisted",
        FLAG,
        "holdover's hook had a hand in it, so its summary is not the summariser's work alone.",
    ),
    *ROUND_COLUMNS,
    _READING_ID,
)

STATEMENTS = Table(
    "statements",
    "statement",
    _STORE_ID,
    _EPOCH,
    ("item_id", TEXT, "`event_id.offset`, with the offset in UTF-8 bytes. Unique in the store."),
    ("event_id", TEXT, "The `item_id` of its event."),
    ("round_id", TEXT, "The round that cut it."),
    _SESSION_ID,
    _SOURCE_PATH,
    _LINE,
    ("speaker", TEXT, "`user` or `assistant`."),
    ("text", TEXT, "The sentence, word for word."),
    ("classes", pl.List(TEXT), "One or more of `decision`, `rejected`, `reason` and `constraint`."),
    ("address", TEXT, "What `holdover show` reads back."),
    _SEQUENCE,
    ("position", RATE, "Where in the span it stood, tool output counted: 0 at the start, 1 at the cut."),
    ("redundancy", RATE, "How much of it the rest of the span also said, from 0 to 1."),
    ("explains", TEXT, "For a reason: the `item_id` of the decision or rejection that it explains."),
    _VIA,
    _QUESTION,
    ("repeated", FLAG, "Its session said the same before, so rates leave it out, unless the extractor is `cues`."),
    ("shown", FLAG, "The summariser was shown it. Null unless the summariser's own call is logged."),
    _READING_ID,
)

FATES = Table(
    "fates",
    "statement and summary",
    ("item_id", TEXT, "The statement."),
    ("round_id", TEXT, "The round whose summary this is."),
    ("age", COUNT, "0 for the round that cut the statement, 1 for the next, and so on up to 5."),
    ("jaccard", RATE, "The best overlap among the candidate pairs. With `lsh` it is null below the threshold."),
    ("quoted", FLAG, "`jaccard` reaches the threshold."),
    ("p_conveyed", RATE, "The estimated probability that the summary says it in any words."),
    ("best_overlap", RATE, "The best Jaccard overlap with any sentence of the summary, for sweeps."),
    ("passage", TEXT, "The summary passage that comes closest."),
    ("p_what", RATE, "For a reason at age 0: the same probability for the decision or rejection that it explains."),
    ("p_why", RATE, "Beside `p_what`: that for the reason alone. Both are null where the two cannot be told apart."),
    # These repeat what `statements` says, so that rates need no large join. Their names keep a user's join unambiguous.
    ("cut_round_id", TEXT, "The round that cut the statement."),
    ("class_bits", COUNT, "Its classes, summed: decision 1, rejected 2, reason 4, constraint 8."),
    ("said_by", TEXT, "Its `speaker`."),
    ("is_repeat", FLAG, "Rates leave it out as `repeated`."),
    ("read_from", TEXT, "The `source_path` of the session that this row comes from."),
    ("read_as", TEXT, "That session's `reading_id`."),
)
