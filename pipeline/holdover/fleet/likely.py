"""The likely range: where the true rate probably lies, given how far `conveyed` has been off for other people."""

import json
from functools import cache

import polars as pl

from holdover.settings import Settings
from holdover.weights import FOLDER

ERRORS = FOLDER / "likely.json"
GAP = "gap"


@cache
def _errors() -> dict[str, dict[str, dict[str, float]]]:
    """By extractor and class: the labelled rate less `conveyed`, as its `mean` over owners and a 95% `margin`."""
    errors: dict[str, dict[str, dict[str, float]]] = json.loads(ERRORS.read_text(encoding="utf-8"))
    return errors


def likely_range(settings: Settings, name: pl.Expr, lowest: float = 0) -> dict[str, pl.Expr]:
    """For rows with `conveyed` and its interval, of the class or gap `name`. Null for a user's own cue words."""
    errors = {} if settings.language else _errors()[settings.extractor]
    mean, margin = (
        name.replace_strict({key: error[part] for key, error in errors.items()}, default=None, return_dtype=pl.Float64)
        for part in ("mean", "margin")
    )
    conveyed, ends = pl.col("conveyed"), {}
    for end, sign in (("low", -1), ("high", 1)):
        # One session has no interval of its own.
        sampling = (pl.col(f"conveyed_{end}") - conveyed).fill_null(0)
        ends[f"likely_{end}"] = (conveyed + mean + sign * (margin**2 + sampling**2).sqrt()).clip(lowest, 1)
    return ends
