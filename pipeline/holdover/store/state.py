"""`holdover.json`: which files are the store. Replacing it is what commits a change."""

import os
from collections.abc import Iterable
from typing import Any

import msgspec

from holdover import files
from holdover.errors import UsageError

FORMAT = 2
NAME = "holdover.json"
# Every file is written once, into this folder. The tables' own folders hold second names for the committed ones.
FILES = "_files"
REPAIR = "run `holdover repair`"


class File(msgspec.Struct, array_like=True, frozen=True, gc=False):
    # `FOLDER.RANDOM.parquet`. In format 1 a file lay only in its table's folder, and this is `FOLDER/RANDOM.parquet`.
    name: str
    rows: int = 0
    size: int = 0


class Part(msgspec.Struct):
    """Whole sessions: a file for each folder in which they have rows."""

    files: dict[str, File]
    # The version of the readers that read them.
    readers: int = 1


class State(msgspec.Struct):
    format: int
    settings: dict[str, Any]
    method: dict[str, str]
    commit: int = 0
    # The store_ids that must never come back.
    erased: list[str] = []
    # For each folder, a digest of the columns that its files have.
    columns: dict[str, str] = {}
    # Each table has a file with no rows, so that its glob always matches.
    empty: dict[str, File] = {}
    parts: dict[str, Part] = {}
    # The tables that are not spread over parts, and gain a file with each save.
    ledgers: dict[str, list[File]] = {}
    index: list[File] = []
    # Files that a commit replaced, each with the time until which it is kept for those who still read it.
    retired: dict[str, int] = {}

    def files_of(self, folder: str, parts: Iterable[str] | None = None) -> list[File]:
        """The folder's files, or only those of some parts."""
        held = self.parts.values() if parts is None else (self.parts[name] for name in parts)
        return [*self.ledgers.get(folder, ()), *(part.files[folder] for part in held if folder in part.files)]

    def all_files(self) -> list[File]:
        groups = (self.empty.values(), self.index, *self.ledgers.values())
        return [file for group in (*groups, *(part.files.values() for part in self.parts.values())) for file in group]

    def names(self) -> set[str]:
        return {file.name for file in self.all_files()}


def path_of(root: str, name: str) -> str:
    return f"{root}/{name}" if "/" in name else f"{root}/{FILES}/{name}"


def folder_of(name: str) -> str:
    return name.partition("/" if "/" in name else ".")[0]


def locate(store: str | os.PathLike[str] | None) -> str:
    return files.absolute(store or os.environ.get("HOLDOVER_STORE") or "data/store")


def is_store(root: str) -> bool:
    return files.exists(f"{root}/{NAME}")


def refuse_if_lost(root: str) -> None:
    """A folder with a store's files and no `holdover.json` is neither a store nor a place for a new one."""
    if files.exists(f"{root}/{FILES}") or files.exists(f"{root}/events/empty.parquet"):
        raise UsageError(f"{root} has a store's files, but its {NAME} is missing; {REPAIR}")


def load(root: str) -> State:
    try:
        return decode(files.read(f"{root}/{NAME}"), root)
    except (FileNotFoundError, NotADirectoryError):
        refuse_if_lost(root)
        raise UsageError(
            f"{root} is not a holdover store; make one with `holdover run`, or name one with --store"
        ) from None
    except msgspec.DecodeError as error:
        raise UsageError(f"{root}/{NAME} is damaged ({error}); {REPAIR}") from None


class _Version(msgspec.Struct):
    format: int


class _FirstPart(msgspec.Struct):
    files: dict[str, str]


class _FirstFormat(msgspec.Struct):
    settings: dict[str, Any]
    method: dict[str, str]
    parts: dict[str, _FirstPart] = {}
    singles: dict[str, str] = {}
    erased: list[str] = []


def decode(content: bytes, root: str) -> State:
    found = msgspec.json.decode(content, type=_Version).format
    if found > FORMAT:
        raise UsageError(
            f"{root} is a store of format {found}, newer than this holdover knows ({FORMAT}); upgrade holdover"
        )
    if found == FORMAT:
        return msgspec.json.decode(content, type=State)
    old = msgspec.json.decode(content, type=_FirstFormat)
    parts = {
        name: Part({folder: File(f"{folder}/{file}") for folder, file in part.files.items()})
        for name, part in old.parts.items()
    }
    ledgers = {folder: [File(f"{folder}/{file}")] for folder, file in old.singles.items()}
    return State(1, old.settings, old.method, erased=old.erased, parts=parts, ledgers=ledgers)
