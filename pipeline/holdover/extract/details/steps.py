"""A session as the agent's steps, and where among them each cut fell."""

import polars as pl

from holdover.schema.details import SOON
from holdover.settings import NO_SPAN_REASONS


def number_steps(events: pl.DataFrame, rounds: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The conversation's messages and calls, and a row for each round's cut.

    `step` counts the steps before an event, through all sessions, and a cut's `cut_step` those before the cut.
    The event was in context at the cuts from `next_round_row` up to, but not at, `left_at`. It has `strayed` if it
    was left there by a round that does not say what it cut. With `no_action`, no call of its session says what it did.
    """
    kind = pl.col("kind")
    is_reply = (kind == "text") & (pl.col("speaker") == "assistant") & kind.shift(-1).ne_missing("tool_call")
    is_step = ((kind == "tool_call") | is_reply).cast(pl.Int64)
    spoken = (
        events.lazy()
        .filter(kind.is_in(["text", "tool_call"]), ~pl.col("aside"))
        .select(
            *("block", "session", "sequence", "epoch", "round_row", "speaker", "kind", "text"),
            *("action", "target", "failed", "error", "result_size", "tasks"),
            next_round_row=(pl.col("first_round_row") + pl.col("epoch")).cast(pl.UInt32),
            step=is_step.cum_sum() - is_step,
            is_step=is_step,
            no_action=pl.col("action").is_null().all().over("session"),
        )
        .collect()
    )
    cuts = _cuts(spoken, rounds)
    # Nobody knows what such a round cut, so nothing is taken to have outlived it.
    unclear = cuts.filter(rounds["unknown_reason"].is_in(NO_SPAN_REASONS)).select("session", unclear="round_row")
    spoken = spoken.join_asof(
        unclear, left_on="next_round_row", right_on="unclear", by="session", strategy="forward", check_sortedness=False
    )
    end = cuts.group_by("session").agg(end=pl.col("round_row").max() + 1)
    spoken = spoken.join(end, on="session", maintain_order="left")
    strayed = pl.col("round_row").is_null() & pl.col("unclear").is_not_null()
    spoken = spoken.with_columns(left_at=pl.coalesce("round_row", "unclear", "end"), strayed=strayed)
    return spoken.drop("unclear", "end"), cuts


def _cuts(spoken: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """`room` is how many steps there are on both sides before another cut or an end of the log."""
    between = spoken.lazy().group_by("session", round_row="next_round_row").agg(steps=pl.col("is_step").sum())
    sessions = spoken.lazy().group_by("session").agg(start=pl.col("step").min(), total=pl.col("is_step").sum())
    steps = pl.col("steps").fill_null(0)
    before = steps.cum_sum().over("session")
    after = pl.col("total").fill_null(0) - before
    return (
        rounds.lazy()
        .select("session", "round_row")
        .join(between, on=["session", "round_row"], how="left", maintain_order="left")
        .join(sessions, on="session", how="left", maintain_order="left")
        .select(
            "session",
            "round_row",
            cut_step=pl.col("start") + before,
            steps_after=after.clip(0, SOON),
            room=pl.min_horizontal(steps, steps.shift(-1).over("session"), after, SOON),
        )
        .collect()
    )
