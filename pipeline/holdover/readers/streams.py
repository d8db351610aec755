"""A file's bytes as plain UTF-8, whatever its compression and encoding. Both are told by content."""

import codecs
import gzip
import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from holdover import files

# Real logs unpack to about ten times their size. Up to the allowance, no ratio is refused.
MAX_RATIO = 200
RATIO_ALLOWANCE = 512 << 20
_CHUNK = 1 << 17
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
        magic = stream.peek(4)[:4]
        if magic[:2] == b"\x1f\x8b":
            stream = _buffered(_within_ratio(_gunzip(raw, on_break), raw, on_break))
        elif magic == _ZSTD or magic[1:] == _ZSTD_SKIPPABLE:
            stream = _buffered(_within_ratio(_unzstd(raw, on_break), raw, on_break))
        head = stream.peek(4)[:4]
        if head.startswith(codecs.BOM_UTF8):
            stream.read(3)
        elif encoding := _wide_encoding(head):
            stream = _buffered(_transcode(stream, encoding))
        yield stream


def _buffered(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_Chunks(chunks), _CHUNK)


def _gunzip(raw: BinaryIO, on_break: Callable[[str], None]) -> Iterator[bytes]:
    stream = gzip.GzipFile(fileobj=raw)
    try:
        while chunk := stream.read1(_CHUNK):
            yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        on_break(f"the gzip data is cut short or corrupt ({error})")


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
                yield frame.decompress(piece)
                piece, frame = (frame.unused_data, None) if frame.eof else (b"", frame)
    except zstandard.ZstdError as error:
        on_break(f"the zstd data is corrupt ({error})")
    else:
        if frame:
            on_break("the zstd data is cut short")


def _within_ratio(chunks: Iterator[bytes], raw: BinaryIO, on_break: Callable[[str], None]) -> Iterator[bytes]:
    unpacked = 0
    for chunk in chunks:
        unpacked += len(chunk)
        if unpacked > RATIO_ALLOWANCE and unpacked > MAX_RATIO * raw.tell():
            on_break(f"it unpacks to over {MAX_RATIO} times its size, the limit; unpack it yourself if it is a log")
            return
        yield chunk


def _wide_encoding(head: bytes) -> str | None:
    if head in (codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE):
        return "utf-32"
    if head[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return "utf-16"
    # JSON opens with ASCII, so without a byte order mark the zero bytes tell.
    zeros = bytes(byte == 0 for byte in head)
    return {b"\0\1\0\1": "utf-16-le", b"\1\0\1\0": "utf-16-be", b"\0\1\1\1": "utf-32-le"}.get(zeros)


def _transcode(stream: BinaryIO, encoding: str) -> Iterator[bytes]:
    decoder = codecs.getincrementaldecoder(encoding)("replace")
    while chunk := stream.read(_CHUNK):
        yield decoder.decode(chunk).encode()
    yield decoder.decode(b"", final=True).encode()
