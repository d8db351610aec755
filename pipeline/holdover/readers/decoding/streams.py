"""A file's bytes as plain UTF-8, whatever its compression and encoding. Both are told by content."""

import bz2
import codecs
import gzip
import io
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
RATIO_ALLOWANCE = 512 << 20
# Time and memory go by lines, objects and arrays as much as by bytes, so past the ratio these have an allowance too.
_PIECES_ALLOWANCE = 500_000
_MAX_LAYERS = 2
_CHUNK = 1 << 17
_JSON_OPENING = re.compile(rb"(?:\xef\xbb\xbf)?\s*[{\[]")
_WITHOUT_MARK = [
    (re.compile(pattern), name)
    for pattern, name in (
        (rb"([^\0]\0){2}", "utf-16-le"),
        (rb"(\0[^\0]){2}", "utf-16-be"),
        (rb"([^\0]\0{3}){2}", "utf-32-le"),
        (rb"(\0{3}[^\0]){2}", "utf-32-be"),
    )
]
_ZSTD, _ZSTD_SKIPPABLE = b"\x28\xb5\x2f\xfd", b"\x2a\x4d\x18"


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
def open_text(path: str, on_break: Callable[[str], None]) -> Iterator[io.BufferedReader]:
    """Open the file. If it cannot be unpacked to its end, the stream ends early and `on_break` is told why."""
    with files.open_binary(path) as raw:
        stream = cast(io.BufferedReader, raw)
        head = stream.peek(4)
        for _ in range(_MAX_LAYERS):
            if not (chunks := _unpack(stream, head, on_break)):
                break
            stream = _buffered(_within_ratio(chunks, raw, on_break))
            head = stream.peek(4)
        if head.startswith(codecs.BOM_UTF8):
            stream.read(3)
        elif encoding := _wide_encoding(head[:8]):
            stream = _buffered(_transcode(stream, encoding))
            head = stream.peek(4)
        if b"\n" not in head and b"\r" in head[:-1] and _JSON_OPENING.match(head):
            stream = _buffered(_with_line_feeds(stream))
        yield stream


def read_text(path: str) -> str:
    """A whole small file. What is not Unicode is taken for Windows' Western code page."""

    def refuse(cause: str) -> None:
        raise UsageError(f"{path}: {cause}")

    try:
        with open_text(path, refuse) as stream:
            content = stream.read()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    try:
        return content.decode()
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")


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


def _within_ratio(chunks: Iterator[bytes], raw: BinaryIO, on_break: Callable[[str], None]) -> Iterator[bytes]:
    unpacked = pieces = 0
    for chunk in chunks:
        unpacked += len(chunk)
        if unpacked > MAX_RATIO * raw.tell():
            pieces += chunk.count(b"\n") + chunk.count(b"{") + chunk.count(b"[")
            if unpacked > RATIO_ALLOWANCE or pieces > _PIECES_ALLOWANCE:
                on_break(f"it unpacks to over {MAX_RATIO} times its size, the limit; unpack it yourself if it is a log")
                return
        yield chunk


def _with_line_feeds(stream: BinaryIO) -> Iterator[bytes]:
    """Lines that end in a bare carriage return, which JSON never has within a string."""
    while chunk := stream.read(_CHUNK):
        yield chunk.replace(b"\r", b"\n")


def _wide_encoding(head: bytes) -> str | None:
    if head[:4] in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "utf-32"
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # JSON opens with ASCII, so without a byte order mark the zero bytes tell. NUL padding has no such pattern.
    return next((name for opening, name in _WITHOUT_MARK if opening.match(head)), None) if 0 in head else None


def _transcode(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while chunk := stream.read(_CHUNK):
        yield decoder.decode(chunk).encode()
    yield decoder.decode(b"", final=True).encode()
