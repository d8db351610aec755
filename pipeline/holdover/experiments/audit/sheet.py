"""The folder that a person labels in. Its sheet shows none of holdover's answers, so that they cannot sway a label."""

import csv
import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

import polars as pl
from xxhash import xxh32_hexdigest

from holdover import files
from holdover.errors import UsageError
from holdover.experiments.audit import Audit, Outcome, outcome
from holdover.experiments.audit.prompt import GUIDE, VERDICTS, Sentence, shorten
from holdover.experiments.audit.questions import read_summaries
from holdover.experiments.audit.sample import PER_SUMMARY, Sample, draw, eligible_rounds, pair_up
from holdover.experiments.audit.saving import sample_id, save
from holdover.experiments.audit.sentences import read_events
from holdover.fleet.audit import read_audit
from holdover.readers.decoding.streams import read_text
from holdover.schema.labels import DRAWS, LABELS
from holdover.settings import CLASSES
from holdover.stats.lots import lots
from holdover.store.tables import Tables

SHEET, KEY = "sample.csv", "key.parquet"
COLUMNS = ("id", "classes", "verdict", "speaker", "before", "text", "after", "summary", "address")
INSTRUCTIONS = f"""Fill in two columns of sample.csv, then run: holdover calibrate --labels sample.csv
Label the sentence in `text`; `before` and `after` are its surroundings. Keep key.parquet beside the sheet.
You may stop at any row, but skip none for being hard or dull: that would skew the rates.

classes: `none`, or any of the classes below with spaces between.
verdict: only for a row with a class. Read the file that its `summary` column names.

{GUIDE}
"""
_ID = re.compile(r"s[0-9a-f]{8}-\d+")
_METADATA = "holdover"


class Sheet(NamedTuple):
    sample: Sample
    # The COLUMNS, and each row's `summariser`.
    rows: pl.DataFrame
    # By the name of its file.
    summaries: Mapping[str, str]


def person(name: str | None) -> str:
    """What the store calls a judge who is a person. No model has such a name."""
    return f"person {name}" if name else "person"


def draw_sheet(job: Audit, size: int) -> Sheet:
    """From the rounds that this person has not covered, or where there are none from all."""
    store, pair = job.store, pair_up(job.summarisers)
    rounds, earlier = eligible_rounds(store, pair, job.since, job.until), read_audit(store, person(job.judge), pair)
    uncovered = rounds.filter(~earlier.covered())
    rounds = rounds if job.more or uncovered.is_empty() else uncovered
    sample = draw(store, rounds, earlier, pair, size, PER_SUMMARY, job.seed)
    if sample.draws.is_empty():
        raise UsageError(f"{store.path} has no sentence left to sample")
    rounds = rounds.join(sample.draws, on="round_id", how="semi")
    events = read_events(store, rounds)
    mask = job.masking.of(rounds, events)
    summaries = mask(read_summaries(store, rounds, events, pair), ["summary"])
    # A file's name does not tell whose summary it is.
    lot = lots(summaries["round_id"] + summaries["summariser"], job.seed)
    summaries = summaries.with_columns(file=pl.format("summaries/{}.txt", lot.rank("ordinal")))
    masked = mask(sample.draws, ["text", "before", "after"])
    shown = [shorten(Sentence(*row)) for row in masked.select(Sentence._fields).rows()]
    rows = (
        masked.with_columns(pl.DataFrame(shown, ["before", "text", "after"], orient="row"))
        .join(summaries.select("round_id", "summariser", summary="file"), on="round_id", maintain_order="left")
        .sort("call", "summary", maintain_order=True)
        # The ids name their sample, so that no other sample's key fits them.
        .with_columns(
            id=pl.format(f"s{xxh32_hexdigest(sample.name.encode())}-{{}}", pl.int_range(1, pl.len() + 1)),
            classes=pl.lit(""),
            verdict=pl.lit(""),
        )
    )
    files_by_name = dict(summaries.select("file", "summary").rows())
    return Sheet(sample._replace(draws=masked), rows.select(*COLUMNS, "summariser"), files_by_name)


def write_folder(folder: Path, store: Tables, sheet: Sheet, as_csv: str) -> None:
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise UsageError(f"{folder} is not empty, and may hold labels; name a new folder")
    files.make_private_folder(str(folder))
    # Excel needs the byte order mark to read UTF-8.
    files.write(str(folder / SHEET), f"{as_csv}\n".encode("utf-8-sig"))
    files.write(str(folder / "README.txt"), INSTRUCTIONS.encode())
    for name, text in sheet.summaries.items():
        files.write(str(folder / name), text.encode())
    draws = sheet.sample.draws.select(name for name in DRAWS.schema if name != "sample")
    parts = {"frame": sheet.sample.frame, "draws": draws, "ids": sheet.rows.select("id", "address", "summariser")}
    about = {"store": store.path, "summarisers": sheet.sample.summarisers}
    key = pl.DataFrame({name: part.to_struct().implode() for name, part in parts.items()})
    key.write_parquet(folder / KEY, metadata={_METADATA: json.dumps(about)})


