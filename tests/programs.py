"""Running holdover as its users do, and comparing what it leaves."""

import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import polars as pl

import holdover

HOLDOVER = str(Path(sys.executable).with_name("holdover"))
TABLES = ("sources", "sessions", "events", "rounds", "statements", "fates")


class Done(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def spawn(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([HOLDOVER, *map(str, arguments)], **pipes | options)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.005)
    return found


def count(table, store=None):
    return holdover.open(store).table(table).collect().height


def globbed(table, store="data/store"):
    """A table as another engine reads it."""
    return pl.read_parquet(f"{store}/{table}/**/*.parquet")


def everything_in(store):
    return repr([pl.read_parquet(path).rows() for path in Path(store).rglob("*.parquet")])


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def rows(store, tables=TABLES, without=()):
    """Each table's rows, in an order that does not depend on how they were written."""
    opened = holdover.open(store)
    frames = {
        name: opened.table(name).select(pl.exclude(*without) if without else pl.all()).collect() for name in tables
    }
    return {name: sorted(frame.rows(), key=repr) for name, frame in frames.items()}
