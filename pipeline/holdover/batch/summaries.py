"""Scores other summarisers' summaries exactly as the harness's own, and keeps them in the store."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.privacy.tables import redact_rows
from holdover.score import score_against
from holdover.settings import Settings
from holdover.store.draft import Draft
from holdover.text.tokens import estimated_tokens

_KEY = ["summariser", "round_id"]
# Summaries are scored about this many tokens at a time. One can be as long as its span.
_TOKENS_AT_ONCE = 1 << 20


class Summary(NamedTuple):
    round_id: str
    store_id: str
    text: str | None
    # Why there is no text.
    detail: str | None
    input_tokens: int | None
    tool_output: bool | None


def save(draft: Draft, name: str, recipe: str, summaries: Sequence[Summary], *, replace: bool = False) -> None:
    """Add these, in place of the name's earlier ones for the same rounds, or with `replace` for any round."""
    columns = {field: schema.SUMMARIES.schema[field] for field in Summary._fields}
    new = pl.DataFrame(summaries, columns, orient="row")
    # A session may have been erased while its summary was being written.
    sessions = draft.read("sessions")
    new = new.join(sessions, on="store_id", how="semi")
    if draft.settings.redact:
        new = redact_rows(new, sessions)
    new = new.with_columns(
        summariser=pl.lit(name),
        status=pl.when(pl.col("text").is_null()).then(pl.lit("unknown")).otherwise(pl.lit("scored")),
        summary_tokens=estimated_tokens(pl.col("text")),
        recipe=pl.lit(recipe),
        made=datetime.now(UTC),
        chained=None,
        invented=None,
        original_invented=None,
    )
    for table, rows in ((schema.SUMMARIES, new), (schema.SUMMARY_FATES, score_summaries(draft, new, draft.settings))):
        kept = draft.read(table.name).join(new, on=_KEY, how="anti")
        kept = kept.filter(pl.col("summariser") != name) if replace else kept
        draft.replace(table.name, pl.concat([kept, table.conform(rows)]).sort(_KEY, maintain_order=True))
    draft.commit()


def score_summaries(draft: Draft, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    scored = summaries.filter(pl.col("status") == "scored").with_row_index("round_row")
    found = [schema.SUMMARY_FATES.empty()]
    for _, batch in scored.group_by(pl.col("summary_tokens").cum_sum() // _TOKENS_AT_ONCE, maintain_order=True):
        statements = (
            draft.scan("statements")
            .filter(pl.col("round_id").is_in(batch["round_id"].implode()))
            .select("round_id", "item_id", "text", "classes", "speaker")
            .collect()
            .join(batch.select(*_KEY, "store_id", "round_row"), on="round_id")
            .sort("round_row", "item_id")
        )
        if statements.height:
            found.append(
                schema.SUMMARY_FATES.conform(
                    score_against(statements, batch.select("round_row", summary="text"), settings)
                )
            )
    return pl.concat(found)
