"""`holdover.json`: which files are the store. Replacing it is what commits a change."""

import os
from typing import Any

import msgspec

from holdover import files
from holdover.errors import UsageError

FORMAT = 1
NAME = "holdover.json"


class Part(msgspec.Struct):
    """Whole sessions: a file for each table in which they have rows, by the folder that it is in."""

    files: dict[str, str]
    events: int


class Manifest(msgspec.Struct):
    format: int
    settings: dict[str, Any]
    method: dict[str, str]
    parts: dict[str, Part] = {}
    # Tables that are one file each.
    singles: dict[str, str] = {}
    # The store_ids that must never come back.
    erased: list[str] = []


class _Version(msgspec.Struct):
    format: int


def locate(store: str | os.PathLike[str] | None) -> str:
    return files.absolute(store or os.environ.get("HOLDOVER_STORE") or "data/store")


def is_store(root: str) -> bool:
    return files.exists(f"{root}/{NAME}")


def load(root: str) -> Manifest:
    try:
        content = files.read(f"{root}/{NAME}")
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(
            f"{root} is not a holdover store; make one with `holdover run`, or name one with --store"
        ) from None
    try:
        found = msgspec.json.decode(content, type=_Version).format
        if found > FORMAT:
            raise UsageError(
                f"{root} is a store of format {found}, newer than this holdover knows ({FORMAT}); upgrade holdover"
            )
        return msgspec.json.decode(content, type=Manifest)
    except msgspec.DecodeError as error:
        raise UsageError(f"{root}/{NAME} is not a store's manifest ({error}); restore it from a backup") from None


def save(root: str, manifest: Manifest) -> None:
    files.write(f"{root}/{NAME}", msgspec.json.format(msgspec.json.encode(manifest), indent=1))
    files.flush_folder(root)
