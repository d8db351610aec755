"""Artificial cuts in sessions that never compacted.

Only their places are stored. Their statements and details are scored from the stored events when they are asked for,
so they follow the store's method and masking, and no table that rates are made of ever holds them.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover import schema
from holdover.fleet.compare.batches import batches, rows_of
from holdover.fleet.rates import When, moment
from holdover.schema import READING
from holdover.score import Scored, score
from holdover.store.tables import Tables

_CHARS_A_TOKEN = 4
_EVENTS_AT_ONCE = 200_000
_IN_SPAN = ~pl.col("aside") & ~pl.col("kind").is_in(["injected", "summary"])
# Should the session compact later, what follows no longer came from the full context.
_UNCOMPACTED = pl.col("epoch") == 0


def stored_cuts(store: Tables) -> pl.DataFrame:
    """The rows of `cuts`, each with its session's key and project."""
    cuts = store.scan("cuts").collect()
    return _with_sessions(cuts, _sessions(store, cuts["store_id"]))


def plan_cuts(store: Tables, every: int) -> pl.DataFrame:
    """The stored cuts of this size, and further ones wherever an uncompacted session has room for them."""
    sessions, stored = _sessions(store), store.scan("cuts").filter(cut_every=every).collect()
    last = stored.sort("round").unique("store_id", keep="last").select("store_id", "round", item_id="last_item_id")
    new = []
    for batch in batches(store, sessions.filter(rounds=0), _EVENTS_AT_ONCE, _EVENTS_AT_ONCE):
        in_spans = rows_of(store, "events", batch).filter(_IN_SPAN)
        events = in_spans.select("store_id", "item_id", "digest", "kind", "size", "timestamp").collect()
        events = events.filter(pl.col("size").sum().over("store_id") > every * _CHARS_A_TOKEN)
        events = events.join(last, on=["store_id", "item_id"], how="left", maintain_order="left")
        # If the end of the last cut is no longer in the session, nothing says where the next would start.
        is_placed = pl.col("round").is_not_null().any().over("store_id")
        events = events.filter(is_placed | ~pl.col("store_id").is_in(last["store_id"].implode()))
        new += [cut for _, own in events.group_by("store_id") for cut in _further_cuts(own, every)]
    return _with_sessions(pl.concat([stored, pl.DataFrame(new, schema.CUTS.schema, orient="row")]), sessions)


def _further_cuts(events: pl.DataFrame, every: int) -> Iterator[tuple[object, ...]]:
    """`round` marks the event at which the session's last stored cut ends."""
    made = events["round"].is_not_null().arg_true()
    start, number = (made[-1] + 1, events["round"][made[-1]]) if len(made) else (0, 0)
    # No harness parts a call from its result, or cuts when the work is over.
    ends = (events["kind"].shift(-1) != "tool_result").arg_true().to_numpy()
    reached = np.concatenate([[0], events["size"].cum_sum().to_numpy()])
    at_ends = reached[ends + 1]
    while (at := at_ends.searchsorted(reached[start] + every * _CHARS_A_TOKEN)) < len(ends):
        end, number = events.row(int(ends[at]), named=True), number + 1
        first = events["item_id"][start]
        round_id = xxh3_64_hexdigest(f"cut {every} {first} {end['item_id']} {end['digest']}".encode())
        yield round_id, end["store_id"], every, number, first, end["item_id"], end["timestamp"]
        start = int(ends[at]) + 1


def _sessions(store: Tables, wanted: pl.Series | None = None) -> pl.DataFrame:
    """Each session once, as the file that has most of it, in the order in which the store holds them."""
    sessions = store.scan("sessions").select(*READING, "store_id", "project", "events", "rounds").collect()
    fullest = sessions.sort("events", *READING).unique("store_id", keep="last").drop("events")
    fullest = fullest if wanted is None else fullest.filter(pl.col("store_id").is_in(wanted.implode()))
    held = store.scan_around("events", fullest).filter(sequence=1).select(READING).collect()
    return held.join(fullest, on=READING, maintain_order="left")


def _with_sessions(cuts: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    return sessions.drop("rounds").join(cuts.sort("cut_every", "round"), on="store_id", maintain_order="left_right")


def choose_cuts(cuts: pl.DataFrame, since: When = None, until: When = None) -> pl.DataFrame:
    """Those of a period. A cut in history that forks share counts once."""
    time = pl.col("timestamp")
    period = [time >= moment(since)] if since else []
    period += [time < moment(until, end=True)] if until else []
    return cuts.filter(pl.col("store_id") == pl.col("store_id").min().over("round_id"), *period)


def cut_events(store: Tables, cuts: pl.DataFrame) -> pl.DataFrame:
    """The events of these cuts' sessions, with `epoch` and `cut_round` as if the cuts, all of one size, were real."""
    events = rows_of(store, "events", cuts).filter(_UNCOMPACTED)
    for name, column in (("opens", "first_item_id"), ("closes", "last_item_id")):
        marks = cuts.lazy().select(*READING, pl.col("round").alias(name), item_id=column)
        events = events.join(marks, on=[*READING, "item_id"], how="left", maintain_order="left")
    opened, closing = pl.col("opens").forward_fill().over(READING), pl.col("closes").backward_fill().over(READING)
    return (
        events.with_columns(
            cut_round=pl.when(_IN_SPAN, opened == closing).then(closing),
            epoch=pl.col("closes").shift().forward_fill().over(READING).fill_null(0),
        )
        .drop("opens", "closes")
        .collect()
    )


def score_cuts(store: Tables, cuts: pl.DataFrame) -> Scored:
    """These cuts through the recipe. They are of one size, and a session's are numbered from 1 with none left out."""
    rounds = pl.concat([schema.ROUNDS.empty(), cuts], how="diagonal_relaxed").select(schema.ROUNDS.schema.names())
    scored = score(cut_events(store, cuts), rounds.with_columns(status=pl.lit("scored")), store.settings)
    # In the store, and so for `show`, all of these events are of the first epoch.
    address = pl.col("address").str.replace(r"/\d+/([^/]+)$", "/0/$1")
    return scored._replace(
        statements=scored.statements.with_columns(address), details=scored.details.with_columns(address)
    )
