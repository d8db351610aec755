"""Files by name, where a name is a local path. Everything that lists, reads or writes logs and stores comes here."""

import contextlib
import os
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple


class FileInfo(NamedTuple):
    path: str
    size: int
    modified_ns: int
    # Why it could not be listed.
    error: str | None = None


def absolute(name: str | os.PathLike[str]) -> str:
    return os.path.realpath(os.path.expanduser(name))


def exists(name: str) -> bool:
    return os.path.exists(name)


def walk(name: str) -> Iterator[FileInfo]:
    """The file itself, or every regular file below the folder. Links are followed, each folder once."""
    waiting, seen = [name], set()
    while waiting:
        path = waiting.pop()
        try:
            found = os.lstat(path)
            if stat.S_ISLNK(found.st_mode):
                path = os.path.realpath(path)
                found = os.stat(path)
            if stat.S_ISREG(found.st_mode):
                yield FileInfo(path, found.st_size, found.st_mtime_ns)
            elif stat.S_ISDIR(found.st_mode) and path not in seen:
                seen.add(path)
                folder = os.path.join(path, "")
                waiting += [folder + entry for entry in os.listdir(path) if entry != ".git"]
        except OSError as error:
            yield FileInfo(path, 0, 0, error.strerror)


def open_binary(name: str) -> BinaryIO:
    return open(name, "rb", buffering=1 << 17)


def read(name: str) -> bytes:
    with open(name, "rb") as stream:
        return stream.read()


def make_private_folder(name: str) -> None:
    os.makedirs(name, mode=0o700, exist_ok=True)


def write(name: str, content: bytes | memoryview) -> None:
    """Write a private file whole or not at all, and durably."""
    folder = os.path.dirname(name)
    make_private_folder(folder)
    unfinished = f"{name}.{os.getpid()}.tmp"
    try:
        with open(os.open(unfinished, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(unfinished, name)
    except BaseException:
        remove(unfinished)
        raise
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(name)
