"""The tables of other summarisers' results."""

from holdover.schema.table import Table

TABLES: tuple[Table, ...] = ()
