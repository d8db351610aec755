"""Rows as the answers give them, above all those of the ranking."""

from collections.abc import Sequence
from itertools import chain
from typing import TypeVar

import msgspec
import polars as pl

T = TypeVar("T", bound=msgspec.Struct)
# Addresses take at most this much of any text that is handed to an agent.
ADDRESS_SHARE = 0.15


class Item(msgspec.Struct, kw_only=True):
    role: str
    text: str
    # The heading, question or error without which it would not be understood.
    lead: str | None = None
    why: str | None = None
    classes: list[str] = []
    # Only a detail has these two.
    kind: str | None = None
    outcome: str | None = None
    speaker: str
    round: int | None = None
    line: int
    sequence: int
    offset: int | None = None
    address: str
    short_address: str
    # Null where there is no summary to hold it against.
    lost: bool | None = None
    p_conveyed: float | None = None
    passage: str | None = None
    # The judge's, if one was asked.
    verdict: str | None = None


def items_of(ranked: pl.DataFrame, project: object = None) -> list[Item]:
    """With a `project`, its files are named from its folder."""
    if "kind" in ranked.columns and isinstance(project, str) and project.strip("/\\"):
        text, folder = pl.col("text"), project.rstrip("/\\")
        inside = text.str.strip_prefix(f"{folder}/").str.strip_prefix(f"{folder}\\")
        ranked = ranked.with_columns(text=pl.when(pl.col("kind").str.starts_with("file_")).then(inside).otherwise(text))
    return structs(Item, ranked)


def structs(kind: type[T], rows: pl.DataFrame) -> list[T]:
    """Each row as a struct, from the columns that its fields name."""
    named = rows.select(name for name in kind.__struct_fields__ if name in rows.columns)
    # A dict takes far more memory than a struct.
    parts = (msgspec.convert(part.to_dicts(), list[kind]) for part in named.iter_slices())  # type: ignore[valid-type]
    return list(chain.from_iterable(parts))


def affordable(costs: Sequence[int], size: int) -> set[int]:
    """The places of the first addresses that, added to a text of this size, stay within their share of it."""
    chosen, used = set(), 0
    for place, cost in enumerate(costs):
        if used + cost <= ADDRESS_SHARE * (size + used + cost):
            chosen.add(place)
            used += cost
    return chosen
