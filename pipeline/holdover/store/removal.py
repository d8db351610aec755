"""Takes rows out of the parts that hold them, and leaves the other parts alone."""

from collections.abc import Sequence

import polars as pl

from holdover import schema
from holdover.store import owners
from holdover.store.draft import Draft
from holdover.store.parts import PLACE, SEEN, SESSION_FOLDERS, reading_key


def drop_readings(draft: Draft, dropped: pl.DataFrame) -> pl.Series:
    """Remove the readings at these places. Gives the keys of their history, which `owners.settle` must be given."""
    keys = owners.holdings(draft, dropped["part"].unique()).join(dropped, on=PLACE, how="semi")["key"]
    for (name,), readings in dropped.group_by("part"):
        frames = {}
        for folder, file in draft.state.parts[name].files.items():
            if folder in SESSION_FOLDERS:
                rest = draft.scan_parts([name], folder).join(
                    readings.lazy(),
                    left_on=reading_key(folder),
                    right_on=schema.READING,
                    how="anti",
                    maintain_order="left",
                )
                if (rows := rest.collect()).height < file.rows:
                    frames[folder] = rows
        draft.rewrite_part(name, frames)
    return keys


def drop_sources(draft: Draft, names: Sequence[str], where: pl.Expr) -> None:
    for name in draft.scan_parts(names, SEEN).filter(where).select("part").unique().collect()["part"]:
        draft.rewrite_part(name, {SEEN: draft.scan_parts([name], SEEN).remove(where).collect()})
