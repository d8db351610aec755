"""The sessions that were erased, and must never come back."""

from collections.abc import Iterable
from itertools import accumulate

import polars as pl

# An id as long as a UUID names its session whatever a reader calls the harness, which an upgrade can change.
UNIQUE_FROM_CHARS = 32
# A shorter id could be part of any path.
_TELLING_FROM_CHARS = 16


class Erased:
    def __init__(self, store_ids: Iterable[str]) -> None:
        self._store_ids = list(store_ids)
        self._keys = set(map(_key, self._store_ids))

    def __contains__(self, store_id: str | None) -> bool:
        """Whether it was erased, or a session that its id says it is a subagent of."""
        if not (self._keys and store_id):
            return False
        lineage = accumulate(store_id.split(":"), lambda parent, own: f"{parent}:{own}")
        return not self._keys.isdisjoint(map(_key, lineage))

    def add(self, store_id: str) -> None:
        self._store_ids.append(store_id)
        self._keys.add(_key(store_id))

    def store_ids(self) -> list[str]:
        return sorted(set(self._store_ids))

    def side_files(self) -> pl.Expr:
        """Picks the rows of `sources`, such as saved tool output, that are named after an erased session."""
        own = (store_id.partition(":")[2] for store_id in self._store_ids)
        names = [name for name in own if len(name) >= _TELLING_FROM_CHARS]
        return (
            (pl.col("status") == "skipped") & pl.col("source_path").str.contains_any(names) if names else pl.lit(False)
        )


def _key(store_id: str) -> str:
    own = store_id.partition(":")[2]
    return own if len(own) >= UNIQUE_FROM_CHARS else store_id
