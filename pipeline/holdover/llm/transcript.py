"""Events as plain text for a model to read."""

import polars as pl


def entry() -> pl.Expr:
    """A heading that says who or what, on a line of its own, and then the event word for word."""
    kind = pl.col("kind")
    heading = (
        pl.when(kind == "summary")
        .then(pl.lit("summary of the earlier conversation"))
        .when(kind == "tool_call")
        .then(pl.format("tool call: {}", pl.col("tool").fill_null("")))
        .when(kind == "tool_result")
        .then(pl.lit("tool result"))
        .when(kind == "thinking")
        .then(pl.lit("assistant, thinking"))
        .otherwise("speaker")
    )
    missing = pl.format("({} characters, no longer on disk)", "size")
    return pl.format("[{}]\n{}", heading, pl.coalesce("text", "target", missing)).alias("entry")
