"""The recipe: events and rounds in; statements, their fates and details out. One session and a fleet both come here."""

from typing import NamedTuple

import polars as pl
from xxhash import xxh3_64_intdigest

from holdover import extract, schema
from holdover.extract import learned
from holdover.extract.details import find_details, trace_activity, trace_calls
from holdover.extract.rework import count_rework
from holdover.extract.sizes import describe_rounds
from holdover.extract.spans import in_slices, number_spans
from holdover.extract.statements import place_sentences, read_spans
from holdover.memo import Memo, Recall, take_down
from holdover.schema.details import DETAILS
from holdover.settings import Settings
from holdover.survival import conveyed
from holdover.survival.details import with_kept
from holdover.survival.fates import describe_fates, measure, measure_fates
from holdover.survival.pairs import pair_with_summaries
from holdover.version import VERSION

# Raise this when a change to any stage changes results, so that stores are scored again and never mix methods.
RULES_VERSION = "4"


class Scored(NamedTuple):
    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame
    details: pl.DataFrame


class Held(NamedTuple):
    statements: pl.DataFrame
    details: pl.DataFrame
    # For the next `find_held`. It has no text of the log.
    memo: Memo | None


def score(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings, memo: Memo | None = None) -> Scored:
    """Score whole sessions. Each session's events are together and in order. A `memo` only saves work."""
    tables = [schema.TABLES[name] for name in Scored._fields]
    if rounds.is_empty():
        return Scored(*(table.empty() for table in tables))
    events, rounds = number_spans(events, rounds)
    recall = Recall.of(memo, events, rounds, memo_seed(settings))

    said = recall.said(read_spans(events, recall.new(rounds), settings), settings)
    statements = place_sentences(said.statements, events, rounds)
    pairs = pair_with_summaries(statements, rounds, events)
    fates = recall.fates(pairs, statements, lambda new: measure_fates(statements, said.passages, new, settings))
    fates = describe_fates(fates, statements, rounds, settings)

    calls = trace_calls(events, rounds)

    def trace(new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        activity = trace_activity(calls, new)
        return recall.kept(find_details(activity, events, rounds), with_kept), count_rework(activity)

    details, rework = recall.details(calls, trace)
    rounds = describe_rounds(rounds, events, said.counts, rework)
    return Scored(*map(schema.Table.conform, tables, (rounds, statements, fates, details)))


def find_held(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings, memo: Memo | None = None) -> Held:
    """What the spans held, with nothing measured against their summaries."""
    if rounds.is_empty():
        return Held(schema.STATEMENTS.empty(), DETAILS.empty().drop("kept"), None)
    events, rounds = number_spans(events, rounds)
    rounds = rounds.with_columns(summary=pl.lit(None, pl.String))
    recall, calls = Recall.of(memo, events, rounds, memo_seed(settings)), trace_calls(events, rounds)
    said = recall.said(read_spans(events, recall.new(rounds), settings), settings)
    statements = schema.STATEMENTS.conform(place_sentences(said.statements, events, rounds))
    details = pl.concat(find_details(trace_activity(calls, some), events, rounds) for some in in_slices(rounds, events))
    return Held(statements, DETAILS.conform(details.with_columns(kept=None)).drop("kept"), recall.bare(statements))


def memo_of(events: pl.DataFrame, scored: Scored, settings: Settings) -> Memo:
    """What `score` can use again of sessions that this version scored with these settings."""
    return take_down(*number_spans(events, scored.rounds), scored, memo_seed(settings))


def memo_seed(settings: Settings) -> int:
    """Another method's memo matches no round. Polars' digests may change with its version."""
    return xxh3_64_intdigest(repr((settings, method(settings), VERSION, pl.__version__)).encode())


def score_against(statements: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the MEASURES to stored statements, against any summaries and exactly as against their own.

    `statements` has `text`, `classes` and `round_row`, an integer that names the one of the `summaries` to hold it
    against. Those have `round_row` and `summary`.
    """
    round_row = pl.col("round_row").cast(pl.UInt32)
    ours = extract.with_words(statements.select("text", "classes", round_row), settings)
    passages = extract.split_summaries(summaries.with_columns(round_row).sort("round_row"), settings)
    measured = measure(ours, passages, ours.select("round_row").with_row_index("statement"), settings)
    return statements.with_columns(measured.select(schema.MEASURES))


def kept_against(details: pl.DataFrame, summaries: pl.DataFrame) -> pl.DataFrame:
    """The same for `kept`, of stored details that have `kind`, `text`, `terms` and `round_row`."""
    round_row = pl.col("round_row").cast(pl.UInt32)
    return details.with_columns(with_kept(details.with_columns(round_row), summaries.with_columns(round_row))["kept"])


def method(settings: Settings) -> dict[str, str]:
    """The versions of all that decides a result, beside the settings."""
    fitted = {"extractor": learned.MODEL_VERSION} if settings.extractor == "learned" and not settings.language else {}
    return {"rules": RULES_VERSION, "conveyed": conveyed.MODEL_VERSION} | fitted
