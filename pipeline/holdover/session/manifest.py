"""Everything that each round cut. It is mechanical: no model, and no judgement of what mattered."""

from typing import Any

import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.readers.frames import to_frames
from holdover.readers.locate import Found
from holdover.session.scored import iso


def manifest(found: Found, round_: int | None = None) -> dict[str, Any]:
    """It names each item and quotes none, so it can be kept or shared where the log cannot."""
    _, events, rounds = to_frames([(found.path, found.session)])
    if round_ is not None:
        if not 1 <= round_ <= rounds.height:
            raise UsageError(f"there is no round {round_}: this session has {rounds.height}")
        rounds = rounds.filter(round=round_)
    items = events.filter(pl.col("cut_round").is_in(rounds["round"].implode())).select(
        schema.address().alias("address"),
        *("store_id", "epoch", "item_id", "kind", "size", "speaker", "tool", "line", "sequence"),
        round="cut_round",
    )
    sizes = items.group_by("round").agg(items=pl.len(), size=pl.col("size").sum())
    described = rounds.join(sizes, on="round", how="left", maintain_order="left").select(
        *("round", "round_id", "status", "unknown_reason", "trigger"),
        iso(pl.col("timestamp")),
        pl.col("items", "size").fill_null(0),
    )
    return {
        "session_id": found.session.session_id,
        "store_id": found.session.store_id,
        "source_path": found.path,
        "provisional": False,
        "rounds": described.to_dicts(),
        "items": items.to_dicts(),
        "notes": rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list()
        + ["no_compactions_in_this_session"] * rounds.is_empty(),
    }
