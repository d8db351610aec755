"""A file's bytes as plain UTF-8, whatever its compression and encoding. Both are told by content."""

import bz2
import codecs
import gzip
import io
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from holdover import files
from holdover.errors import UsageError

# Real logs unpack to about ten times their size. Up to the allowance, no ratio is refused.
MAX_RATIO = 200
# A log that repeats its history with each call packs far better.
MAX_REPETITIVE_RATIO = 5000
RATIO_ALLOWANCE = 512 << 20
# Time and memory go by lines, objects and arrays as much as by bytes, so past the ratio these have an allowance too.
_PIECES_ALLOWANCE = 500_000
_MAX_LAYERS = 2
_CHUNK = 1 << 17
_JSON_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
_ZSTD, _ZSTD_SKIPPABLE = b"\x28\xb5\x2f\xfd", b"\x2a\x4d\x18"


def _as_windows(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# An `errors` policy: bytes that are not UTF-8 stand for what they do in the code page of Excel and Windows PowerShell.
AS_WINDOWS = "holdover.windows-1252"
codecs.register_error(AS_WINDOWS, _as_windows)


class _Chunks(io.RawIOBase):
    """A stream over an iterator of byte strings."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(next(filter(None, self._chunks), b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


@contextmanager
def open_text(
    path: str, on_break: Callable[[str], None], repetitive: Callable[[], bool] = bool
) -> Iterator[io.BufferedReader]:
    """Open the file. If it cannot be unpacked to its end, the stream ends early and `on_break` is told why."""
    with files.open_binary(path) as raw:
        stream = cast(io.BufferedReader, raw)
        head = stream.peek(4)
        for _ in range(_MAX_LAYERS):
            if not (chunks := _unpack(stream, head, on_break)):
                break
            stream = _buffered(_within_ratio(chunks, raw, on_break, repetitive))
            head = stream.peek(4)
        # NUL padding, which a crash leaves, names no encoding.
        encoding = json.detect_encoding(head) if any(head[:4]) else "utf-8"
        bare_returns = b"\n" not in head and b"\r" in head[:-1] and _JSON_OPENING.match(head)
        if bare_returns or not encoding.startswith("utf-8"):
            text = io.TextIOWrapper(stream, encoding, AS_WINDOWS if encoding == "utf-8" else "replace")
            stream = _buffered(iter(lambda: text.read(_CHUNK).encode(), b""))
        elif encoding == "utf-8-sig":
            stream.read(3)
        yield stream


def read_text(path: str) -> str:
    """A whole small file, as a person saved it."""

    def refuse(cause: str) -> None:
        raise UsageError(f"{path}: {cause}")

    try:
        with open_text(path, refuse) as stream:
            return stream.read().decode(errors=AS_WINDOWS)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None


def _buffered(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), _CHUNK)


def _unpack(stream: BinaryIO, head: bytes, on_break: Callable[[str], None]) -> Iterator[bytes] | None:
    if head.startswith(b"\x1f\x8b"):
        return _read_archive(gzip.GzipFile(fileobj=stream), "gzip", on_break)
    if head.startswith(_ZSTD) or head.startswith(_ZSTD_SKIPPABLE, 1):
        return _unzstd(stream, on_break)
    if head.startswith(b"\xfd7zXZ\0"):
        return _read_archive(lzma.LZMAFile(stream), "xz", on_break)
    if head.startswith(b"BZh") and head.startswith(b"1AY&SY", 4):
        return _read_archive(bz2.BZ2File(stream), "bzip2", on_break)
    return None


def _read_archive(stream: io.BufferedIOBase, name: str, on_break: Callable[[str], None]) -> Iterator[bytes]:
    try:
        while chunk := stream.read1(_CHUNK):
            yield chunk
    except ConnectionError:
        raise
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        on_break(f"the {name} data is cut short or corrupt ({error})")


def _unzstd(raw: BinaryIO, on_break: Callable[[str], None]) -> Iterator[bytes]:
    import zstandard

    # The library's stream reader takes a cut frame for the end of the file, so frames are fed by hand.
    # Four bytes can unpack to 128 KiB, so small pieces are what bounds the memory.
    decompressor = zstandard.ZstdDecompressor(max_window_size=1 << 31)
    frame = None
    try:
        while piece := raw.read(1024):
            while piece:
                frame = frame or decompressor.decompressobj()
                unpacked = frame.decompress(piece)
                yield from (unpacked[at : at + _CHUNK] for at in range(0, len(unpacked), _CHUNK))
                piece, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError as error:
        on_break(f"the zstd data is corrupt ({error})")
    else:
        if frame:
            on_break("the zstd data is cut short")


def _within_ratio(
    chunks: Iterator[bytes], raw: BinaryIO, on_break: Callable[[str], None], repetitive: Callable[[], bool]
) -> Iterator[bytes]:
    unpacked = pieces = 0
    for chunk in chunks:
        unpacked += len(chunk)
        if unpacked > MAX_RATIO * raw.tell():
            pieces += chunk.count(b"\n")
            limit = MAX_REPETITIVE_RATIO if repetitive() and pieces <= _PIECES_ALLOWANCE else MAX_RATIO
            if unpacked > limit * raw.tell():
                pieces += chunk.count(b"{") + chunk.count(b"[")
                if unpacked > RATIO_ALLOWANCE or pieces > _PIECES_ALLOWANCE:
                    on_break(f"it unpacks to over {limit} times its size, the limit; unpack it yourself if it is a log")
                    return
        yield chunk
