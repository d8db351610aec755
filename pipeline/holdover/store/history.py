"""A copy of each of the last few commits' `holdover.json`. They tell when that file has been put back or lost."""

import re
from typing import NamedTuple

import msgspec

from holdover import files
from holdover.store.state import NAME, State, decode

FOLDER = "_commits"
KEPT = 5
# A run makes this file as it starts and removes it as it ends, so one that is killed leaves it.
RUNNING = f"{FOLDER}/running"
_ENTRY = re.compile(r"([0-9]{12})(\.next)?\.json")


class Entry(NamedTuple):
    commit: int
    # It was written, and its writer died before it could be sure that `holdover.json` was too.
    unfinished: bool
    path: str


def entries(root: str) -> list[Entry]:
    """Oldest first."""
    found = filter(None, map(_ENTRY.fullmatch, files.list_names(f"{root}/{FOLDER}")))
    return sorted(Entry(int(name[1]), bool(name[2]), f"{root}/{FOLDER}/{name[0]}") for name in found)


def newest_commit(root: str) -> int:
    return max((entry.commit for entry in entries(root) if not entry.unfinished), default=0)


def read(root: str, path: str) -> State | None:
    try:
        return decode(files.read(path), root)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def save(root: str, state: State) -> None:
    """Commit. The copy comes first, so that no commit is ever known to `holdover.json` alone."""
    content, copy = msgspec.json.encode(state), f"{root}/{FOLDER}/{state.commit:012d}"
    files.write(f"{copy}.next.json", content)
    files.flush_folder(f"{root}/{FOLDER}")
    files.write(f"{root}/{NAME}", content)
    files.flush_folder(root)
    files.move(f"{copy}.next.json", f"{copy}.json")
    for entry in entries(root)[:-KEPT]:
        files.remove(entry.path)


def unfinished(root: str, state: State) -> State | None:
    """The commit that a writer died in, which the next one finishes."""
    last = [entry for entry in entries(root)[-1:] if entry.unfinished and entry.commit - state.commit in (0, 1)]
    return read(root, last[0].path) if last else None
