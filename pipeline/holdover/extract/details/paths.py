"""Which paths are one file, and how little of a path tells it from the others."""

import polars as pl

from holdover.text.literals import plain_path

_ABSOLUTE = r"^(?:[/\\~]|[A-Za-z]:[/\\])"


def file_keys(files: pl.DataFrame, rounds: pl.DataFrame) -> pl.Series:
    """One `key` for each file of a session, from its `text` and the `folder` that a command had changed to."""
    text, path, project = pl.col("text"), pl.col("path"), pl.col("project")
    from_folder = pl.when(~text.str.contains(_ABSOLUTE)).then(pl.col("folder") + "/" + text)
    written = files.lazy().select("session", written=pl.coalesce(from_folder, text))
    projects = rounds.lazy().select("session", "project").unique("session", keep="first")
    distinct = (
        written.unique()
        .join(projects.with_columns(plain_path(project) + "/"), on="session")
        .with_columns(path=plain_path(pl.col("written")), absolute=pl.col("written").str.contains(_ABSOLUTE))
        .with_columns(path=pl.coalesce(path.str.strip_prefix(project), path))
    )
    # The shell's folder is not logged, so a relative path is taken for the shortest full path that ends in it.
    full = (
        _endings(distinct.filter("absolute").select("session", "path"))
        .sort(path.str.len_bytes(), path)
        .unique(["session", "ending"], keep="first")
        .select("session", path="ending", full="path", absolute=False)
    )
    keys = distinct.join(full, on=["session", "path", "absolute"], how="left")
    keys = keys.select("session", "written", key=pl.coalesce("full", "path"))
    return written.join(keys, on=["session", "written"], how="left", maintain_order="left").collect()["key"]


def shortest_endings(files: pl.DataFrame) -> pl.Series:
    """For each `key`, its shortest ending that no other file of its `round_row` has. Failing that, all of it."""
    numbered = files.lazy().select("round_row", path="key").with_row_index("file")
    # Where a deep path is the whole ending of another, they are one file in two checkouts.
    is_whole = (pl.col("ending") == pl.col("path")).any().over("round_row", "ending")
    is_twin = is_whole & pl.col("ending").str.contains("/.*/")
    is_own = pl.len().over("round_row", "ending") == 1
    own = _endings(numbered).filter(is_own | is_twin).group_by("file").agg(pl.col("ending").last())
    joined = numbered.join(own, on="file", how="left", maintain_order="left")
    return joined.select(pl.coalesce("ending", "path")).collect().to_series()


def _endings(paths: pl.LazyFrame) -> pl.LazyFrame:
    """A row for each `ending` of each `path`, the longest first."""
    parts = pl.col("parts")
    return (
        paths.with_columns(parts=pl.col("path").str.split("/"))
        .with_columns(skipped=pl.int_ranges(parts.list.len()))
        .explode("skipped")
        .with_columns(ending=parts.list.slice("skipped").list.join("/"))
        .drop("parts", "skipped")
    )
