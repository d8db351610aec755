"""The files that a repair has put aside. No commit names them, but they hold sessions' words like any other."""

import io

import polars as pl

from holdover import files
from holdover.errors import UsageError
from holdover.store import parquet
from holdover.store.erased import Erased
from holdover.store.recovery import SET_ASIDE


def erase_from(root: str, erased: Erased, gone: pl.DataFrame) -> list[str]:
    """Take the erased sessions' rows out, and leave all others. Gives the files that are too damaged to look into.

    `gone` has the `reading_id` of each session that has just left the store.
    """
    paths = [f"{root}/{SET_ASIDE}/{name}" for name in files.list_names(f"{root}/{SET_ASIDE}") if ".parquet" in name]
    damaged = [path for path in paths if parquet.footer_rows(path) is None]
    whole = [path for path in paths if path not in damaged]
    # Fates name their session only by its reading, or in the first format by their statement.
    theirs = {"store_id": set[str](), "reading_id": set(gone["reading_id"]), "item_id": set[str]()}
    for rows in (pl.read_parquet(files.read(path)) for path in whole):
        if "store_id" in rows.columns:
            rows = rows.filter(pl.col("store_id").is_in([one for one in rows["store_id"].unique() if one in erased]))
            for name in theirs.keys() & set(rows.columns):
                theirs[name].update(rows[name].drop_nulls())
    theirs["read_as"] = theirs["reading_id"]
    for path in whole:
        rows = pl.read_parquet(files.read(path))
        for key in [name for name in ("store_id", "read_as", "item_id") if name in rows.columns][:1]:
            if (rest := rows.remove(pl.col(key).is_in(list(theirs[key])))).height < rows.height:
                rest.write_parquet(buffer := io.BytesIO())
                files.write(path, buffer.getbuffer())
    return damaged


def check_none_before_redacting(root: str) -> None:
    if files.list_names(f"{root}/{SET_ASIDE}"):
        raise UsageError(
            f"the files that a repair put in {root}/{SET_ASIDE} would stay unmasked; "
            "move that folder out of the store or remove it, and run again"
        )
