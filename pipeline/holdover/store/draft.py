"""A store that is open for change: one writer at a time, and nothing counts until `commit`."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict

import msgspec
import polars as pl

from holdover import files
from holdover.settings import Settings
from holdover.store import folder, history, index, parquet
from holdover.store.erased import Erased
from holdover.store.lock import WAIT_SECONDS, hold_lock
from holdover.store.migration import bring_up_to_date
from holdover.store.parts import COPIES, SEEN
from holdover.store.state import FILES, FORMAT, NAME, State, is_store, load

# A replaced file stays this long, so that a query or a LazyFrame from before the commit still finds it.
KEEP_REPLACED_SECONDS = 12 * 3600
_MERGE_FROM_FILES, _MAX_MERGED_BYTES = 8, 64 << 20
_KEYS = {
    SEEN: ["source_path"],
    "sessions": ["source_path", "store_id", "session_id"],
    **dict.fromkeys(("rounds", COPIES["rounds"]), ("round_id",)),
    **dict.fromkeys(("statements", COPIES["statements"]), ("event_id",)),
}
_PARTS_AT_ONCE = 64


class Draft:
    def __init__(self, root: str, state: State, published: set[str], check_lock: Callable[[], None]) -> None:
        self.root, self.state = root, state
        self._committed, self._published, self._check_lock = state.names(), published, check_lock

    @property
    def settings(self) -> Settings:
        return Settings(**self.state.settings)

    def is_erased(self, store_id: str) -> bool:
        return store_id in Erased(self.state.erased)

    def scan(self, table: str) -> pl.LazyFrame:
        """A whole table, with the changes that are not committed yet."""
        return parquet.scan(self.root, self.state.files_of(table), table)

    def read(self, table: str) -> pl.DataFrame:
        return self.scan(table).collect()

    def count(self, table: str) -> int:
        return sum(file.rows for file in self.state.files_of(table))

    def scan_around(self, table: str, rows: pl.DataFrame) -> pl.LazyFrame:
        """A table from only the parts that hold the sessions of these rows' `store_id`. Others' rows come too."""
        return self.scan_parts(self.parts_with(rows["store_id"]), table).drop("part")

    def scan_parts(self, names: Iterable[str], *folders: str) -> pl.LazyFrame:
        """Some parts' rows in these folders, which have the same columns, and each row's `part`."""
        held = [(name, self.state.parts[name].files.get(place)) for name in names for place in folders]
        parts = {file.name.rpartition("/")[2]: name for name, file in held if file}
        rows = parquet.scan(self.root, (file for _, file in held if file), folders[0], with_path=True)
        file_name = pl.col("file").str.extract(r"([^/\\]+)$")
        return rows.with_columns(part=file_name.replace_strict(parts, return_dtype=pl.String)).drop("file")

    def parts_with(self, keys: pl.Series) -> list[str]:
        """The parts that may hold any of these paths, ids of sessions, round_ids or statements' event_ids."""
        return index.parts_with(self.root, self.state, keys)

    def add_to_index(self, names: Sequence[str]) -> None:
        for start in range(0, len(names), _PARTS_AT_ONCE):
            keys = pl.concat(
                self.scan_parts(names[start : start + _PARTS_AT_ONCE], place).select("part", key=column)
                for place, columns in _KEYS.items()
                for column in columns
            )
            found = keys.collect().group_by("part")
            index.add(self.root, self.state, {str(name): rows["key"] for (name,), rows in found})

    def rewrite_part(self, name: str, frames: Mapping[str, pl.DataFrame]) -> None:
        """Give a part new rows in some of its folders."""
        part, replaced = self.state.parts[name], {*frames, *["sources"] * (SEEN in frames)}
        kept = {place: file for place, file in part.files.items() if place not in replaced}
        part.files = kept | parquet.write_all(self.root, frames)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        """Add rows to a table that is not spread over parts. It costs what it adds."""
        if frame.is_empty():
            return
        held = self.state.ledgers.setdefault(table, [])
        held.append(parquet.write(self.root, table, frame))
        if count := parquet.due_for_merging(held, _MERGE_FROM_FILES, _MAX_MERGED_BYTES):
            held[-count:] = [parquet.merge(self.root, held[-count:], table)]

    def rewrite(self, table: str, where: pl.Expr, change: Callable[[pl.DataFrame], pl.DataFrame] | None = None) -> None:
        """In such a table, drop the rows that match, or put in their place what `change` makes of them.

        Only the files that hold any are written again.
        """
        held = self.state.ledgers.get(table, [])
        for at, file in enumerate(held):
            rows = parquet.scan(self.root, [file], table)
            if (chosen := rows.filter(where).collect()).height:
                changed = [change(chosen).select(chosen.columns)] if change else []
                rest = rows.remove(where).collect()
                held[at] = parquet.write(self.root, table, pl.concat([rest, *changed], how="vertical_relaxed"))
        held[:] = [file for file in held if file.rows]

    def commit(self, *, forget: bool = False) -> None:
        """With `forget`, no replaced file outlasts this writer: what was removed is gone from the disk."""
        state, now = self.state, int(time.time())
        state.parts = {name: part for name, part in state.parts.items() if part.files}
        named = state.names()
        state.retired = {name: until for name, until in state.retired.items() if until > now and not forget}
        replaced = (self._committed | self._published) - named
        state.retired |= dict.fromkeys(replaced, 0 if forget else now + KEEP_REPLACED_SECONDS)
        state.commit += 1
        files.flush_folder(f"{self.root}/{FILES}")
        self._check_lock()
        history.save(self.root, state)
        self._committed = named
        self._published = folder.publish(self.root, self._published, named, self._check_lock)


@contextmanager
def open_draft(
    root: str,
    on_wait: Callable[[str], None],
    new: tuple[Settings, dict[str, str]] | None = None,
    wait: float = WAIT_SECONDS,
) -> Iterator[Draft]:
    """Lock the store for change. Given the settings and method for a `new` one, make it if it is not there."""
    if new and not is_store(root):
        folder.check_free(root)
        files.make_private_folder(root)
    else:
        load(root)
    with hold_lock(root, on_wait, wait) as check_lock:
        if new and not is_store(root):
            files.write(f"{root}/{NAME}", msgspec.json.encode(State(FORMAT, asdict(new[0]), new[1])))
        draft = resume(root, check_lock)
        try:
            if (changed := bring_up_to_date(root, draft.state)) is not None:
                draft.add_to_index(changed)
                draft.commit()
            yield draft
        finally:
            # Whatever was not committed goes.
            resume(root, check_lock)


def resume(root: str, check_lock: Callable[[], None]) -> Draft:
    """The last commit, once all that its writer left undone is done. Nothing is touched if the folder disagrees."""
    check_lock()
    state, listing = load(root), folder.look(root)
    begun = history.unfinished(root, state)
    if cause := folder.disagreement(root, begun or state, listing):
        raise folder.refusal(root, cause)
    if begun:
        check_lock()
        history.save(root, state := begun)
    published = listing.published
    if state.format == FORMAT:
        published = folder.publish(root, published, state.names(), check_lock)
    folder.sweep(root, state, listing, check_lock)
    return Draft(root, state, published, check_lock)
