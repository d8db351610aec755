"""The tables of replays."""

from holdover.schema.table import Table

TABLES: tuple[Table, ...] = ()
