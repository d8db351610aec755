"""The cut that is about to come."""

import polars as pl

from holdover.readers.frames import Frames, round_id
from holdover.readers.model import SPAN_KINDS


def with_pending_round(frames: Frames) -> Frames:
    """One session as if all that is still in context were cut now, by a round whose summary is not known."""
    sessions, events, rounds = frames
    number = rounds.height + 1
    is_cut = pl.col("kind").is_in(SPAN_KINDS) & ~pl.col("aside") & (pl.col("epoch") >= last_unclear_round(rounds))
    events = events.with_columns(
        pl.col("cut_round").fill_null(pl.when(is_cut).then(number)), pl.when(~is_cut).then("context")
    )
    pending = sessions.select(name for name in rounds.columns if name in sessions.columns).with_columns(
        round=number,
        round_id=pl.lit(round_id(f"{sessions['store_id'].item()}|pending")),
        boundary_line=0,
        status=pl.lit("unknown"),
        unknown_reason=pl.lit("summary_missing"),
    )
    return Frames(sessions, events, pl.concat([rounds, pending], how="diagonal_relaxed"))


def last_unclear_round(rounds: pl.DataFrame) -> int:
    """Whether an uncut event from before this round is still in context is not known. 0 if there is no such round."""
    return max(rounds.filter(unknown_reason="span_unclear")["round"], default=0)
