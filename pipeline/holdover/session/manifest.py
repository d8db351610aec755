"""Everything that each round cut. It is mechanical: no model, and no judgement of what mattered."""

import msgspec
import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.session.framed import FramedSession
from holdover.session.items import structs
from holdover.session.scored import iso, unknown_reasons


class CutRound(msgspec.Struct):
    round: int
    round_id: str
    status: str
    unknown_reason: str | None
    trigger: str | None
    timestamp: str | None
    items: int
    size: int


class CutItem(msgspec.Struct):
    address: str
    store_id: str
    epoch: int
    item_id: str
    kind: str
    size: int
    speaker: str
    tool: str | None
    line: int
    sequence: int
    round: int
    # The agent has it again, as after a rewind.
    in_context: bool


class Manifest(msgspec.Struct):
    session_id: str
    store_id: str
    source_path: str
    # The cut is about to happen, so what it will keep is not known.
    provisional: bool
    rounds: list[CutRound]
    items: list[CutItem]
    notes: list[str]


def manifest(session: FramedSession, round_: int | None = None, *, provisional: bool = False) -> Manifest:
    """It names each item and quotes none, so it can be kept or shared where the log cannot."""
    events, rounds = session.events, session.rounds
    if round_ is not None:
        if not 1 <= round_ <= rounds.height:
            raise UsageError(f"there is no round {round_}: this session has {rounds.height}")
        rounds = rounds.filter(round=round_)
    items = events.filter(pl.col("cut_round").is_in(rounds["round"].implode())).with_columns(
        address=schema.address(), round="cut_round", in_context=schema.IN_CONTEXT
    )
    sizes = items.group_by("round").agg(items=pl.len(), size=pl.col("size").sum())
    described = rounds.join(sizes, on="round", how="left", maintain_order="left").with_columns(
        iso(pl.col("timestamp")), pl.col("items", "size").fill_null(0)
    )
    return Manifest(
        session_id=session.session_id,
        store_id=session.store_id,
        source_path=session.path,
        provisional=provisional,
        rounds=structs(CutRound, described),
        items=structs(CutItem, items),
        notes=unknown_reasons(rounds) + ["no_compactions_in_this_session"] * rounds.is_empty(),
    )
