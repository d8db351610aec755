"""Brings a store's files to today's format and columns. All is written anew, so only the commit changes it."""

import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover import files, schema
from holdover.files import s3
from holdover.store import parquet
from holdover.store.parts import COLUMNS, SEEN
from holdover.store.state import FORMAT, File, Part, State, path_of

_SOURCES_A_PART = 20_000


def bring_up_to_date(root: str, state: State) -> list[str] | None:
    """Gives the parts that the index must now be told of, or None if there was nothing to do."""
    digests = {name: xxh3_64_hexdigest(repr(list(columns.items())).encode()) for name, columns in COLUMNS.items()}
    outdated = [name for name, digest in digests.items() if state.columns.get(name) != digest]
    if not outdated:
        return None
    first_format = state.format == 1
    catalogues = {name: state.ledgers.pop(name, []) for name in ("sessions", "sources", "_sessions", SEEN)}
    for name in outdated:
        for part in state.parts.values():
            if name in part.files:
                part.files[name] = parquet.merge(root, [part.files[name]], name)
        if name in state.ledgers:
            state.ledgers[name] = [parquet.merge(root, [file], name) for file in state.ledgers[name]]
        if name in schema.TABLES:
            state.empty[name] = parquet.write(root, name, schema.TABLES[name].empty())
    if first_format:
        _share_out(root, state, catalogues["_sessions"], catalogues[SEEN])
        runs = parquet.scan(root, state.files_of("runs"), "runs").with_columns(status=pl.lit("ok")).collect()
        state.ledgers["runs"] = list(parquet.write_all(root, {"runs": runs}).values())
    state.format, state.columns = FORMAT, state.columns | digests
    return list(state.parts) if first_format else []


def _share_out(root: str, state: State, all_sessions: list[File], all_sources: list[File]) -> None:
    """Format 1 had one file of all sessions, with each one's part, and one of all sources."""
    options = s3.polars_options() if files.is_remote(root) else {}
    places = [
        pl.scan_parquet(path_of(root, file.name), glob=False, hive_partitioning=False, **options).select("part")
        for file in all_sessions
    ]
    sessions = parquet.scan(root, all_sessions, "sessions").collect()
    sessions = sessions.with_columns(pl.concat([pl.LazyFrame(schema={"part": pl.String}), *places]).collect())
    homes = sessions.select("source_path", "part").unique("source_path")
    sources = parquet.scan(root, all_sources, SEEN).collect().join(homes, on="source_path", how="left")
    for name, rows in (("sessions", sessions), (SEEN, sources.drop_nulls("part"))):
        for (part,), theirs in rows.group_by("part"):
            state.parts[str(part)].files |= parquet.write_all(root, {name: theirs})
    for rest in sources.filter(pl.col("part").is_null()).iter_slices(_SOURCES_A_PART):
        state.parts[parquet.new_name()] = Part(parquet.write_all(root, {SEEN: rest}))
