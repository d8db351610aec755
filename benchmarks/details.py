"""Prints the figures of `docs/details.md` for a store: each kind's rates and floor, and the rework.

usage: python benchmarks/details.py STORE [MASK]

MASK is a regular expression. Where logs were published with parts masked, no summary can keep a detail that lies
in such a part, so the details that match are counted and left out.
"""

import sys

import polars as pl

from holdover.fleet.details import detail_overview
from holdover.fleet.rates import select_rounds
from holdover.store.tables import Tables
from holdover.views.details import details_text
from holdover.views.text import percent


class Unmasked(Tables):
    def __init__(self, store: str, mask: str) -> None:
        super().__init__(store)
        self.is_masked = pl.col("text").str.contains(mask)

    def scan(self, name: str) -> pl.LazyFrame:
        return self._without_masked(name, super().scan(name))

    def scan_around(self, name: str, readings: pl.DataFrame) -> pl.LazyFrame:
        return self._without_masked(name, super().scan_around(name, readings))

    def _without_masked(self, name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(~self.is_masked) if name == "details" else rows


def main(path: str, mask: str | None = None) -> None:
    store = Unmasked(path, mask) if mask else Tables(path)
    answer = detail_overview(store, select_rounds(store), ["kind"])
    print(details_text(answer))
    print("\nShare needed:", ", ".join(f"{row['kind']} {percent(row['needed_share'])}" for row in answer.rates))
    if isinstance(store, Unmasked):
        masked = Tables(path).scan("details").group_by("kind").agg(store.is_masked.mean()).sort("kind").collect()
        print("Left out as masked:", ", ".join(f"{kind} {share:.0%}" for kind, share in masked.rows()))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
