"""The harness's own summaries with holdover's carry-over added, to be measured like any summariser's."""

from collections.abc import Iterator

import polars as pl

from holdover.experiments.resummarise.spans import Span
from holdover.fleet.compare.batches import rows_of
from holdover.llm import Reply
from holdover.schema import READING
from holdover.session.carry_over import carry_over
from holdover.session.history import Past
from holdover.store.tables import Tables


def carried(store: Tables, rounds: pl.DataFrame, spans: list[Span], max_chars: int) -> Iterator[tuple[Span, Reply]]:
    """For the spans of these rounds, which are of a few sessions."""
    tables, settings = [rows_of(store, name, rounds).collect() for name in Past._fields], store.settings
    by_id = {span.round_id: span for span in spans}
    for reading, own in rounds.group_by(READING, maintain_order=True):
        past = Past(*(table.filter(**dict(zip(READING, reading, strict=True))) for table in tables))
        for round_id, number in own.select("round_id", "round").iter_rows():
            if span := by_id.get(round_id):
                added = carry_over(past, number, span.original, max_chars, settings)
                # It quotes the log, earlier rounds too, so none of it is invented.
                span = span._replace(context=f"{span.context}\n{added}")
                yield span, Reply("\n\n".join(filter(None, [span.original, added])))
