"""The `--tag` labels of rounds. Inside a query a tag's column is `tag:KEY`, so no key can clash with another column."""

import json
import re
from collections.abc import Collection, Mapping

import polars as pl

from holdover import schema
from holdover.errors import UsageError

PREFIX = "tag:"
# What `--by` takes beside the columns of `rounds`.
_GROUPS = ("class", "speaker", "age", "day", "kind", "position", "redundancy", "shown")


def check_tags(tags: Mapping[str, str]) -> None:
    for key in tags:
        if not re.fullmatch(r"[A-Za-z_][\w-]*", key, re.ASCII):
            raise UsageError(f"a tag's key is letters, digits, `_` and `-`, not {key!r}")
        if key in schema.ROUNDS.schema or key in _GROUPS:
            raise UsageError(f"{key!r} is already a column to group by; give the tag another key")


def with_tags(rounds: pl.DataFrame) -> pl.DataFrame:
    """Add a column for each tag that any of the rounds has."""
    keys = sorted({key for tags in rounds["tags"].unique() for key in json.loads(tags)})
    return rounds.with_columns(pl.col("tags").str.json_path_match(f"$['{key}']").alias(PREFIX + key) for key in keys)


def column_for(name: str, choices: Collection[str]) -> str:
    """The column that a user means by a name: one of the choices if it is one, else the tag with that key."""
    return PREFIX + name if name not in choices and PREFIX + name in choices else name


def shown_name(column: str, others: Collection[str]) -> str:
    """What an answer calls a column: a tag has its bare key, unless one of the answer's other columns has that name."""
    key = column.removeprefix(PREFIX)
    return column if key in others else key


def untag(answer: pl.DataFrame) -> pl.DataFrame:
    """The last step of a query: give each column its shown name."""
    return answer.rename({column: shown_name(column, answer.columns) for column in answer.columns})
