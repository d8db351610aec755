"""Seeded random order by name, which no order of rows and no version of a library changes."""

import polars as pl
from xxhash import xxh3_64_intdigest


def lots(names: pl.Series, seed: int) -> pl.Series:
    """A random number for each name. The lowest N are a sample, and a larger sample holds a smaller one."""
    return pl.Series("lot", [xxh3_64_intdigest(f"{seed}/{name}".encode()) for name in names], dtype=pl.UInt64)
