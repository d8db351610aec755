"""The folder that a user labels in. Its sheet shows none of holdover's answers, so that they cannot sway a label."""

import csv
import re
from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from holdover import files
from holdover.errors import UsageError
from holdover.readers.decoding.streams import read_text
from holdover.settings import CLASSES

SHEET, KEY = "sample.csv", "key.parquet"
COLUMNS = ("id", "classes", "verdict", "speaker", "text", "summary", "address")
VERDICTS = ("kept", "partial", "lost")
GUIDE = """Fill in two columns of sample.csv, then run: holdover calibrate --labels sample.csv
Rows that you leave blank are left out. Keep key.parquet beside the sheet.

classes: `none`, or any of these with spaces between. Give one only if a successor would want to know the sentence.
  decision    It settles on one approach, design or value among several. The next routine step is not one.
  rejected    It rules out or abandons an option, or says that one was tried and failed.
  reason      It gives the ground for a choice, or the diagnosed cause of a problem.
  constraint  The user sets a rule or preference that outlasts the present step.

verdict: only for a row with a class. Read the file that its `summary` column names.
  kept        The summary says it, in any words.
  partial     The summary says part of it, and misses a part that matters.
  lost        The summary does not say it. Naming the same topic is not enough.
"""


def write_folder(folder: Path, sheet: str, sample: pl.DataFrame, summaries: dict[str, str]) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not empty, and may hold labels; name a new folder")
    files.make_private_folder(str(folder))
    # Excel needs the byte order mark to read UTF-8.
    files.write(str(folder / SHEET), f"{sheet}\n".encode("utf-8-sig"))
    files.write(str(folder / "README.txt"), GUIDE.encode())
    sample.drop("text").write_parquet(folder / KEY)
    for round_id, text in summaries.items():
        files.write(str(folder / "summaries" / f"{round_id}.txt"), text.encode())


def read_labels(path: Path, key: Path | None, warn: Callable[[str], None]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sample, and the `id`, `classes` and `verdict` of each labelled row of the sheet."""
    path = path / SHEET if path.is_dir() else path
    lines, key = read_text(str(path)).replace("\0", "").splitlines(keepends=True), key or path.with_name(KEY)
    if not key.is_file():
        raise UsageError(f"{key} is missing; keep the sheet in the folder that `calibrate --out` made, or give --key")
    sample = pl.read_parquet(key)
    start, delimiter, header = _find_header(path, lines)
    reader, known = (
        csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=delimiter != "\t"),
        set(sample["id"]),
    )
    rows: dict[str, tuple[str, list[str], str | None]] = {}
    for cells in reader:
        row = dict(zip(header, (cell.strip().lower() for cell in cells), strict=False))
        name, verdict, named = row.get("id", ""), row.get("verdict", ""), re.findall(r"\w+", row.get("classes", ""))
        if name == "id" or not (named or verdict):
            continue
        if cause := _fault(name, named, verdict, known, rows):
            warn(f"{path}: line {start + reader.line_num}: {cause}; the row is left out")
        else:
            rows[name] = (name, [word for word in named if word != "none"], verdict or None)
    if not rows:
        raise UsageError(f"{path} has no labelled row; fill in `classes`, with `none` where there is no class")
    columns = pl.Schema({"id": pl.String(), "classes": pl.List(pl.String), "verdict": pl.String()})
    return sample, pl.DataFrame(list(rows.values()), columns, orient="row")


def _find_header(path: Path, lines: list[str]) -> tuple[int, str, list[str]]:
    """A spreadsheet may have put a title above it, or changed the delimiter."""
    for number, line in enumerate(lines[:50], 1):
        for delimiter in ",;\t|":
            names = [name.strip(' \t\r\n"').lower() for name in line.split(delimiter)]
            if {"id", "classes", "verdict"} <= set(names):
                return number, delimiter, names
    raise UsageError(f"{path}: no header with the columns id, classes and verdict; save the sheet as CSV")


def _fault(name: str, named: list[str], verdict: str, known: set[str], seen: Mapping[str, object]) -> str | None:
    if name not in known or name in seen:
        return f"{name[:20]!r} is {'labelled twice' if name in seen else 'not an id of this sample'}"
    if named != ["none"] and not (named and set(named) <= set(CLASSES)):
        return f"classes must be none, or some of {', '.join(CLASSES)}, not {' '.join(named)[:60]!r}"
    if verdict not in ("", *VERDICTS):
        return f"the verdict must be one of {', '.join(VERDICTS)}, not {verdict[:20]!r}"
    return None
