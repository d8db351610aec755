"""How a claim arranges the words that it shares with a passage. An opposite often has the same words in other roles."""

import polars as pl

from holdover.text.negation import stances

_UNDOES = (
    r"^(?:remov|drop|delet|strip|skip|replac|filter|exclud|ignor|disabl|discard|omit|forb|prevent|block|revert"
    r"|optional|eliminat|defer|lack|missing|fail|stop)"
)


def arrangement(said: pl.Series, text: pl.Series) -> pl.DataFrame:
    """A row for each `pair` of a claim and a passage.

    Of the `shared` stems, `flipped` is the share that only one side denies, and `regrouped` grows from 0 to 2 as more
    of them have a clause in common on one side alone. `undone` is whether just one side tells of removing or failing.
    """
    ours, theirs = (stances(side).rename({"row": "pair"}) for side in (said, text))
    key, denied = ["pair", "stem"], pl.col("denied")
    both = ours.group_by(key).agg(denied.mean()).join(theirs.group_by(key).agg(other=denied.mean()), on=key)
    shared = both.group_by("pair").agg(shared=pl.len(), flipped=((denied - pl.col("other")).abs() == 1).mean())
    regrouped = _regrouped(*(side.join(both, on=key, how="semi") for side in (ours, theirs)))
    undoing = [side.filter(pl.col("word").str.contains(_UNDOES))["pair"].implode() for side in (ours, theirs)]
    return (
        pl.select(pair=pl.int_range(len(said), dtype=pl.UInt32))
        .join(shared, on="pair", how="left")
        .join(regrouped, on="pair", how="left")
        .fill_null(0)
        .with_columns(undone=pl.col("pair").is_in(undoing[0]) != pl.col("pair").is_in(undoing[1]))
    )


def _regrouped(*sides: pl.DataFrame) -> pl.DataFrame:
    """For each side, the share of its couples of stems in one clause that the other side parts. The two are added."""
    couples = pl.concat(
        side.join(side, on=["pair", "clause"])
        .filter(pl.col("stem") < pl.col("stem_right"))
        .select("pair", "stem", "stem_right", side=number)
        .unique()
        for number, side in enumerate(sides)
    )
    parted = couples.select("pair", "side", parted=pl.struct("pair", "stem", "stem_right").is_unique())
    shares = parted.group_by("pair", "side").agg(regrouped=pl.sum("parted") / (pl.len() + 1))
    return shares.group_by("pair").agg(pl.sum("regrouped"))
