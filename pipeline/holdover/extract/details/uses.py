"""Every use of a file, command, error, value or task, whether a round cut it or not."""

import polars as pl

from holdover.extract.details.shell import arguments, simple_commands
from holdover.schema.details import KINDS, SOON
from holdover.text.literals import find_literals

KIND = pl.Enum(KINDS)
_FENCED = r"(?s)```.*?(?:```|$)"
# Marks aside, such words are more often products (GitHub, macOS) than code.
_LIKE_A_PRODUCT = r"^(?:[A-Z][0-9A-Za-z]*|[a-z]+[A-Z]+)$"


def run_commands(spoken: pl.DataFrame) -> pl.DataFrame:
    """The `simple_commands` of all shell calls, by `at`, the row of `spoken`."""
    runs = spoken.with_row_index("at").filter(pl.col("target").is_not_null(), action="run")
    commands = simple_commands(runs["target"])
    return commands.with_columns(runs.select("at", "failed")[commands["row"]]).drop("row")


def find_uses(
    spoken: pl.DataFrame, cuts: pl.DataFrame, commands: pl.DataFrame, files: pl.DataFrame, bears: pl.Series
) -> pl.DataFrame:
    """A row for each use, in order: its event's columns, and its `kind`, its `text` and the `key` of its spellings.

    `thing` numbers what is used, and is the same for a file read and edited. A use that is only a `mention` shows
    that the thing is in hand, but makes no detail of it. An event that `bears` on no round gives only its files and
    tasks, which later ones look back to.
    """
    events = spoken.with_row_index("at")
    found = [
        files.select("at", "kind", "text", "key"),
        _commands(commands.filter(bears.gather(commands["at"]))),
        _errors(events.filter(bears), commands),
        _values(events.filter(bears), cuts),
        _tasks(events),
    ]
    uses = pl.concat((part.with_columns(pl.col("kind").cast(KIND)) for part in found), how="diagonal")
    uses = uses.filter(pl.col("key").str.contains(r"[^\s.]")).sort("at", maintain_order=True)
    of_event = spoken.select("block", "session", "round_row", "next_round_row", "left_at", "step", "speaker")
    family = pl.col("kind").to_physical().clip(KINDS.index("file_read"))
    return uses.with_columns(of_event[uses["at"]]).with_columns(
        pl.col("mention").fill_null(False), thing=pl.struct("session", family, "key").hash()
    )


def _commands(commands: pl.DataFrame) -> pl.DataFrame:
    """A command is its program and arguments, less short switches and any prose or script that it is given."""
    argument = pl.element()
    is_telling = ~argument.str.contains(r"^-[0-9A-Za-z]{0,2}$|^--$|[\s$%]|^/dev/")
    return commands.filter(~pl.col("routine")).select(
        "at",
        "text",
        kind=pl.lit("command"),
        key=arguments(pl.col("call")).list.filter(is_telling).list.join(" ").str.replace_all("['\"]", ""),
        # A line that failed does not say which of its commands did.
        failed=pl.when("decisive", ~pl.col("failed") | pl.col("at").is_unique()).then("failed"),
    )


def _errors(events: pl.DataFrame, commands: pl.DataFrame) -> pl.DataFrame:
    """A search that finds nothing, or an edit that misses its place, is a slip and no error of the work."""
    of_work = pl.col("action").is_null() | pl.col("at").is_in(commands.filter(~pl.col("routine"))["at"].implode())
    key = pl.col("error").str.to_lowercase().str.replace_all(r"[0-9]+(?:\.[0-9]+)? ?m?s(?-u:\b)|:[0-9]+", "")
    return events.filter(pl.col("error").is_not_null(), of_work).select(
        "at", kind=pl.lit("error"), text="error", key=key
    )


def _values(events: pl.DataFrame, cuts: pl.DataFrame) -> pl.DataFrame:
    """Values come from prose. In code fences and in tool calls they are only mentions."""
    text = pl.col("text")
    last_cut = cuts.select("session", step="cut_step", since="cut_step").drop_nulls()
    placed = events.join_asof(last_cut, on="step", by="session", check_sortedness=False)
    # Beyond spans, only a kept tail and the steps soon after a cut have a bearing.
    near = placed.select((pl.col("step") - pl.col("since") < SOON) | (pl.col("left_at") > pl.col("next_round_row")))
    events = events.with_columns(near=near.to_series().fill_null(False))
    is_prose = pl.col("kind") == "text"
    prose = events.lazy().filter(is_prose, pl.col("near") | pl.col("round_row").is_not_null())
    texts = pl.concat(
        [
            prose.select("at", text.str.replace_all(_FENCED, " "), mention=False),
            prose.filter("near").select("at", text.str.extract_all(_FENCED).list.join(" "), mention=True),
            events.lazy().filter("near", ~is_prose).select("at", text="target", mention=True),
        ]
    ).collect()
    found = find_literals(texts["text"]).filter(pl.col("shape") != "path")
    doubtful = (pl.col("shape") == "name") & ~pl.col("marked") & text.str.contains(_LIKE_A_PRODUCT)
    return found.with_columns(texts.drop("text")[found["row"]]).select(
        "at", "text", "key", kind=pl.lit("value"), mention=pl.col("mention") | doubtful
    )


def _tasks(events: pl.DataFrame) -> pl.DataFrame:
    """Only the last list before a cut makes details. To tick a task off is to use it; to start afresh is not."""
    tasks = pl.col("tasks")
    # As a lazy query, these set operations make Polars 2.2 panic on some lists.
    lists = events.filter(tasks.is_not_null()).with_columns(tasks.str.extract_all(r"[^\n]+"))
    earlier = pl.when(pl.col("session") == pl.col("session").shift()).then(tasks.shift())
    outdated = pl.col("next_round_row").shift(-1) <= pl.col("round_row")
    ticked = pl.when(tasks.list.set_difference(earlier).list.len() == 0).then(earlier.list.set_difference(tasks))
    listed = [lists.select("at", text=tasks, mention=outdated), lists.select("at", text=ticked, mention=True)]
    found = pl.concat(listed).explode("text").drop_nulls("text")
    return found.with_columns(kind=pl.lit("task"), key=pl.col("text").str.to_lowercase())
