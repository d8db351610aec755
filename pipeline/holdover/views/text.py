"""The building blocks of terminal output. Log text passes through `safe`, so it stays text."""

import csv
import io
import json
import re
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

# Escape sequences would drive the terminal, and direction marks would reorder what it shows.
_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def one_line(text: str, most: int | None = None) -> str:
    line = " ".join(text.split())
    return line if most is None or len(line) <= most else f"{line[: most - 1]}…"


def percent(rate: float | None) -> str:
    return "-" if rate is None else f"{rate:.1%}"


def points(change: float | None) -> str:
    """A difference of two rates, signed, in percentage points."""
    return "-" if change is None else f"{round(100 * change, 1) + 0:+.1f}"


def interval(low: float | None, high: float | None) -> str:
    return "" if low is None or high is None else f"({100 * low:.1f} to {100 * high:.1f})"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def columns(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Aligned columns: the first `left` to the left, and the rest to the right."""
    cells = [[safe(one_line(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if at < left else cell.rjust(width)
            for at, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def markdown_quote(text: str, most: int | None = None) -> str:
    """As a code span, the one place where Markdown leaves text word for word and lets none of it act."""
    line = safe(one_line(text, most))
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    padding = " " * (len(fence) > 1 or not line)
    return f"{fence}{padding}{line}{padding}{fence}"


def as_builtins(answer: Any) -> Any:
    """A typed answer as the dicts and lists that the API and the JSON have."""
    # Only the functions that give answers need msgspec, and `--help` comes here too.
    import msgspec

    return msgspec.to_builtins(answer, builtin_types=(date, datetime))


def as_json(document: Any) -> str:
    """ASCII only, so that no character of a log can act on a terminal or trip on its encoding."""
    # `dumps` would hold every piece of a long manifest as a string of its own.
    json.dump(as_builtins(document), buffer := io.StringIO(), indent=2, default=lambda value: value.isoformat())
    return buffer.getvalue()


def as_csv(header: Sequence[str], rows: Sequence[Mapping[str, Any]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(
        [header, *([csv_cell(row[name]) for name in header] for row in rows)]
    )
    return buffer.getvalue().removesuffix("\n")


def csv_cell(value: Any) -> Any:
    """A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""
    if isinstance(value, str):
        return f"'{safe(value)}" if value.lstrip().startswith(("=", "+", "-", "@")) else safe(value)
    return value
