"""Changes to a user's files. All are worked out before any is made, so a file that cannot be read stops them all."""

import contextlib
import copy
import json
import os
import stat
import tomllib
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any

from holdover.errors import HoldoverError, UsageError
from holdover.hook.setup import jsonc, toml

Table = MutableMapping[str, Any]
_BOM = "\ufeff"


class Changes:
    """With `afresh`, every file counts as missing."""

    def __init__(self, *, afresh: bool = False) -> None:
        self._afresh = afresh
        self._before: dict[Path, str] = {}
        # No text means no file.
        self.after: dict[Path, str] = {}
        self.remarks: list[str] = []
        # Folders that go once they are empty, the innermost first.
        self.own_folders: list[Path] = []

    def read(self, path: Path) -> str:
        try:
            self._before[path] = "" if self._afresh else _text(path)
        except UnicodeDecodeError:
            raise _refusal(path, "it is not UTF-8") from None
        return self._before[path].removeprefix(_BOM)

    def write(self, path: Path, text: str) -> None:
        if text != self.read(path):
            self.after[path] = text and _BOM * self._before[path].startswith(_BOM) + text

    @contextlib.contextmanager
    def json(self, path: Path) -> Iterator[Table]:
        text = self.read(path)
        try:
            found = jsonc.loads(text)
        except json.JSONDecodeError as error:
            raise _refusal(path, f"line {error.lineno}: {error.msg}") from None
        if not isinstance(found, dict):
            raise _refusal(path, "it does not hold a JSON object")
        wanted = copy.deepcopy(found)
        with _naming(path):
            yield wanted
        if wanted != found:
            self.write(path, jsonc.edited(text, wanted))

    @contextlib.contextmanager
    def toml(self, path: Path) -> Iterator[Table]:
        text = self.read(path)
        try:
            found = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            raise _refusal(path, str(error)) from None
        wanted = copy.deepcopy(found)
        with _naming(path):
            yield wanted
        if wanted == found:
            return
        if (after := toml.edited(text, wanted)) is None:
            raise _refusal(path, "its tables are laid out in a way that cannot be edited safely")
        self.write(path, after)

    def make(self) -> None:
        for path in self.after:
            target = path.resolve()
            nearest = next(place for place in (target, *target.parents) if place.exists())
            if not (nearest.stat().st_mode & 0o222 and os.access(nearest, os.W_OK)):
                raise _refusal(path, f"{'it' if nearest == target else nearest} is read-only")
            if _text(path) != self._before[path]:
                raise HoldoverError(f"{path} has just been changed by another program. Nothing was changed; try again")
        for path, text in self.after.items():
            if text:
                _save(path.resolve(), text.encode())
            else:
                path.unlink()
        for folder in self.own_folders:
            with contextlib.suppress(OSError):
                folder.rmdir()


class WrongShape(Exception):
    """A setting that is not the table or list that the client expects."""


def member(table: Table, key: str, kind: type) -> Any:
    """The table or list under this key, which is added if it is missing."""
    if not isinstance(table.setdefault(key, kind()), kind):
        raise WrongShape(f"`{key}` is not {'a list' if kind is list else 'a table of settings'}")
    return table[key]


def drop(table: Any, *keys: str) -> None:
    """Remove what lies at this path, with the tables that this leaves empty."""
    if not isinstance(table, dict) or keys[0] not in table:
        return
    if keys[1:]:
        if not table[keys[0]]:
            return
        drop(table[keys[0]], *keys[1:])
    if not (keys[1:] and table[keys[0]]):
        del table[keys[0]]


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except WrongShape as error:
        raise _refusal(path, str(error)) from None


def _refusal(path: Path, cause: str) -> UsageError:
    return UsageError(f"{path}: {cause}. Nothing was changed. Mend it, or paste what `--print` shows")


def _text(path: Path) -> str:
    return path.read_bytes().decode() if path.exists() else ""


def _save(target: Path, content: bytes) -> None:
    """Whole or not at all, with the mode and owner that it had. A new one is private: settings can hold keys."""
    target.parent.mkdir(parents=True, exist_ok=True)
    was = target.stat() if target.exists() else None
    if was and (was.st_nlink > 1 or os.path.ismount(target) or not os.access(target.parent, os.W_OK)):
        # A new file would not be the one that its other names stand for.
        target.write_bytes(content)
        return
    unfinished = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        unfinished.touch(0o600)
        with unfinished.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if was:
            with contextlib.suppress(AttributeError, PermissionError):
                os.chown(unfinished, was.st_uid, was.st_gid)
            unfinished.chmod(stat.S_IMODE(was.st_mode))
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
