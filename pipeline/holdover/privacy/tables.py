"""Keeps secrets out of a store: masks sessions as they are read, before anything is scored or written."""

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_hexdigest

from holdover.privacy.masking import redact, repository_names
from holdover.schema import READING

_PATHS = ("source_path", "read_from")
_ANY_PATH = r"""(^|[\s"'`(=])(?:[a-z][a-z0-9]*://|[A-Za-z]:[\\/]|~?[\\/])[^\n"'`]*[^\s"'`]"""


def redact_sessions(
    sessions: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Mask text, commands and project folders. Each session loses its own repository's name only."""
    if sessions.is_empty():
        return sessions, events, rounds
    placed = events.join(sessions.select(*READING, "project"), on=READING, how="left", maintain_order="left")
    masked = [
        group.with_columns(redact(pl.col(name), repository_names([project])) for name in ("text", "target"))
        for (project,), group in placed.with_row_index("row").group_by("project")
    ]
    events = _with_new_digests(pl.concat(masked).sort("row").drop("row", "project"), events) if masked else events
    return _without_project(sessions), events, _without_project(rounds)


def _with_new_digests(masked: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Offsets into masked text do not fit the log's, and the old digest would let a secret be guessed."""
    rows = masked["text"].ne_missing(events["text"]).arg_true()
    digests = [xxh32_hexdigest(text.encode()) for text in masked["text"].gather(rows)]
    return masked.with_columns(masked["digest"].clone().scatter(rows, digests)) if digests else masked


def redact_rows(rows: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """Mask the text in rows of `summaries` or `replays`."""
    projects = sessions.unique("store_id", keep="first").select("store_id", "project")
    masked = []
    for (project,), group in rows.with_row_index().join(projects, on="store_id", how="left").group_by("project"):
        names = repository_names([project])
        masked.append(
            group.with_columns(
                *(redact(pl.col(name), names) for name in ("text", "detail")),
                *(
                    pl.col(name).list.eval(redact(pl.element(), names))
                    for name in ("as_it_was", "restored", "control")
                    if name in rows.columns
                ),
            )
        )
    return pl.concat(masked).sort("index").select(rows.columns) if masked else rows


def _without_project(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col("project").replace(project_aliases(frame["project"])))


def project_aliases(projects: pl.Series) -> dict[str, str]:
    """A stand-in for each project's folder, so that rates can still be told apart by project."""
    return {name: _project_alias(name) for name in projects.drop_nulls().unique()}


def _project_alias(name: str) -> str:
    # Some stores hold aliases of only the first six digits, which two of a few thousand projects would share.
    digits = xxh32_hexdigest(name.encode())[:6] + xxh3_64_hexdigest(name.encode())[:6]
    return name if name.startswith("[project ") else f"[project {digits}]"


def path_alias(path: str) -> str:
    """What a redacted store calls a file. A run knows a file again by taking the alias of each that it finds."""
    return path if path.startswith("[file ") else f"[file {xxh3_64_hexdigest(path.encode())}]"


def without_paths(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of any table, with an alias for each log's path."""
    return rows.with_columns(
        pl.col(name).replace({path: path_alias(path) for path in rows[name].drop_nulls().unique()})
        for name in _PATHS
        if name in rows.columns
    )


def redact_remarks(rows: pl.DataFrame) -> pl.DataFrame:
    """Mask rows of `sources` or `runs`. No project is known to these, so every path in them goes whole."""
    return without_paths(rows).with_columns(
        redact(pl.col("detail").str.replace_all(_ANY_PATH, "${1}[path]"))
        for _ in ["detail"]
        if "detail" in rows.columns
    )
