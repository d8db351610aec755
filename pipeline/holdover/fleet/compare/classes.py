"""Quoted and conveyed of two sides, by class: the word-overlap figures, and all that two cohorts are judged on."""

import msgspec
import polars as pl

from holdover.fleet.compare.answer import ClassChange, Side, Verdict
from holdover.settings import CLASSES
from holdover.stats.contrast import ALL, beyond_noise, contrast
from holdover.stats.intervals import ROUNDED

# The chance of any verdict but "no difference" between sides that are the same.
ERROR_RATE = 0.05
_AUDITED = ("first", "second", "change", "low", "high")


def by_class(rows: pl.DataFrame, audited: pl.DataFrame | None = None) -> tuple[Verdict, list[ClassChange]]:
    """The verdict on conveyed, and each class's contrast. All statements decide; failing that, any one class does."""
    change = (
        pl.when(beyond_noise(ERROR_RATE / 2))
        .then(pl.lit("worse"))
        .when(beyond_noise(ERROR_RATE / 2, rise=True))
        .then(pl.lit("better"))
        .when("thin")
        .then(pl.lit("too_little_data"))
        .otherwise(pl.lit("no_difference"))
    )
    found = contrast(rows, ["class"]).with_columns(verdict=change)
    if audited is not None and audited.height:
        theirs = audited.select("measure", pl.col(_AUDITED).name.prefix("audited_"))
        found = found.join(theirs, left_on="class", right_on="measure", how="left")
    found = found.with_columns(ROUNDED).sort(pl.col("class").cast(pl.Enum([ALL, *CLASSES])))
    classes = msgspec.convert(found.to_dicts(), list[ClassChange])
    verdicts: list[Verdict] = [row.verdict for row in classes] or ["too_little_data"]
    clear = sorted((verdict for verdict in verdicts if verdict in ("worse", "better")), reverse=True)
    return verdicts[0] if verdicts[0] in clear or not clear else clear[0], classes


def side(name: str, rows: pl.DataFrame, tokens: pl.Series, unknown: int) -> Side:
    """From one side's tally, and the lengths of the summaries in it."""
    total, kept = int(tokens.sum()), rows.filter(pl.col("class") == ALL).select(pl.col("quoted", "conveyed").sum())
    quoted, conveyed = (1000 * count / total if total else None for count in kept.row(0))
    return Side(name, len(tokens), unknown, total / len(tokens) if len(tokens) else None, quoted, conveyed)


def length_ratio(first: Side, second: Side) -> float | None:
    return second.summary_tokens / first.summary_tokens if first.summary_tokens and second.summary_tokens else None
