"""Keeps other summarisers' summaries in the store, scored exactly as the harness's own. None is ever given up."""

from datetime import UTC, datetime
from itertools import count

import polars as pl

from holdover import schema
from holdover.privacy.tables import redact_rows
from holdover.score import score_against
from holdover.settings import Settings
from holdover.slices import by_size
from holdover.store.draft import Draft
from holdover.text.tokens import estimated_tokens

_KEY = ["summariser", "round_id"]
_SCORED = pl.col("status") == "scored"
# Summaries are scored about this many tokens at a time. One can be as long as its span.
_TOKENS_AT_ONCE = 1 << 20


def add(draft: Draft, name: str, summaries: pl.DataFrame) -> None:
    """Add rows of `summaries`, less the columns that follow from the others. Only a failure gives way to a new row."""
    # A session may have been erased while its summary was being written.
    sessions = draft.scan_around("sessions", summaries).collect()
    new = summaries.join(sessions, on="store_id", how="semi", maintain_order="left")
    same = (pl.col("summariser") == name) & pl.col("round_id").is_in(new["round_id"].implode())
    earlier = draft.scan("summaries").filter(same).select("round_id", "status").collect()
    new = new.join(earlier.filter(_SCORED), on="round_id", how="anti", maintain_order="left")
    if (earlier["status"] != "scored").any():
        draft.rewrite("summaries", same & ~_SCORED)
    if draft.settings.redact:
        new = redact_rows(new, sessions)
    new = new.with_columns(
        summariser=pl.lit(name),
        status=pl.when(pl.col("text").is_null()).then(pl.lit("unknown")).otherwise(pl.lit("scored")),
        summary_tokens=estimated_tokens(pl.col("text")),
        made=datetime.now(UTC),
    )
    draft.append("summaries", new)
    draft.append("summary_fates", score_summaries(draft, new, draft.settings))


def rename(draft: Draft, old: str, new: str) -> None:
    """Give a summariser another name, in its judges' labels too."""
    for table in schema.PAID:
        if "summariser" in table.schema:
            named = pl.col("summariser") == old
            draft.rewrite(table.name, named, lambda rows: rows.with_columns(summariser=pl.lit(new)))


def set_aside(draft: Draft, name: str) -> str | None:
    """Free a name. Gives the one that its summaries now have, or None if it had nothing but failures."""
    rows = draft.scan("summaries").group_by("summariser").agg(_SCORED.any()).collect()
    if name not in rows.filter("status")["summariser"]:
        draft.rewrite("summaries", pl.col("summariser") == name)
        return None
    numbered = (f"{name.partition('@')[0]}@{number}" for number in count(1))
    free = next(candidate for candidate in numbered if candidate not in rows["summariser"])
    rename(draft, name, free)
    return free


def score_summaries(draft: Draft, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The rows of `summary_fates` for these rows of `summaries`."""
    scored = summaries.filter(_SCORED).with_row_index("round_row")
    found = [schema.SUMMARY_FATES.empty()]
    for batch in by_size(scored, pl.col("summary_tokens"), _TOKENS_AT_ONCE) if scored.height else ():
        statements = (
            draft.scan_parts(draft.parts_with(batch["round_id"]), "statements")
            .filter(pl.col("round_id").is_in(batch["round_id"].implode()))
            .select("round_id", "item_id", "text", "classes")
            .collect()
            .join(batch.select(*_KEY, "store_id", "round_row"), on="round_id")
            .sort("round_row", "item_id")
        )
        if statements.height:
            measured = score_against(statements, batch.select("round_row", summary="text"), settings)
            found.append(schema.SUMMARY_FATES.conform(measured))
    return pl.concat(found)
