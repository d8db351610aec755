"""The harness's own summaries with holdover's carry-over added, to be measured like any summariser's."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import polars as pl

from holdover.experiments.resummarise.spans import Span
from holdover.fleet.compare.batches import rows_of
from holdover.llm import Reply
from holdover.schema import READING
from holdover.session.carry_over import carry_over
from holdover.session.history import Past
from holdover.store.tables import Tables


def carried(store: Tables, rounds: pl.DataFrame, spans: Iterable[Span], max_chars: int) -> Iterator[tuple[Span, Reply]]:
    """For the spans of these rounds, which are of a few sessions."""
    tables, settings = [rows_of(store, name, rounds).collect() for name in Past._fields], store.settings
    places = {round_id: place for round_id, *place in rounds.select("round_id", "round", *READING).iter_rows()}

    @lru_cache(1)
    def past(*reading: str) -> Past:
        return Past(*(table.filter(**dict(zip(READING, reading, strict=True))) for table in tables))

    for span in spans:
        number, *reading = places[span.round_id]
        added = carry_over(past(*reading), number, span.original, max_chars, settings)
        # It quotes the log, earlier rounds too, so none of it is invented.
        span = span._replace(context=f"{span.context}\n{added}")
        yield span, Reply("\n\n".join(filter(None, [span.original, added])))
