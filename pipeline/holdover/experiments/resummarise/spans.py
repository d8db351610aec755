"""What the original summariser saw: the previous summary and the span, with tool output where the log still exists."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from holdover import files, schema
from holdover.llm import transcript
from holdover.privacy.masking import redact_texts, repository_names
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from holdover.stats.lots import lots
from holdover.store.tables import Tables
from holdover.text.tokens import estimated_tokens

_TOOL_KINDS = ("tool_call", "tool_result")
# The events of this many sessions are in memory at a time.
_SESSIONS_AT_ONCE = 32


class Span(NamedTuple):
    round_id: str
    store_id: str
    text: str
    tool_output: bool

    @property
    def tokens(self) -> int:
        return estimated_tokens(self.text)


def sample_rounds(rounds: pl.DataFrame, sample: int | None, seed: int) -> pl.DataFrame:
    """The rounds whose span is known. A larger sample with the same seed holds the smaller one."""
    known = rounds.filter(pl.col("span_events") > 0)
    if sample is None:
        return known
    return known[lots(known["round_id"], seed).arg_sort().head(sample)]


def spans(store: Tables, rounds: pl.DataFrame, redact: bool) -> Iterator[Span]:
    settings, key = store.settings, list(schema.READING)
    kinds = ["text", "summary", *_TOOL_KINDS, *["thinking"] * settings.thinking]
    for readings in rounds.select(key).unique().sort(key).iter_slices(_SESSIONS_AT_ONCE):
        events = store.scan_around("events", readings).join(readings.lazy(), on=key, how="semi")
        by_session = events.filter(pl.col("kind").is_in(kinds)).collect().partition_by(key, as_dict=True)
        for reading, theirs in rounds.join(readings, on=key).sort(*key, "round").group_by(key, maintain_order=True):
            found, projects = _with_tool_text(by_session[reading].sort("sequence"), reading[0])
            names = repository_names([*projects, *theirs["project"]])
            for round_id, store_id, number in theirs.select("round_id", "store_id", "round").iter_rows():
                previous = found.filter(pl.col("kind") == "summary", pl.col("epoch") == number - 1)
                span = found.filter(pl.col("cut_round") == number)
                text = "\n\n".join(pl.concat([previous, span]).select(transcript.entry()).to_series())
                if redact or settings.redact:
                    [text] = redact_texts([text], names)
                yield Span(round_id, store_id, text, span["text"].null_count() == 0)


def _with_tool_text(events: pl.DataFrame, path: str) -> tuple[pl.DataFrame, list[str | None]]:
    """The events with the tool input and output that the log still has unchanged, and the log's project."""
    sessions = read_log(path, keep_tool_text=True).sessions if files.exists(path) else ()
    same = [(path, session) for session in sessions if session.store_id == events["store_id"][0]]
    logged = to_frames(same).events.filter(pl.col("kind").is_in(_TOOL_KINDS)).select("item_id", "digest", logged="text")
    joined = events.join(logged.unique("item_id"), on=["item_id", "digest"], how="left", maintain_order="left")
    return joined.with_columns(text=pl.coalesce("text", "logged")), [session.project for _, session in same]
