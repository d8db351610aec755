"""Spans that were exported as a table, with a row for each: Phoenix's, ClickHouse's and their like."""

import io
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import datetime
from typing import IO, Any

import msgspec

from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.harnesses.calls import spans
from holdover.readers.harnesses.calls.history import Call, History
from holdover.readers.harnesses.calls.messages import members, name_in, parsed

PARQUET_MAGIC = b"PAR1"
# A row can hold a whole context.
_ROWS_AT_ONCE = 32
_ATTRIBUTES = ("attributes", "spanattributes", "span_attributes")
_NAMESPACES = ("gen_ai.", "llm.", "openinference.", "input.value", "output.value", "session.id")
_STARTS = ("start_time", "start_time_unix_nano", "startTimeUnixNano", "startTime", "Timestamp", "timestamp")
_TRACES = ("context.trace_id", "trace_id", "traceId", "TraceId")
_OTHERS = ("span_kind", *_STARTS, *_TRACES)
# These are read as they are, and the rest by flattened keys.
_WHOLE = ("gen_ai.input.messages", "gen_ai.output.messages", "gen_ai.system_instructions")


def calls_in(log: Log, stream: io.BufferedReader, history: History) -> Iterator[Call]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    log.place = "row"
    with ExitStack() as stack:
        source: IO[bytes] = stream
        if not stream.seekable():
            source = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(stream, source)
        try:
            table = pq.ParquetFile(source, buffer_size=1 << 20, pre_buffer=False)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            raise NotReadable("failed", f"the Parquet file is cut short or corrupt ({error})") from None
        names = table.schema_arrow.names
        if not (wanted := list(filter(_holds_attributes, names))):
            raise NotReadable("skipped", "a Parquet file that holds no spans")
        wanted += [name for name in names if name in _OTHERS]
        number = 0
        try:
            for batch in table.iter_batches(_ROWS_AT_ONCE, columns=wanted, use_threads=False):
                # Python has no type for a time in nanoseconds.
                columns = [
                    c.cast(pa.timestamp("us"), safe=False) if pa.types.is_timestamp(c.type) else c for c in batch
                ]
                for row in pa.record_batch(columns, names=batch.schema.names).to_pylist():
                    number += 1
                    if log.max_lines and number > log.max_lines:
                        return
                    if call := call_in(number, row, history):
                        yield call
        except (pa.ArrowException, OSError, UnicodeError, OverflowError) as error:
            log.break_off(f"the Parquet data is corrupt after row {number} ({error})")


def _holds_attributes(name: str) -> bool:
    return name.lower() in _ATTRIBUTES or name.removeprefix("attributes.").startswith((*_NAMESPACES, "gen_ai"))


def call_in(number: int, row: dict[str, Any], history: History) -> Call | None:
    attributes: dict[str, Any] = {"openinference.span.kind": row.get("span_kind")}
    for name, value in row.items():
        if name.lower() in _ATTRIBUTES:
            value = parsed(value)
            # A map comes as a list of pairs.
            pairs = dict(pair for pair in value if type(pair) is tuple) if isinstance(value, list) else members(value)
            for key, held in pairs.items():
                _flatten(str(key), held, attributes)
        elif name not in _OTHERS:
            _flatten(name.removeprefix("attributes."), value, attributes)
    start = next((row[name] for name in _STARTS if row.get(name)), None)
    start = start.isoformat() if isinstance(start, datetime) else start if type(start) in (str, int, float) else None
    return spans.call_in(number, attributes, start, name_in(row, *_TRACES), history)


def _flatten(key: str, value: Any, attributes: dict[str, Any]) -> None:
    if key.endswith("_messages"):
        value = parsed(value)
    if key in _WHOLE and isinstance(value, list):
        attributes[key] = msgspec.json.encode(value).decode()
    elif isinstance(value, (dict, list)):
        for step, held in value.items() if isinstance(value, dict) else enumerate(value):
            _flatten(f"{key}.{step}", held, attributes)
    elif value is not None:
        attributes[key] = value
