"""Gives back to the system what Python and NumPy have freed, as Polars, with its own allocator, cannot use it."""

import gc
import sys

import polars as pl

# Below these, there is too little to be worth the tenth of a second.
_MANY_EVENTS, _MANY_CHARS = 100_000, 100_000_000


def give_back(events: pl.DataFrame) -> None:
    """Call it after a stage of the work on these events, once nothing refers to its objects."""
    longest = events.group_by("reading_id").agg(pl.len(), pl.col("size").sum())
    if longest.filter((pl.col("len") > _MANY_EVENTS) | (pl.col("size") > _MANY_CHARS)).height:
        import ctypes

        # The few objects that Python keeps for reuse lie scattered, and each holds on to a megabyte.
        gc.collect()
        # So do the names in its cache of methods, which C code makes anew for each call.
        if sys.version_info >= (3, 13):
            sys._clear_internal_caches()
        else:
            sys._clear_type_cache()
        # By itself, glibc gives back only the end of its heap.
        if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
            trim(0)
