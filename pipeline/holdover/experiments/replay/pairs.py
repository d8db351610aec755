"""Orders the pairs of a lost statement and a later turn by their promise, and weighs as few of them as it can."""

from collections.abc import Collection, Iterator

import polars as pl

from holdover.slices import by_size

_STATEMENTS_AT_ONCE, _PAIRS_AT_ONCE, _FIRST_PAIRS = 50_000, 500_000, 10_000


def likeliest_first(
    absent: pl.DataFrame, stems: pl.DataFrame, turns: pl.DataFrame, asked: pl.DataFrame, taken: Collection[int]
) -> Iterator[tuple[int, int]]:
    """Each absent `statement`, with the `sequence` of each turn of the epoch that lacked it, until it is `taken`."""
    turns = turns.select("epoch", "sequence")
    # A long prompt shares words with everything.
    asked = asked.select("sequence", "stem", "weight", length=pl.len().over("sequence").clip(20).sqrt())
    asked = asked.join(turns, on="sequence")
    absent = absent.join(turns.group_by("epoch").len("turns"), on="epoch").sort("epoch")
    absent, given, most = _with_ceilings(absent, stems, asked), 0, _FIRST_PAIRS
    # There are too many pairs to keep, and the first few are nearly always enough.
    while given < absent["turns"].cast(pl.Int64).sum():
        found = _best(absent, stems, turns, asked, most)
        yield from (pair for pair in found[given:].select("statement", "sequence").iter_rows() if pair[0] not in taken)
        is_open = ~pl.col("statement").is_in(list(taken))
        absent, given, most = absent.filter(is_open), found.filter(is_open).height, 4 * most


def _with_ceilings(absent: pl.DataFrame, stems: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
    """No turn has more promise than one that had all the stems which the statement shares with any."""
    highest = asked.group_by("epoch", "stem").agg(most=(pl.col("weight") / pl.col("length")).max())
    found = []
    for some in by_size(absent, pl.repeat(1, pl.len()), _STATEMENTS_AT_ONCE):
        # The same terms in another order may add up to a little more.
        sums = _shared(some, stems, highest).group_by("statement", "epoch").agg(likeness=pl.sum("most") * (1 + 1e-9))
        rows = some.lazy().join(sums, on=["statement", "epoch"], how="left", maintain_order="left")
        found.append(rows.select(*absent.columns, ceiling=_promise()).collect())
    return pl.concat(found)


def _best(
    absent: pl.DataFrame, stems: pl.DataFrame, turns: pl.DataFrame, asked: pl.DataFrame, most: int
) -> pl.DataFrame:
    """From the highest ceilings down, in bands that double, until no ceiling reaches the last of the best pairs."""
    rows = absent.sort("ceiling", descending=True)
    band = (pl.col("turns").cast(pl.Int64).cum_sum() / _PAIRS_AT_ONCE + 1).log(2).floor()
    found, floor = _pairs(absent.clear(), stems, turns, asked).collect(), 0.0
    for alike in rows.with_columns(band=band).partition_by("band"):
        for some in by_size(alike.filter(pl.col("ceiling") >= floor).sort("epoch"), pl.col("turns"), _PAIRS_AT_ONCE):
            both = pl.concat([found.lazy(), _pairs(some, stems, turns, asked)])
            both = both.sort("promise", "sequence", "worth", "by_id", descending=[True, False, True, False])
            found = both.head(most).collect()
        floor = found["promise"][-1] if found.height == most else 0.0
    return found


def _pairs(some: pl.DataFrame, stems: pl.DataFrame, turns: pl.DataFrame, asked: pl.DataFrame) -> pl.LazyFrame:
    shared = _shared(some, stems, asked).group_by("statement", "sequence")
    likeness = shared.agg(likeness=pl.col("weight").sum() / pl.col("length").first())
    return (
        some.lazy()
        .join(turns.lazy(), on="epoch")
        .join(likeness, on=["statement", "sequence"], how="left")
        .select("statement", "sequence", "worth", "by_id", promise=_promise())
    )


def _promise() -> pl.Expr:
    return pl.col("likeness").fill_null(0) * pl.col("worth").sqrt()


def _shared(some: pl.DataFrame, stems: pl.DataFrame, asked: pl.DataFrame) -> pl.LazyFrame:
    ours = some.lazy().select("statement", "epoch").join(_within(stems, some, "statement"), on="statement")
    # Joining on the epoch too keeps the work in step with the number of rounds.
    return _within(asked, some, "epoch").join(ours, on=["epoch", "stem"])


def _within(rows: pl.DataFrame, others: pl.DataFrame, column: str) -> pl.LazyFrame:
    """The rows whose value lies in the range of the others'."""
    return rows.lazy().filter(pl.col(column).is_between(others[column].min(), others[column].max()))
