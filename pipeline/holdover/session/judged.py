"""The judge's check of the top of the ranking. Whoever calls brings the judge: nothing here reaches a model."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from holdover.session.worth import IS_DETAIL, UNSETTLED


class Quotation(NamedTuple):
    text: str
    speaker: str
    lead: str | None


class Ruling(NamedTuple):
    # `kept`, `partial`, `lost` or `contradicted`.
    verdict: str
    # A successor should know it.
    matters: bool


# Of a summary and some quotations. It gives None where it had no answer.
Judge = Callable[[str, Sequence[Quotation]], Sequence[Ruling | None]]


def checked(ranked: pl.DataFrame, summary: Callable[[int], str | None], judge: Judge, most: int) -> pl.DataFrame:
    """Add the `verdict` of the best `most` quotations against the `summary` for their round, and let it decide `lost`.

    What the judge finds that no successor need know gets the role `minor`.
    """
    ranked = ranked.with_row_index("place")
    asked = ranked.filter(~IS_DETAIL, ~UNSETTLED).head(most)
    by_summary: dict[str, list[tuple[int, Quotation]]] = {}
    for place, round_, *quoted in asked.select("place", "round", *Quotation._fields).iter_rows():
        if (text := summary(round_)) is not None:
            by_summary.setdefault(text, []).append((place, Quotation(*quoted)))
    rulings = [
        (place, *ruling)
        for text, theirs in by_summary.items()
        for (place, _), ruling in zip(theirs, judge(text, [quotation for _, quotation in theirs]), strict=True)
        if ruling
    ]
    found = pl.DataFrame(rulings, {"place": pl.UInt32, "verdict": pl.String, "matters": pl.Boolean}, orient="row")
    # The classes leave out corrections and answers, which the log's structure vouches for.
    minor = ~pl.col("matters") & ~pl.col("role").is_in(["correction", "answer"])
    return (
        ranked.join(found, on="place", how="left", maintain_order="left")
        .with_columns(
            lost=pl.coalesce(pl.col("verdict") != "kept", "lost"),
            role=pl.when(minor).then(pl.lit("minor")).otherwise("role"),
        )
        .drop("place", "matters")
    )
