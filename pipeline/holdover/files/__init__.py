"""Files by name, a local path or an s3:// URL. All that lists, reads or writes logs and stores comes here."""

import contextlib
import os
import re
import stat
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from holdover.errors import UsageError
from holdover.files import s3

PIPE_REFUSED = "a pipe cannot be read back by an address; save it as a file"


class FileInfo(NamedTuple):
    path: str
    size: int
    modified_ns: int
    # Differs whenever the content may have.
    version: str
    # Why it could not be listed.
    error: str | None = None


def is_remote(name: str) -> bool:
    return name.startswith("s3://")


def absolute(name: str | os.PathLike[str]) -> str:
    if isinstance(name, str) and re.match(r"[a-z][a-z0-9+]+://", name):
        if not is_remote(name):
            raise UsageError(f"{name}: only local paths and s3:// URLs can be read")
        return name.rstrip("/")
    return os.path.realpath(os.path.expanduser(name))


def exists(name: str) -> bool:
    return s3.exists(name) if is_remote(name) else os.path.exists(name)


def is_pipe(name: str | os.PathLike[str]) -> bool:
    try:
        return stat.S_ISFIFO(os.stat(os.path.expanduser(name)).st_mode)
    except (OSError, ValueError):
        return False


def walk(name: str) -> Iterator[FileInfo]:
    """The file itself, or every regular file below the folder. Links are followed, each folder once."""
    if is_remote(name):
        yield from (FileInfo(*found) for found in s3.walk(name))
        return
    waiting, seen = [name], set()
    while waiting:
        path = waiting.pop()
        try:
            found = os.lstat(path)
            if stat.S_ISLNK(found.st_mode):
                path = os.path.realpath(path)
                found = os.stat(path)
            if stat.S_ISREG(found.st_mode):
                yield FileInfo(path, found.st_size, found.st_mtime_ns, f"{found.st_mtime_ns}:{found.st_ctime_ns}")
            elif stat.S_ISDIR(found.st_mode) and path not in seen:
                seen.add(path)
                folder = os.path.join(path, "")
                waiting += [folder + entry for entry in os.listdir(path) if entry != ".git"]
        except OSError as error:
            yield FileInfo(path, 0, 0, "", error.strerror)


def open_binary(name: str) -> BinaryIO:
    return s3.open_binary(name) if is_remote(name) else open(name, "rb", buffering=1 << 17)


def read(name: str) -> bytes:
    with open_binary(name) as stream:
        return stream.read()


def list_names(folder: str) -> list[str]:
    """The names directly in the folder, or none if there is no such folder."""
    try:
        return s3.list_names(folder) if is_remote(folder) else os.listdir(folder)
    except FileNotFoundError:
        return []


def make_private_folder(name: str) -> None:
    if not is_remote(name):
        os.makedirs(name, mode=0o700, exist_ok=True)
        os.chmod(name, 0o700)


def write(name: str, content: bytes | memoryview) -> None:
    """Write a file whole or not at all, and durably. It is as private as its folder."""
    if is_remote(name):
        s3.write(name, content)
        return
    mode = _prepare_folder(name) & 0o666
    unfinished = f"{name}.{os.getpid()}.tmp"
    try:
        with open(unfinished, "wb", opener=lambda path, flags: os.open(path, flags, mode)) as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(unfinished, name)
    except BaseException:
        remove(unfinished)
        raise


def move(name: str, to: str) -> None:
    if is_remote(name):
        s3.move(name, to)
        return
    _prepare_folder(to)
    os.replace(name, to)


def link(name: str, to: str) -> None:
    """Give a file a second name: a hard link, or where there are none a copy."""
    if is_remote(name):
        s3.copy(name, to)
        return
    _prepare_folder(to)
    try:
        os.link(name, to)
    except FileExistsError:
        pass
    except OSError:
        write(to, read(name))


def flush_folder(folder: str) -> None:
    """Make the folder's new names outlast a power cut."""
    if os.name == "posix" and os.path.isdir(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove(name: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        (s3.remove if is_remote(name) else os.remove)(name)


def _prepare_folder(name: str) -> int:
    """Make the file's folder, as private as the one above it, and give its mode."""
    folder = os.path.dirname(name)
    if not os.path.isdir(folder):
        with contextlib.suppress(FileExistsError):
            os.mkdir(folder, stat.S_IMODE(os.stat(os.path.dirname(folder)).st_mode))
    return stat.S_IMODE(os.stat(folder).st_mode)
