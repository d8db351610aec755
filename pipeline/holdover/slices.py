"""Work on text takes many times the text's memory. So it is done a slice at a time, and only its findings are kept."""

from itertools import accumulate

import polars as pl

# Of text whose sentences are to be split and described.
PROSE_BYTES = 4 << 20


def by_size(
    rows: pl.DataFrame, sizes: pl.Expr | pl.Series, most: int, together: pl.Expr | str | None = None
) -> list[pl.DataFrame]:
    """The rows in order, in one slice or more of about this size. A run that is alike in `together` is never cut."""
    size = (pl.lit(sizes) if isinstance(sizes, pl.Series) else sizes).cast(pl.Int64).fill_null(0)
    numbered = rows.with_columns(_slice=(size.cum_sum() - size) // most)
    number = pl.col("_slice") if together is None else pl.first("_slice").over(together)
    lengths = numbered.select(number).to_series().unique_counts()
    return [rows[end - length : end] for length, end in zip(lengths, accumulate(lengths), strict=True)] or [rows]


def copied(text: pl.Expr) -> pl.Expr:
    """The same strings in memory of their own. Those that a filter leaves still hold on to all that it took out."""
    return text + ""


def gathered(rows: pl.DataFrame, numbers: pl.Series) -> pl.DataFrame:
    """These rows of joined slices. Gathered from a column that is in several chunks, each string would be copied."""
    return pl.DataFrame([column.rechunk().gather(numbers) for column in rows])
