"""Work done twice, counted in as many steps before each cut as after it."""

import polars as pl

from holdover.extract.details import Activity, unknown_kinds


def count_rework(activity: Activity) -> pl.DataFrame:
    """The ROUND_COLUMNS of `schema.details`, for each wanted `round_row`."""
    repeats = pl.concat([_rereads(activity), _reruns(activity)], how="diagonal").group_by("at").sum()
    calls = activity.spoken.select("session", "step", "next_round_row", rework_chars="result_size")
    repeats = repeats.with_columns(calls[repeats["at"]])
    counts, step, cut_step = pl.col("rereads", "reruns", "rework_chars"), pl.col("step"), pl.col("cut_step")
    found = cuts = activity.cuts.lazy().filter(activity.wanted)
    for side, rounds_back in (("before", 0), ("after", 1)):
        summed = (
            repeats.lazy()
            .with_columns(
                round_row=(pl.col("next_round_row").cast(pl.Int64) - rounds_back).cast(pl.UInt32, strict=False)
            )
            .join(cuts, on=["session", "round_row"])
            .filter(step.is_between(cut_step - pl.col("room"), cut_step + pl.col("room"), closed="left"))
            .group_by("round_row")
            .agg(counts.sum().name.suffix(f"_{side}"))
        )
        found = found.join(summed, on="round_row", how="left", maintain_order="left")
    unknown = pl.col("unknown_kinds").fill_null("")
    described = found.with_columns(unknown_kinds(activity)).select(
        "round_row",
        "unknown_kinds",
        "steps_after",
        pl.when(~unknown.str.contains("file_read")).then(pl.col("^rereads_.*$").fill_null(0)),
        pl.when(~unknown.str.contains("command|error")).then(pl.col("^(reruns|rework_chars)_.*$").fill_null(0)),
        rework_steps="room",
    )
    return described.collect()


def _rereads(activity: Activity) -> pl.DataFrame:
    """Reads of a file whose last use was a read, with no checkout or formatter between."""
    is_read, at = pl.col("kind") == "file_read", pl.col("at")
    files = activity.uses.filter(is_read | (pl.col("kind") == "file_edited")).select("at", "thing", "kind")
    files = files.unique(maintain_order=True)
    files = files.with_columns(changes=activity.commands.filter("rewrites")["at"].search_sorted(files["at"]))
    again = is_read & _follows("thing", is_read)
    return files.sort("thing", at).filter(again).select(at, rereads=1)


def _reruns(activity: Activity) -> pl.DataFrame:
    """Runs of a command line that failed the last time, with no file changed since. To test a fix is no rework."""
    at, commands = pl.col("at"), activity.commands
    edits = pl.concat([activity.uses.filter(kind="file_edited")["at"], commands.filter("rewrites")["at"]]).sort()
    runs = (
        activity.spoken.with_row_index("at")
        .filter(at.is_in(commands.filter(~pl.col("routine"))["at"].implode()))
        .select(at, "failed", line=pl.struct("session", "target").hash())
    )
    runs = runs.with_columns(changes=edits.search_sorted(runs["at"]))
    return runs.sort("line", at).filter(_follows("line", pl.col("failed"))).select(at, reruns=1)


def _follows(same: str, condition: pl.Expr) -> pl.Expr:
    """The row above is of the same thing, met the condition, and had seen as many `changes`."""
    return (pl.col(same) == pl.col(same).shift()) & (pl.col("changes") == pl.col("changes").shift()) & condition.shift()
