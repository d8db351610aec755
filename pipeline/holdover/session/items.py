"""A row of the ranking, as the answers give it."""

import msgspec
import polars as pl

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
    rows = ranked.select(name for name in Item.__struct_fields__ if name in ranked.columns).iter_rows(named=True)
    return [Item(**{name: value for name, value in row.items() if value is not None}) for row in rows]
