"""The details that each round cut, and whether the agent used them again."""

from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.extract.details.files import named_files
from holdover.extract.details.steps import number_steps
from holdover.extract.details.terms import HEAD, with_terms
from holdover.extract.details.uses import find_uses, run_commands
from holdover.schema.details import SOON


class Calls(NamedTuple):
    """What the agent did in whole sessions. Any round may look back to it."""

    spoken: pl.DataFrame
    cuts: pl.DataFrame
    commands: pl.DataFrame
    files: pl.DataFrame


class Activity(NamedTuple):
    """That, with the `uses` that bear on the `wanted` rounds. Details and rework are both read from it."""

    spoken: pl.DataFrame
    cuts: pl.DataFrame
    commands: pl.DataFrame
    uses: pl.DataFrame
    wanted: pl.Expr


def trace_calls(events: pl.DataFrame, rounds: pl.DataFrame) -> Calls:
    spoken, cuts = number_steps(events, rounds)
    commands = run_commands(spoken)
    return Calls(spoken, cuts, commands, named_files(spoken, commands, rounds))


def trace_activity(calls: Calls, wanted: pl.DataFrame) -> Activity:
    """The `wanted` rounds of a session follow one another."""
    spoken, cuts, commands, files = calls
    is_wanted = pl.col("round_row").is_in(wanted["round_row"].implode())
    reach = (
        cuts.filter(is_wanted).group_by("session").agg(first=pl.min("round_row"), last_step=pl.max("cut_step") + SOON)
    )
    placed = spoken.select("session", "step", "round_row", "left_at", "next_round_row").join(
        reach, on="session", how="left", maintain_order="left"
    )
    is_near = (pl.max_horizontal("left_at", "next_round_row") >= pl.col("first")) & (
        pl.col("step") < pl.col("last_step")
    )
    bears = placed.select(is_wanted | is_near).to_series()
    uses = find_uses(spoken, cuts, commands, files, bears.fill_null(False))
    return Activity(spoken, cuts, commands, uses, is_wanted)


def find_details(activity: Activity, events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """The rows of `details`, with `round_row` and without `kept`."""
    details = _once_a_round(activity.uses.filter(activity.wanted, ~pl.col("mention")))
    details = details.with_columns(activity.cuts.select("cut_step", "steps_after")[details["round_row"]])
    details = _less_the_kept_tail(with_terms(details).sort("round_row"), activity.uses)
    details = _with_needed(details, activity.uses).sort("round_row", "kind", "block", "key")
    size = pl.col("size")
    of_event = events.select(
        *("store_id", "epoch", "item_id", "digest", "line", "sequence", *schema.READING),
        position=((size.cum_sum() - size) / size.sum()).over("round_row"),
    )
    return details.with_columns(
        *of_event[details["block"]], rounds["round_id"].gather(details["round_row"])
    ).with_columns(
        pl.col("kind").cast(pl.String), address=schema.address(), steps_ago=pl.col("cut_step") - pl.col("step")
    )


def _once_a_round(uses: pl.DataFrame) -> pl.DataFrame:
    """Each detail at its last use. A file that was both read and edited is an edited file."""
    failed, kind = pl.col("failed"), pl.col("kind")
    cut = uses.with_row_index("use")
    counted = cut.group_by("round_row", "thing").agg(
        pl.col("use").max(),
        kind.min(),
        uses=pl.col("block").n_unique(),
        by_user=(pl.col("speaker") == "user").any(),
    )
    # A command recovers from a failure of its own, or of a try just before it with other options.
    failed_before = failed.shift().over("round_row", HEAD)
    outcomes = cut.lazy().filter(failed.is_not_null()).select("round_row", "thing", recovered=~failed & failed_before)
    return (
        counted.with_columns(cut.select("session", "block", "step", "text", "key", "failed")[counted["use"]])
        .lazy()
        .join(outcomes.filter("recovered").unique(), on=["round_row", "thing"], how="left")
        .with_columns(
            speaker=pl.when("by_user").then(pl.lit("user")).otherwise(pl.lit("assistant")),
            outcome=pl.when(failed)
            .then(pl.lit("failed"))
            .when("recovered")
            .then(pl.lit("recovered"))
            .when(~failed)
            .then(pl.lit("worked")),
        )
        .collect()
    )


def _less_the_kept_tail(details: pl.DataFrame, uses: pl.DataFrame) -> pl.DataFrame:
    held = (
        uses.lazy()
        .filter(pl.col("left_at") > pl.col("next_round_row"))
        .select("thing", round_row="next_round_row", held_until=pl.col("left_at").cum_max().over("thing"))
        .sort("round_row", maintain_order=True)
    )
    joined = details.lazy().join_asof(held, on="round_row", by="thing", check_sortedness=False)
    return joined.filter((pl.col("held_until") <= pl.col("round_row")).fill_null(True)).collect()


def _with_needed(details: pl.DataFrame, uses: pl.DataFrame) -> pl.DataFrame:
    # The first use that was logged after the cut, whose next round is therefore a later one.
    later = uses.lazy().filter(speaker="assistant").select("thing", "next_round_row", next_step="step")
    joined = (
        details.lazy()
        .with_columns(next_round_row=pl.col("round_row") + 1)
        .join_asof(later, on="next_round_row", by="thing", strategy="forward", check_sortedness=False)
    )
    soon = pl.col("next_step") - pl.col("cut_step") < SOON
    return joined.with_columns(needed=pl.when(soon).then(True).when(steps_after=SOON).then(False)).collect()


def unknown_kinds(activity: Activity) -> pl.Series:
    """For each wanted round, the kinds that its calls do not show.

    A store that has outlived its logs lacks their outcomes, and a plain log need not say what they did.
    """
    calls = activity.spoken.lazy().filter(activity.wanted, kind="tool_call")
    no_action, no_outcome = pl.col("no_action").first(), pl.col("failed").is_null().all()
    lacks = dict.fromkeys(("file_edited", "file_read", "command"), no_action)
    lacks |= {"error": no_outcome, "task": (no_action | no_outcome) & pl.col("tasks").is_null().all()}
    listed = pl.concat_str(
        (pl.when(lacking).then(pl.lit(kind)) for kind, lacking in lacks.items()), separator=",", ignore_nulls=True
    )
    found = calls.group_by("round_row").agg(unknown_kinds=listed.replace("", None))
    cuts = activity.cuts.lazy().filter(activity.wanted)
    return cuts.join(found, on="round_row", how="left", maintain_order="left").collect()["unknown_kinds"]
