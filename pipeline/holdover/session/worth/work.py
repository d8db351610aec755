"""What the agent's work left behind that is worth handing back: open tasks, fixes, and the details in recent use."""

import polars as pl

from holdover.session.history import History
from holdover.slices import gathered

# By kind, in proportion to how often a detail that a summary lacks is used again soon.
_KIND_WORTH = {"command": 1.0, "file_edited": 0.9, "file_read": 0.6, "value": 0.45, "error": 0.3}
# A detail is worth half as much after this many steps.
_HALF_AT = 25
_OLDER_ROUND = 0.3


def work_items(history: History) -> pl.DataFrame:
    """A row for each detail at its last cut. Its `role` is its kind, or `fix` for a command that worked on a retry."""
    kind, outcome = pl.col("kind"), pl.col("outcome")
    kept = ("kind", "text", "terms", "address", "sequence", "line", "speaker", "outcome")
    order = (
        history.details.select("round_id", "sequence", "kind", "text")
        .with_row_index("row")
        .join(history.rounds.select("round_id", "round"), on="round_id", maintain_order="left")
        .select(pl.col("row", "round").sort_by("round", "sequence", "kind", "text", maintain_order=True))
    )
    details = gathered(history.details.select(*kept, "uses", "steps_ago"), order["row"]).with_columns(order["round"])
    is_open = pl.col("text").is_in(open_tasks(history.events)["text"].implode())
    recent = 1 / (1 + pl.col("steps_ago") / _HALF_AT)
    in_use = (
        kind.replace_strict(_KIND_WORTH, default=0.0)
        * recent
        * (1 + pl.col("uses").log())
        * pl.when(pl.col("round") < pl.col("round").max()).then(_OLDER_ROUND).otherwise(1)
        * pl.when(outcome == "failed").then(0.5).otherwise(1)
    )
    is_fix = outcome.eq_missing("recovered")
    same, failures = ["sequence", "text"], _failures(history.events, details.filter(is_fix))
    return details.select(
        "round",
        *kept,
        details.select(same).join(failures, on=same, how="left", maintain_order="left")["lead"],
        role=pl.when(is_fix)
        .then(pl.lit("fix"))
        .when(kind == "task", ~is_open)
        .then(pl.lit("overruled"))
        .otherwise(kind),
        in_use=in_use,
    )


def open_tasks(events: pl.DataFrame) -> pl.DataFrame:
    """The event that last changed the task list, once for the `text` of each task that was then open."""
    last = events.filter(pl.col("tasks").is_not_null(), ~pl.col("aside")).sort("sequence").tail(1)
    return last.with_columns(text=pl.col("tasks").str.extract_all(r"[^\n]+")).explode("text").drop_nulls("text")


def _failures(events: pl.DataFrame, fixes: pl.DataFrame) -> pl.DataFrame:
    """For each fix, as its `lead`, the error of the last failed call before it that ran the same program."""
    program = pl.col("text").str.extract(r"^\S+", 0)
    failed = events.filter(pl.col("error").is_not_null(), ~pl.col("aside"), action="run").sort("sequence")
    ran = failed.select("sequence", lead="error", program=pl.col("target").str.extract_all(r"[^\s;&|()]+"))
    return (
        fixes.select("sequence", "text", program=program)
        .unique()
        .sort("sequence")
        .join_asof(ran.explode("program"), on="sequence", by="program", check_sortedness=False)
        .drop("program")
    )