def take_sheet(
    path: Path, key: Path | None, store: str | None, name: str | None, warn: Callable[[str], None]
) -> tuple[str, Outcome]:
    """Store a sheet's labels, and say where: in the store that it was drawn from, unless another is named."""
    path = path / SHEET if path.is_dir() else path
    key = key or path.with_name(KEY)
    drawn_from, sample, ids = _read_key(key)
    labels = _read_labels(path, key, set(ids["id"]), warn).join(ids, on="id")
    job, judge = Audit(Tables(store or drawn_from), sample.summarisers), person(name)
    if job.store.scan("rounds").join(sample.draws.lazy(), on="round_id", how="semi").collect().is_empty():
        raise UsageError(f"{job.store.path} has none of the sheet's rounds; it was drawn from {drawn_from}")
    save(job.store, judge, sample, labels.with_columns(sample=pl.lit(sample_id(sample, judge))), None, warn)
    return job.store.path, outcome(job, judge, ids.height, labels.height)


def _read_key(key: Path) -> tuple[str, Sample, pl.DataFrame]:
    if not key.is_file():
        raise UsageError(f"{key} is missing; keep the sheet in the folder that `calibrate --out` made, or give --key")
    try:
        about, packed = json.loads(pl.read_parquet_metadata(key)[_METADATA]), pl.read_parquet(key, glob=False)
    except (KeyError, pl.exceptions.PolarsError):
        raise UsageError(f"{key} is not a key that this version wrote; draw a new sample with --out") from None
    frame, draws, ids = (packed[name].item().struct.unnest() for name in ("frame", "draws", "ids"))
    return about["store"], Sample(frame, draws, about["summarisers"]), ids


def _read_labels(path: Path, key: Path, known: set[str], warn: Callable[[str], None]) -> pl.DataFrame:
    """The `id`, `classes` and `verdict` of each labelled row."""
    rows: dict[str, tuple[str, list[str], str | None]] = {}
    for line, row in _rows(path):
        name, verdict = row.get("id", ""), " ".join(re.findall(r"\w+", row.get("verdict", "")))
        named = list(dict.fromkeys(re.findall(r"\w+", row.get("classes", ""))))
        if name == "id" or not (named or verdict):
            continue
        if name not in known and _ID.fullmatch(name):
            raise UsageError(f"{path}: line {line}: {name} is of another sample than {key}; give the sheet's own key")
        if cause := _fault(name, named, verdict, known, rows):
            warn(f"{path}: line {line}: {cause}; the row is left out")
        else:
            rows[name] = (name, [word for word in CLASSES if word in named], verdict or None)
    if not rows:
        raise UsageError(f"{path} has no labelled row; fill in `classes`, with `none` where there is no class")
    if bare := [name for name, classes, verdict in rows.values() if classes and not verdict]:
        warn(f"{path}: {len(bare)} rows have a class and no verdict, so rates leave them out; the first is {bare[0]}")
    columns = {"id": pl.String(), **{name: LABELS.schema[name] for name in ("classes", "verdict")}}
    return pl.DataFrame(list(rows.values()), columns, orient="row")


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """A spreadsheet may have put a title above the header, or changed the delimiter."""
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise UsageError(f"{path} is a workbook; save the sheet as CSV")
    lines = io.StringIO(read_text(str(path)).replace("\0", ""), newline=None).readlines()
    headers = (
        (number, delimiter, [name.strip().strip('"').strip().lower() for name in line.split(delimiter)])
        for number, line in enumerate(lines[:50], 1)
        for delimiter in ",;\t|"
    )
    found = next((header for header in headers if {"id", "classes", "verdict"} <= set(header[2])), None)
    if found is None:
        raise UsageError(f"{path}: no header with the columns id, classes and verdict; save the sheet as CSV")
    start, delimiter, names = found
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=delimiter != "\t")
    try:
        for cells in reader:
            yield start + reader.line_num, dict(zip(names, (cell.strip().lower() for cell in cells), strict=False))
    except csv.Error as error:
        raise UsageError(f"{path}: line {start + reader.line_num}: {error}; is a quotation mark left open?") from None


def _fault(name: str, named: list[str], verdict: str, known: set[str], seen: Mapping[str, object]) -> str | None:
    if name not in known or name in seen:
        return f"{name[:20]!r} is {'labelled twice' if name in seen else 'not an id of this sample'}"
    if named != ["none"] and not (named and set(named) <= set(CLASSES)):
        return f"classes must be none, or some of {', '.join(CLASSES)}, not {' '.join(named)[:60]!r}"
    if verdict not in ("", *VERDICTS):
        return f"the verdict must be one of {', '.join(VERDICTS)}, not {verdict[:20]!r}"
    return None
