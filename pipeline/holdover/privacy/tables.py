"""Keeps secrets and names out of a store. Every text column is masked unless it is listed here as holdover's own."""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl
from xxhash import xxh3_64_hexdigest, xxh32_hexdigest

from holdover.privacy.known import MASK, SAID, KnownSecrets, messages
from holdover.privacy.masking import redact
from holdover.privacy.names import mask_names, repository_names
from holdover.schema import READING

# Ids and fixed words, which programs join and filter on. So is any column whose name ends in `_id` or `address`.
_OWN = frozenset(
    {"harness", "harness_version", "unchecked_version", "speaker", "said_by", "kind", "action", "via", "context"}
    | {"trigger", "status", "unknown_reason", "classes", "verdict", "outcome", "unknown_kinds", "explains"}
    | {"digest", "read_as"}
    | {"summariser", "recipe", "judge", "sample", "tags", "settings", "versions", "fingerprint", "part"}
)
# A repository that is called `claude` or `gpt` must not take the name from every model.
_WITHOUT_NAMES = ("model", "summariser_model")
_PATHS = ("source_path", "read_from")
# A summary is logged with its round, so it can tell of a secret before anyone has that round's addresses.
_PERIOD = pl.col("epoch") - (pl.col("kind") == "summary")
# A path may hold spaces, so the rest of its line goes too.
_ANY_PATH = r"""(^|[\s"'`(=])(?:[a-z][a-z0-9]*://|[A-Za-z]:[\\/]|~?[\\/])[^\n"'`]*[^\s"'`]"""


def redact_sessions(
    sessions: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """Mask sessions as they are read, before anything is scored. Their paths are left to `without_paths`."""
    if sessions.is_empty():
        return sessions, events, rounds
    projects = pl.concat(frame.select(*READING, "project") for frame in (sessions, rounds))
    masked = _with_new_digests(_without_repeats(_masked(events, projects, READING), events), events)
    return _masked(sessions, projects, READING), masked, _masked(rounds, projects, READING)


def _without_repeats(masked: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """A secret that prose tells of goes from that round and later ones. Earlier rounds keep their addresses."""
    said = events.select(*READING, "text", _PERIOD, messages(events.select(SAID)).alias("said"))
    has_more = pl.col("said").str.len_bytes() > pl.col("text").str.len_bytes().fill_null(0)
    telling = said.filter(masked["text"].str.contains(MASK) | has_more)
    if not (every := list(KnownSecrets(telling["said"]).odd)):
        return masked
    columns = [name for name in _text_columns(masked) if masked.schema[name] == pl.String]
    holding = masked.with_row_index("row").filter(pl.any_horizontal(pl.col(columns).str.contains_any(every)))
    told = telling.partition_by(READING, as_dict=True)
    changed = [holding.clear()]
    for reading, rows in holding.group_by(READING):
        if (theirs := told.get(reading)) is not None:
            known = KnownSecrets(theirs["said"])
            latest = theirs["epoch"].cum_max().search_sorted(rows["epoch"], "right").cast(pl.Int64) - 1
            changed.append(rows.with_columns(known.without_repeats(rows[name], latest) for name in columns))
    left = pl.concat(changed).sort("row")
    return masked.with_columns(masked[name].clone().scatter(left["row"], left[name]) for name in columns)


def _with_new_digests(masked: pl.DataFrame, events: pl.DataFrame) -> pl.DataFrame:
    """Offsets into masked text do not fit the log's, and the old digest would let a secret be guessed."""
    rows = masked["text"].ne_missing(events["text"]).arg_true()
    digests = [xxh32_hexdigest(text.encode()) for text in masked["text"].gather(rows)]
    return masked.with_columns(masked["digest"].clone().scatter(rows, digests)) if digests else masked


def redact_rows(rows: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """Mask the rows of any table. Those that have a `store_id` lose that session's names too."""
    return without_paths(_masked(rows, sessions, ("store_id",) if "store_id" in rows.columns else ()))


def without_known(rows: pl.DataFrame, known: KnownSecrets) -> pl.DataFrame:
    """The rows of any table without the secrets that their sessions' whole messages give away."""
    return _change_text(rows, _text_columns(rows), lambda text: text.map_batches(known.hide, return_dtype=pl.String))


def redact_remarks(rows: pl.DataFrame) -> pl.DataFrame:
    """Mask rows of `sources` or `runs`. No project is known to these, so every path in them goes whole."""
    pathless = _change_text(rows, _text_columns(rows), lambda text: text.str.replace_all(_ANY_PATH, "${1}[path]"))
    return without_paths(_change_text(pathless, _text_columns(rows), redact))


def _masked(rows: pl.DataFrame, projects: pl.DataFrame, key: Sequence[str]) -> pl.DataFrame:
    """Each row loses the names of its own session only, so that the result does not depend on its neighbours."""
    columns = _text_columns(rows)
    rows = _change_text(rows, columns, redact)
    if "project" in rows.columns:
        rows = rows.with_columns(pl.col("project").replace(project_aliases(rows["project"])))
    named = [name for name in columns if name not in _WITHOUT_NAMES]
    if rows.is_empty() or not (key and named):
        return rows
    folders = projects.group_by(key).agg(_folders=pl.col("project").drop_nulls().unique().sort().str.join("\n"))
    placed = rows.with_row_index("_row").join(folders, on=key, how="left")
    groups = (
        _change_text(group, named, partial(mask_names, names=repository_names(str(theirs or "").split("\n"))))
        for (theirs,), group in placed.group_by("_folders")
    )
    return pl.concat(groups).sort("_row").select(rows.columns)


def _text_columns(rows: pl.DataFrame) -> list[str]:
    return [
        name
        for name, dtype in rows.schema.items()
        if dtype in (pl.String, pl.List(pl.String))
        and not (name in _OWN or name in (*_PATHS, "project") or name.endswith(("_id", "address")))
    ]


def _change_text(rows: pl.DataFrame, columns: list[str], change: Callable[[pl.Expr], pl.Expr]) -> pl.DataFrame:
    return rows.with_columns(
        change(pl.col(name)) if rows.schema[name] == pl.String else pl.col(name).list.eval(change(pl.element()))
        for name in columns
        if rows[name].null_count() < rows.height
    )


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
