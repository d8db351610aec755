"""Results go to stdout; progress and warnings go to stderr."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from holdover.errors import UsageError
from holdover.views.text import safe


def show(text: str) -> None:
    _write(sys.stdout, text)


def warn(message: str) -> None:
    _write(sys.stderr, f"holdover: {message}")


def write_file(path: str | Path, text: str | Iterator[str], *, private: bool = False) -> None:
    """Whole or not at all, as a web server or a script may be reading it. A `private` one is its owner's alone."""
    target = Path(path).resolve()
    if target.suffix in (".jsonl", ".gz", ".zst", ".db", ".parquet"):
        raise UsageError(f"{path} is named like a log or a table, and those are never written to")
    target.parent.mkdir(parents=True, exist_ok=True)
    unfinished = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    unfinished.touch(0o600 if private else 0o666)
    try:
        with unfinished.open("w", encoding="utf-8") as stream:
            stream.writelines([text] if isinstance(text, str) else text)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)


def _write(stream: TextIO, text: str) -> None:
    encoding = stream.encoding or "utf-8"
    print(safe(text).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a function to tell how much is done, and of how much. It draws only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        bar = progress.add_task(label, total=None)
        yield lambda done, total: progress.update(bar, completed=done, total=total)
