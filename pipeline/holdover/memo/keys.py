"""Digests of all that a round's findings rest on. While they are the same, so are the findings.

Their sums wrap around.
"""

import polars as pl

from holdover import schema
from holdover.extract.details.files import NAMES_FILES, WHOLE_TARGET
from holdover.schema.details import SOON

# No finding rests on these, but for `store_id`, which a round has too.
_PASSING = (*schema.READING, "context", "store_id", "session_id")
_OF_STEP = ("sequence", "epoch", "speaker", "kind", "text", "is_step", "no_action")
_OF_CALL = ("action", "target", "failed", "error", "result_size", "tasks")


def round_keys(events: pl.DataFrame, rounds: pl.DataFrame, seed: int) -> pl.Series:
    """For statements and fates: a round's span and summary, what was injected before it, and earlier rounds' keys."""
    columns = [pl.col(name).cast(dtype) for name, dtype in schema.EVENTS.schema.items() if name not in _PASSING]
    next_round = (pl.col("first_round_row") + pl.col("epoch")).cast(pl.UInt32)
    spans = (
        events.lazy()
        .select(
            "session",
            round_row=pl.when(kind="injected").then(next_round).otherwise("round_row"),
            span=events.select(*columns, "next_kind").hash_rows(seed),
        )
        .group_by("session", "round_row")
        .sum()
    )
    own = pl.struct("store_id", "round_id", "project", "unknown_reason", "summary", "span").hash(seed)
    joined = rounds.lazy().join(spans, on=["session", "round_row"], how="left", maintain_order="left")
    return joined.select(key=own.cum_sum().over("session")).collect().to_series()


def step_keys(spoken: pl.DataFrame, cuts: pl.DataFrame, keys: pl.Series) -> pl.Series:
    """For details and rework: a round's `key`, and all that was said and done until SOON steps after its cut."""
    own = spoken.select(*_OF_STEP, *_OF_CALL, "strayed").hash_rows()
    so_far = spoken.lazy().with_columns(own=own).select("session", "step", pl.col("own").cum_sum().over("session"))
    return (
        cuts.lazy()
        .with_columns(keys, step=pl.col("cut_step") + SOON - 1)
        .join_asof(so_far, on="step", by="session", check_sortedness=False)
        .select(step_key=pl.struct("key", "own", "steps_after", "room").hash())
        .collect()
        .to_series()
    )


def call_keys(spoken: pl.DataFrame) -> pl.DataFrame:
    """For a session's first event, and each call `at` which it may have named a file: all such calls so far."""
    calls = spoken.with_row_index("at").filter(NAMES_FILES | pl.col("session").is_first_distinct())
    own = calls.select("sequence", "action", WHOLE_TARGET).hash_rows()
    return calls.with_columns(own=own).select("session", "at", call_key=pl.col("own").cum_sum().over("session"))
