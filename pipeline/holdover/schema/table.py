"""How a table is declared."""

from typing import NamedTuple

import polars as pl
from polars._typing import PolarsDataType

ColumnSpec = tuple[str, PolarsDataType, str]


class Column(NamedTuple):
    name: str
    dtype: PolarsDataType
    meaning: str


class Table:
    def __init__(self, name: str, row: str, *columns: ColumnSpec) -> None:
        self.name = name
        self.row = row
        self.columns = [Column(*column) for column in columns]
        self.schema = pl.Schema({column.name: column.dtype for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The frame's columns in this table's order and types."""
        return frame.select(pl.col(column.name).cast(column.dtype) for column in self.columns)


TEXT, COUNT, RATE, FLAG = pl.String, pl.Int64, pl.Float64, pl.Boolean
TIME = pl.Datetime("us", "UTC")
