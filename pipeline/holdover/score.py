"""The recipe: events and rounds in; statements, their fates and details out. One session and a fleet both come here."""

from typing import NamedTuple

import polars as pl
from xxhash import xxh3_64_intdigest

from holdover import extract, schema
from holdover.extract import learned
from holdover.extract.details import find_details, trace_activity, trace_calls
from holdover.extract.rework import count_rework
from holdover.extract.sizes import describe_rounds
from holdover.extract.spans import SLICE_CHARS, in_slices, number_spans
from holdover.extract.statements import FOUND, PLACE, place_sentences, read_spans
from holdover.memo import Memo, Recall, take_down
from holdover.memory import give_back
from holdover.schema.details import DETAILS
from holdover.settings import MAX_AGE, Settings
from holdover.slices import by_size, copied, gathered
from holdover.survival import conveyed
from holdover.survival.details import with_kept
from holdover.survival.fates import MEASURED, describe_fates, measure, measure_fates
from holdover.survival.pairs import Pairing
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

    details, rework = _details_and_rework(events, rounds, recall)
    pairing = Pairing(rounds, events)
    statements, counts, fates = _read_and_measure(events, rounds, recall, pairing, settings)
    give_back(events)
    statements = place_sentences(statements, events, rounds)
    fates = fates.with_columns(statement=statements.select(PLACE).to_series().search_sorted(fates["statement"]))
    fates = pl.concat([fates, *recall.fates(statements, pairing)], how="vertical_relaxed")
    fates = describe_fates(_in_order(fates), statements, rounds, settings)
    rounds = describe_rounds(rounds, events, counts, rework)
    return Scored(*map(schema.Table.conform, tables, (rounds, statements, fates, details)))


def _details_and_rework(
    events: pl.DataFrame, rounds: pl.DataFrame, recall: Recall
) -> tuple[pl.DataFrame, pl.DataFrame]:
    calls = trace_calls(events, rounds)

    def trace(new: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        activity = trace_activity(calls, new)
        return recall.kept(find_details(activity, events, rounds), with_kept), count_rework(activity)

    return recall.details(calls, trace)


def _read_and_measure(
    events: pl.DataFrame, rounds: pl.DataFrame, recall: Recall, pairing: Pairing, settings: Settings
) -> tuple[pl.DataFrame, ...]:
    """All statements, each round's counts, and the new fates, in which a `statement` is named by its PLACE.

    A statement's words are kept only for as long as a later summary is to be held against them.
    """
    statements, counts, fates = [*recall.statements], recall.counts(), [pl.DataFrame(schema=MEASURED)]
    followed = recall.followed(settings)
    for some in in_slices(recall.new(rounds), events):
        said = read_spans(events, some, settings)
        statements.append(said.statements.select(FOUND))
        counts.append(said.counts)
        held = pl.concat([said.statements, *followed], how="diagonal_relaxed")
        if (pairs := pairing.pairs(held, some)).height:
            measured = measure_fates(held, said.passages, pairs, settings).select(MEASURED.names())
            fates.append(measured.with_columns(held.select(statement=PLACE)[measured["statement"]]))
        ahead = held.filter(pl.col("round_row") + MAX_AGE > pl.lit(some["round_row"].max()))
        followed = [ahead.with_columns(pl.col("words").list.eval(copied(pl.element())))]
    return tuple(pl.concat(found, how="vertical_relaxed") for found in (statements, counts, fates))


def _in_order(fates: pl.DataFrame) -> pl.DataFrame:
    """It empties the given frame a column at a time, so that only one is held twice."""
    order = fates.select((pl.col("statement").cast(pl.Int64) * (MAX_AGE + 1) + pl.col("age")).arg_sort()).to_series()
    return pl.DataFrame([fates.drop_in_place(name).rechunk().gather(order) for name in fates.columns])


def find_held(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings, memo: Memo | None = None) -> Held:
    """What the spans held, with nothing measured against their summaries."""
    if rounds.is_empty():
        return Held(schema.STATEMENTS.empty(), DETAILS.empty().drop("kept"), None)
    events, rounds = number_spans(events, rounds)
    rounds = rounds.with_columns(summary=pl.lit(None, pl.String))
    recall, calls = Recall.of(memo, events, rounds, memo_seed(settings)), trace_calls(events, rounds)
    new = (
        read_spans(events, some, settings).statements.select(FOUND) for some in in_slices(recall.new(rounds), events)
    )
    found = pl.concat([*recall.statements, *new], how="vertical_relaxed")
    give_back(events)
    statements = schema.STATEMENTS.conform(place_sentences(found, events, rounds))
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
    ours = statements.select("text", "classes", round_row).with_row_index("row").sort("round_row")
    summaries = summaries.select(round_row, "summary").sort("round_row")
    theirs = summaries.select(pl.col("summary").str.len_bytes().fill_null(0).cast(pl.Int64).cum_sum()).to_series()
    sizes = ours.join_asof(summaries.select("round_row", so_far=theirs), on="round_row").select(
        pl.col("text").str.len_bytes() + pl.col("so_far").fill_null(0).diff().fill_null(0)
    )
    measured = []
    for some in by_size(ours, sizes.to_series(), SLICE_CHARS):
        due = summaries.join(some, on="round_row", how="semi", maintain_order="left")
        passages = extract.split_summaries(due, settings).with_columns(copied(pl.col("text")))
        pairs = some.select("round_row").with_row_index("statement")
        measured.append(measure(extract.with_words(some, settings), passages, pairs, settings).select(schema.MEASURES))
    return statements.with_columns(gathered(pl.concat(measured), ours["row"].arg_sort()))


def kept_against(details: pl.DataFrame, summaries: pl.DataFrame) -> pl.DataFrame:
    """The same for `kept`, of stored details that have `kind`, `text`, `terms` and `round_row`."""
    round_row = pl.col("round_row").cast(pl.UInt32)
    return details.with_columns(with_kept(details.with_columns(round_row), summaries.with_columns(round_row))["kept"])


def method(settings: Settings) -> dict[str, str]:
    """The versions of all that decides a result, beside the settings."""
    fitted = {"extractor": learned.MODEL_VERSION} if settings.extractor == "learned" and not settings.language else {}
    return {"rules": RULES_VERSION, "conveyed": conveyed.MODEL_VERSION} | fitted
