"""A store that is open for change: one writer at a time, and nothing counts until `commit`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict

import polars as pl

from holdover import files, schema
from holdover.errors import UsageError
from holdover.settings import Settings
from holdover.store import manifest, parts
from holdover.store.lock import LOCK, hold_lock
from holdover.store.manifest import Manifest, Part
from holdover.store.tables import PART_TABLES, scan_files, table_files

# Every table has this file, with no rows, so that its glob always matches.
EMPTY = "empty.parquet"
_OURS = re.compile(rf"([0-9a-f]{{16}}\.parquet|({re.escape(EMPTY)}|{re.escape(manifest.NAME)})(?=\.))(\.\d+\.tmp)?")
# `sources` and `sessions` with the bookkeeping that depends on how runs fell, which the public tables leave out.
CATALOGUES = {
    "_sources": pl.Schema({**schema.SOURCES.schema, "fingerprint": pl.String()}),
    "_sessions": pl.Schema({**schema.SESSIONS.schema, "part": pl.String()}),
}


class Draft:
    def __init__(self, root: str, check_lock: Callable[[], None]) -> None:
        self.root = root
        self._check_lock = check_lock
        self.state = manifest.load(root)

    @property
    def settings(self) -> Settings:
        return Settings(**self.state.settings)

    def read(self, table: str) -> pl.DataFrame:
        """A table that is one file."""
        columns = CATALOGUES.get(table) or schema.TABLES[table].schema
        return scan_files(table_files(self.root, self.state, table), columns).collect()

    def replace(self, table: str, frame: pl.DataFrame) -> None:
        """Give new rows to a table that is one file."""
        frames = {table: frame}
        if table in CATALOGUES:
            frames[table[1:]] = frame.select(schema.TABLES[table[1:]].schema.names())
        self._swap(self.state.singles, frames)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        """Add rows to one of the tables that cost money."""
        self.replace(table, pl.concat([self.read(table), schema.TABLES[table].conform(frame)]))

    def rewrite(self, table: str, where: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame] | None = None) -> None:
        """Drop the rows that match, or put in their place what `change` makes of them."""
        rows = self.read(table)
        if (chosen := rows.filter(where)).height:
            changed = [schema.TABLES[table].conform(change(chosen))] if change else []
            self.replace(table, pl.concat([rows.remove(where), *changed]))

    def scan(self, *folders: str) -> pl.LazyFrame:
        if folders[0] not in parts.FOLDERS:
            return self.read(folders[0]).lazy()
        return parts.scan_parts(self.root, self.state.parts.values(), *folders)

    def scan_part(self, name: str, *folders: str) -> pl.LazyFrame:
        return parts.scan_parts(self.root, [self.state.parts[name]], *folders)

    def add_part(self, name: str, part: Part) -> None:
        """Take in a part whose files are staged."""
        self.move_in(part.files)
        self.state.parts[name] = part

    def rewrite_part(self, name: str, frames: Mapping[str, pl.DataFrame]) -> None:
        """Give a part new rows in some of its folders."""
        part = self.state.parts.setdefault(name, Part({}, 0))
        self._swap(part.files, frames)
        if "events" in frames:
            part.events = frames["events"].height
        if not part.files:
            del self.state.parts[name]

    def _swap(self, names: dict[str, str], frames: Mapping[str, pl.DataFrame]) -> None:
        staged = parts.stage(self.root, frames)
        self.move_in(staged)
        for folder in frames:
            names.pop(folder, None)
        names.update(staged)

    def move_in(self, staged: Mapping[str, str]) -> None:
        for folder, name in staged.items():
            files.move(f"{self.root}/{parts.STAGING}/{name}", f"{self.root}/{folder}/{name}")

    def commit(self) -> None:
        for folder in self._folders():
            files.flush_folder(f"{self.root}/{folder}")
        self._check_lock()
        manifest.save(self.root, self.state)
        self.sweep()

    def sweep(self, *also: str) -> None:
        """Remove the files of ours that the manifest does not name: replaced ones, and those of a run that died."""
        for folder in (*self._folders(), *also):
            named = {path.rpartition("/")[2] for path in table_files(self.root, self.state, folder)}
            place = f"{self.root}/{folder}".rstrip("/")
            for name in files.list_names(place):
                if name not in named and _OURS.fullmatch(name):
                    self._check_lock()
                    files.remove(f"{place}/{name}")

    def _folders(self) -> list[str]:
        return list({*schema.TABLES, *parts.FOLDERS, *CATALOGUES, *self.state.singles})

    def single_tables(self) -> list[str]:
        """The public tables that are one file each and have rows."""
        return [name for name in self.state.singles if name in schema.TABLES and name not in PART_TABLES]


@contextmanager
def open_draft(
    root: str, on_wait: Callable[[str], None], new: tuple[Settings, dict[str, str]] | None = None
) -> Iterator[Draft]:
    """Lock the store for change. Given the settings and method for a `new` one, make it if it is not there."""
    if manifest.is_store(root) or new is None:
        manifest.load(root)
    else:
        check_free(root)
        files.make_private_folder(root)
    with hold_lock(root, on_wait) as check_lock:
        if new and not manifest.is_store(root):
            manifest.save(root, Manifest(manifest.FORMAT, asdict(new[0]), new[1]))
        draft = Draft(root, check_lock)
        draft.sweep(parts.STAGING, "")
        for table in schema.TABLES.values():
            if not files.exists(f"{root}/{table.name}/{EMPTY}"):
                files.write(f"{root}/{table.name}/{EMPTY}", parts.parquet(table.empty()))
        try:
            yield draft
        finally:
            # Whatever was not committed goes, so that the globs are right after a failed run too.
            Draft(root, check_lock).sweep(parts.STAGING)


def check_free(root: str) -> None:
    """Refuse a folder that holds anything but a store, or the start of one."""
    try:
        foreign = [name for name in files.list_names(root) if name != LOCK and not _OURS.fullmatch(name)]
    except NotADirectoryError:
        raise UsageError(f"{root} is a file, not a store; name a new or empty folder with --store") from None
    # Another run may have made the store in the meantime.
    if foreign and not manifest.is_store(root):
        raise UsageError(f"{root} is not a holdover store, and is not empty; name a new or empty folder with --store")
