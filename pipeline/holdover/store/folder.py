"""What really lies in a store's folder: whether it agrees with `holdover.json`, and keeping it so.

The tables' folders are for plain globs. They hold a second name, a hard link, for each committed file and for no other.
"""

import re
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from holdover import files, schema
from holdover.errors import UsageError
from holdover.store import history
from holdover.store.lock import LOCK
from holdover.store.parts import COPIES, SEEN
from holdover.store.state import FILES, NAME, REPAIR, State, folder_of, is_store, path_of, refuse_if_lost

_OURS = re.compile(r"\w+\.[0-9a-f]{16}\.(?:parquet|npy)")
_OURS_IN_FORMAT_1 = re.compile(r"(?:[0-9a-f]{16}|empty)\.parquet")
_HALF_WRITTEN = re.compile(r"[\w.]+\.(?:parquet|npy|json)\.[0-9]+\.tmp")
_PRIVATE_IN_FORMAT_1 = ("_sessions", "_staging", SEEN, *COPIES.values())


class Listing(NamedTuple):
    """The names of our files, as a `File` has them."""

    stored: set[str]
    # Those in the tables' folders.
    published: set[str]
    # The paths of what a dying writer left unfinished.
    scraps: list[str]


def look(root: str) -> Listing:
    top = files.list_names(root)
    found = Listing(set(), set(), [f"{root}/{name}" for name in top if _HALF_WRITTEN.fullmatch(name)])
    for folder in {FILES, history.FOLDER, *schema.TABLES, *_PRIVATE_IN_FORMAT_1}.intersection(top):
        for name in files.list_names(f"{root}/{folder}"):
            if _OURS.fullmatch(name):
                (found.stored if folder == FILES else found.published).add(name)
            elif _OURS_IN_FORMAT_1.fullmatch(name):
                found.published.add(f"{folder}/{name}")
            elif _HALF_WRITTEN.fullmatch(name):
                found.scraps.append(f"{root}/{folder}/{name}")
    return found


def published_path(root: str, name: str) -> str:
    return f"{root}/{name}" if "/" in name else f"{root}/{folder_of(name)}/{name}"


def behind(newest_commit: int, state: State) -> str | None:
    return (
        f"it is of commit {state.commit}, and there is a commit {newest_commit}" * (newest_commit > state.commit)
        or None
    )


def disagreement(root: str, state: State, listing: Listing) -> str | None:
    """Why a writer must not go on from this state, if it must not."""
    named = state.names()
    if older := behind(history.newest_commit(root), state):
        return older
    if missing := named - (listing.published if state.format == 1 else listing.stored):
        return f"{len(missing)} of the files that it names are missing, such as {path_of(root, min(missing))}"
    unknown = listing.published - named - state.retired.keys()
    if state.format == 1:
        # A killed run of that format left files in the tables. Only one that ended, or paid, wrote to these.
        telling = {schema.RUNS.name, *(table.name for table in schema.PAID), *["events"] * (not state.parts)}
        unknown = {name for name in unknown if "/" not in name or (folder_of(name) in telling and "/empty" not in name)}
    if unknown:
        return f"it does not name {len(unknown)} of the tables' files, such as {published_path(root, min(unknown))}"
    return None


def refusal(root: str, cause: str) -> UsageError:
    return UsageError(f"{root}/{NAME} and its folder disagree: {cause}. Nothing was changed; {REPAIR}")


def publish(root: str, before: set[str], named: Iterable[str], check_lock: Callable[[], None]) -> set[str]:
    """Bring the tables' folders up to date. All that goes, goes first, so that no glob ever reads a row twice."""
    wanted = {name for name in named if not name.startswith("_")}
    for name in before - wanted:
        check_lock()
        files.remove(published_path(root, name))
    for folder in set(map(folder_of, before - wanted)):
        files.flush_folder(f"{root}/{folder}")
    for name in wanted - before:
        check_lock()
        files.link(path_of(root, name), published_path(root, name))
    return wanted


def sweep(root: str, state: State, listing: Listing, check_lock: Callable[[], None]) -> None:
    """Remove what nobody can be reading: files that were never committed, and those replaced long enough ago."""
    now = time.time()
    kept = state.names().union(name for name, until in state.retired.items() if until > now)
    for path in (*(path_of(root, name) for name in listing.stored - kept), *listing.scraps):
        check_lock()
        files.remove(path)


def check_free(root: str) -> None:
    """Refuse a folder that holds anything but a store, or the start of one."""
    try:
        foreign = [name for name in files.list_names(root) if name != LOCK and not _HALF_WRITTEN.fullmatch(name)]
    except NotADirectoryError:
        raise UsageError(f"{root} is a file, not a store; name a new or empty folder with --store") from None
    # Another run may have made the store in the meantime.
    if foreign and not is_store(root):
        refuse_if_lost(root)
        raise UsageError(f"{root} is not a holdover store, and is not empty; name a new or empty folder with --store")
