"""Goes through any number of rounds in bounded memory."""

from collections.abc import Iterator

import polars as pl

from holdover.schema import READING
from holdover.store.tables import Tables


def batches(store: Tables, rounds: pl.DataFrame, most_events: int, most_rounds: int) -> Iterator[pl.DataFrame]:
    """The rounds of some whole sessions at a time. They keep the store's order, in which neighbours share a file."""
    sizes = store.scan("sessions").select(*READING, "events").collect()
    counted = rounds.group_by(READING, maintain_order=True).len()
    counted = counted.join(sizes, on=READING, how="left", maintain_order="left")
    load = pl.max_horizontal(pl.col("events") / most_events, pl.col("len") / most_rounds)
    numbered = counted.select(*READING, _batch=(load.cum_sum() - load).round(6).floor())
    for _, batch in rounds.join(numbered, on=READING, maintain_order="left").group_by("_batch", maintain_order=True):
        yield batch.drop("_batch")


def rows_of(store: Tables, table: str, sessions: pl.DataFrame) -> pl.LazyFrame:
    """A table's rows that come from these sessions, or from the sessions of these rounds."""
    readings = sessions.select(READING).unique()
    # The filter lets the scan skip other sessions' text, which a join alone would not.
    nearby = store.scan_around(table, readings).filter(pl.col("reading_id").is_in(readings["reading_id"].implode()))
    return nearby.join(readings.lazy(), on=READING, how="semi", maintain_order="left")
