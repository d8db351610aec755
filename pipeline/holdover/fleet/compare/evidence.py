"""What each summariser made of the same rounds: all their statements and details, against each one's summaries."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.errors import UsageError
from holdover.fleet.compare.batches import batches, rows_of
from holdover.fleet.compare.cuts import choose_cuts, score_cuts, stored_cuts
from holdover.fleet.rates import When, own_work, select_rounds
from holdover.score import kept_against, score_against
from holdover.settings import MAX_AGE, ORIGINAL, Settings
from holdover.store.tables import Tables
from holdover.survival.order import in_order, unwrapped
from holdover.text import languages

_EVENTS_AT_ONCE, _ROUNDS_AT_ONCE = 60_000, 1000
_KEYS = ("round_id", "store_id", "round", *schema.READING)
_OF_STATEMENTS = ("round_id", "item_id", "text", "classes", "address", "speaker", "position", "redundancy")
_OF_DETAILS = ("round_id", "kind", "text", "terms", "address", "needed", "uses")


class Trial(NamedTuple):
    # The rounds that all of the summarisers have tried. Artificial ones have `cut_every`.
    rounds: pl.DataFrame
    # A row for each summariser and such round: `failed`, `summary_tokens`, `invented`, `tool_output` and `chained`.
    summaries: pl.DataFrame
    # How many rounds each has tried, these or others.
    tried: dict[str, int]


class Evidence(NamedTuple):
    """A row for each `summariser` and item. A round that it `failed` keeps nothing."""

    # With `quoted`, `p_conveyed` and `in_order`.
    statements: pl.DataFrame
    # With `kept`.
    details: pl.DataFrame
    # `in_order` against later summaries, by `age`. Only for chains.
    later: pl.DataFrame | None


def check_known(store: Tables, names: Sequence[str]) -> None:
    known = [ORIGINAL, *store.scan("summaries").select(pl.col("summariser").unique().sort()).collect().to_series()]
    for name in names:
        if name not in known:
            listed = ", ".join(known)
            raise UsageError(f"no summariser {name!r}; choose from {listed}, or add one with `holdover resummarise`")


def find_trial(store: Tables, names: Sequence[str], since: When, until: When) -> Trial:
    check_known(store, names)
    theirs = store.scan("summaries").filter(pl.col("summariser").is_in(names)).drop("text", "detail").collect()
    theirs = theirs.with_columns(failed=pl.col("status") != "scored")
    real, cuts = select_rounds(store, since, until), choose_cuts(stored_cuts(store), since, until)
    columns = ("summariser", "round_id", "failed", "summary_tokens", "invented", "tool_output", "chained")
    summaries = theirs.select(columns)
    if ORIGINAL in names:
        if theirs.height and theirs["round_id"].is_in(cuts["round_id"].implode()).all():
            raise UsageError("artificial cuts have no original summary; compare two candidates on them")
        # A summary that the log does not show is no failure of the harness's.
        own = own_work(real).filter(status="scored").select("round_id", "summary_tokens")
        invented = theirs.group_by("round_id").agg(invented=pl.col("original_invented").min())
        own = own.join(invented, on="round_id", how="left")
        own = own.with_columns(summariser=pl.lit(ORIGINAL), failed=False, tool_output=True, chained=True)
        summaries = pl.concat([summaries, own.select(columns)])
    rounds = pl.concat([real, cuts.select(*_KEYS, "cut_every")], how="diagonal")
    summaries = summaries.join(rounds.select("round_id", "store_id"), on="round_id")
    tried = dict.fromkeys(names, 0) | dict(summaries["summariser"].value_counts().rows())
    summaries = summaries.filter(pl.len().over("round_id") == len(set(names)))
    return Trial(rounds.join(summaries, on="round_id", how="semi", maintain_order="left"), summaries, tried)


def gather(store: Tables, trial: Trial, names: Sequence[str]) -> Iterator[Evidence]:
    """Some sessions at a time."""
    settings, chained = store.settings, trial.summaries["chained"].fill_null(False).all()
    for (every,), alike in trial.rounds.group_by("cut_every", maintain_order=True):
        cuts = stored_cuts(store).filter(cut_every=every) if every else None
        for rounds in batches(store, alike, _EVENTS_AT_ONCE, _ROUNDS_AT_ONCE):
            statements, details = _items(store, rounds, cuts)
            summaries = _summaries(store, rounds, names)
            places = summaries.select("summariser", "round_id", "store_id", "round_row", "failed")
            texts = summaries.select("round_row", pl.col("summary").fill_null(""))
            joined = texts.with_columns(unwrapped(pl.col("summary")))
            yield Evidence(
                _measure(statements.join(places, on="round_id"), texts, joined, settings),
                kept_against(details.join(places, on="round_id"), joined),
                _later(statements, summaries, joined, settings) if chained else None,
            )


def _items(store: Tables, rounds: pl.DataFrame, cuts: pl.DataFrame | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    if cuts is None:
        statements, details = (rows_of(store, table, rounds) for table in ("statements", "details"))
    else:
        scored = score_cuts(store, cuts.join(rounds, on="store_id", how="semi"))
        statements, details = scored.statements.lazy(), scored.details.lazy()
    wanted = pl.col("round_id").is_in(rounds["round_id"].implode())
    counted = pl.col("repeated").ne_missing(True) | pl.lit(store.settings.extractor == "cues")
    return (
        statements.filter(wanted, counted).select(_OF_STATEMENTS).collect(),
        details.filter(wanted).select(_OF_DETAILS).collect(),
    )


def _summaries(store: Tables, rounds: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    wanted = pl.col("round_id").is_in(rounds["round_id"].implode()) & pl.col("summariser").is_in(names)
    found = store.scan("summaries").filter(wanted).select("summariser", "round_id", summary="text").collect()
    if ORIGINAL in names:
        events = rows_of(store, "events", rounds).filter(kind="summary").collect()
        own = schema.with_summaries(rounds.with_columns(status=pl.lit("scored")), events)
        found = pl.concat([found, own.with_columns(summariser=pl.lit(ORIGINAL)).select(found.columns)])
    found = found.join(rounds.select("round_id", "store_id", "round"), on="round_id")
    return found.with_columns(failed=pl.col("summary").is_null()).with_row_index("round_row")


def _measure(statements: pl.DataFrame, texts: pl.DataFrame, joined: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """`quoted` and `p_conveyed` are of the summaries as they stand, so that they agree with the store's."""
    found = _in_order(statements, joined, settings)
    wrapped = texts.filter(texts["summary"] != joined["summary"])
    is_wrapped = pl.col("round_row").is_in(wrapped["round_row"].implode())
    again = found.filter(is_wrapped)
    return pl.concat([found.filter(~is_wrapped), score_against(again, wrapped, settings) if again.height else again])


def _in_order(statements: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    if statements.is_empty():
        measures = {name: schema.FATES.schema[name] for name in schema.MEASURES} | {"in_order": pl.Float64()}
        return statements.hstack(pl.DataFrame(schema=measures))
    measured = score_against(statements, summaries, settings)
    passages = measured.select(text=pl.col("passage").drop_nulls().unique()).with_row_index("closest")
    placed = extract.with_words(measured, settings).join(
        passages, left_on="passage", right_on="text", how="left", maintain_order="left"
    )
    stop_words = languages.stop_words(settings.language) if settings.language else None
    return measured.with_columns(in_order(placed, extract.with_words(passages, settings)["words"], stop_words))


def _later(statements: pl.DataFrame, summaries: pl.DataFrame, texts: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    ages = pl.DataFrame({"age": range(1, MAX_AGE + 1)})
    cut = summaries.select("summariser", "store_id", "round_id", "round").join(ages, how="cross")
    pairs = cut.with_columns(pl.col("round") + pl.col("age")).join(
        summaries.select("summariser", "store_id", "round", "round_row"), on=["summariser", "store_id", "round"]
    )
    return _in_order(statements.join(pairs, on="round_id"), texts, settings)
