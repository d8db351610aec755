"""Losses that recur: what session after session says, and summary after summary drops."""

import numpy as np
import polars as pl

from holdover.store.tables import Tables
from holdover.survival.fates import LOST
from holdover.text import languages, minhash
from holdover.text.bags import to_bags
from holdover.text.negation import DENIAL_WORDS, stances
from holdover.text.tokens import words

# The newest rounds are searched, up to these bounds, so a fleet of any size is answered in seconds.
MAX_ROUNDS, MAX_LOSSES = 1000, 20_000
# Sets of the same words are one entry of the index. It takes those that most sessions share first.
MAX_INDEXED = 4000
# Two losses are alike from this Jaccard overlap. Two shared words only name a topic.
SAME_FROM, MIN_SHARED = 0.6, 3
# Marks a stem that its sentence denies: "never use X" and "don't use X" are one loss, and "use X" is another.
_DENIED = "!"


def recurring_losses(store: Tables, rounds: pl.DataFrame, limit: int = 20) -> pl.DataFrame:
    """Groups of like statements that two sessions or more lost, the most widespread first.

    `text`, `classes` and `address` are of one member. Forks count once, as the store holds their history once.
    """
    losses = _losses(store, rounds)
    tokens = _tokens(losses["text"], store.settings.language).group_by("row").agg(pl.col("tokens").unique().sort())
    worded = losses.with_row_index("row").join(tokens, on="row").with_columns(wording=pl.col("tokens").list.join(" "))
    wordings = (
        worded.group_by("wording")
        .agg(pl.col("tokens").first(), sessions=pl.col("store_id").n_unique())
        .sort("sessions", "wording", descending=[True, False])
        .with_row_index("entry")
    )
    return (
        worded.join(wordings.select("wording", "entry", group=_group(wordings)), on="wording")
        .sort("entry", "item_id")
        .group_by("group")
        .agg(
            pl.col("text", "classes", "address").first(),
            sessions=pl.col("store_id").n_unique().cast(pl.Int64),
            projects=pl.col("project").drop_nulls().n_unique().cast(pl.Int64),
            losses=pl.len().cast(pl.Int64),
        )
        .filter(pl.col("sessions") > 1)
        .sort("sessions", "losses", "address", descending=[True, True, False])
        .head(limit)
        .select(pl.exclude("group"), sessions_searched=pl.lit(losses["store_id"].n_unique(), pl.Int64))
    )


def _losses(store: Tables, rounds: pl.DataFrame) -> pl.DataFrame:
    scored = rounds.filter(pl.col("status") == "scored")
    newest = scored.sort("timestamp", "round_id", descending=True, nulls_last=True).head(MAX_ROUNDS)
    lost = (
        store.scan_around("fates", newest)
        .filter(pl.col("age") == 0, LOST)
        .select("item_id", "round_id")
        .join(newest.lazy().select("round_id", "project").with_row_index("rank"), on="round_id")
        .bottom_k(MAX_LOSSES, by=["rank", "item_id"])
        .collect(engine="streaming")
    )
    return (
        store.scan_around("statements", newest.join(lost, on="round_id", how="semi"))
        # A line that only opens a list, such as "I recommend this because:", recurs and says nothing.
        .filter(pl.col("item_id").is_in(lost["item_id"].implode()), ~pl.col("text").str.contains(r":\W*$"))
        .select("item_id", "store_id", "text", "classes", "address")
        .collect(engine="streaming")
        .join(lost.select("item_id", "project"), on="item_id")
    )


def _tokens(texts: pl.Series, language: str | None) -> pl.DataFrame:
    """A row for each of the content `tokens` of each `row`. Only English has stems."""
    if language:
        found = (
            texts.to_frame("text")
            .select(stem=words(pl.col("text")))
            .with_row_index("row")
            .explode("stem")
            .with_columns(denied=pl.col("stem").is_in(DENIAL_WORDS).any().over("row"))
            .filter(~pl.col("stem").is_in([*languages.stop_words(language), *DENIAL_WORDS]))
        )
    else:
        found = stances(texts)
    return found.select("row", tokens=pl.when("denied").then(_DENIED + pl.col("stem")).otherwise("stem"))


def _group(wordings: pl.DataFrame) -> pl.Series:
    """For each wording, the first entry that it is like. Likeness is not chained, so a group cannot drift."""
    groups = np.arange(wordings.height)
    entries = _worth_indexing(wordings)
    if entries.is_empty():
        return pl.Series(groups)
    from datasketch import LeanMinHash, MinHashLSH

    index = MinHashLSH(num_perm=minhash.PERMUTATIONS, params=minhash.banding(SAME_FROM))
    leaders: dict[int, set[str]] = {}
    for (entry, listed), signature in zip(entries.iter_rows(), minhash.signatures(entries["tokens"]), strict=True):
        tokens, sketch = set(listed), LeanMinHash(seed=1, hashvalues=signature, scheme="affine32")
        groups[entry] = min((other for other in index.query(sketch) if _alike(tokens, leaders[other])), default=entry)
        if groups[entry] == entry:
            leaders[entry] = tokens
            index.insert(entry, sketch)
    return pl.Series(groups)


def _worth_indexing(wordings: pl.DataFrame) -> pl.DataFrame:
    """The entries that may be like another. The index takes one at a time, and most losses are like no other."""
    entries = wordings.filter(pl.col("tokens").list.len() >= MIN_SHARED)
    keys = minhash.band_keys(*to_bags(entries["tokens"]), SAME_FROM)
    order = keys.argsort(axis=0)
    ranked = np.take_along_axis(keys, order, axis=0)
    shared = np.zeros(keys.shape, np.bool_)
    shared[1:] = ranked[1:] == ranked[:-1]
    shared[:-1] |= shared[1:].copy()
    entries = entries.with_columns(bands=np.bincount(order[shared], minlength=entries.height))
    # Of pairs at the threshold, 99.95% share two bands or more.
    likeliest = entries.filter(pl.col("bands") > 1).top_k(MAX_INDEXED, by=["sessions", "bands", "wording"])
    return likeliest.sort("entry").select("entry", "tokens")


def _alike(ours: set[str], theirs: set[str]) -> bool:
    shared = len(ours & theirs)
    differing = ours ^ theirs
    same_sense = not any(_DENIED + token in differing for token in differing)
    return same_sense and shared >= MIN_SHARED and shared / len(ours | theirs) >= SAME_FROM
