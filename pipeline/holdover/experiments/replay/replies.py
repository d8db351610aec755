"""Whether restoring a statement changed what a model decides, beyond the model's own noise."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.minhash import jaccard
from holdover.text.negation import stances
from holdover.text.sentences import split_sentences
from holdover.text.tokens import tokens, words

# For each suspect, the most often that a model which ignores it yields a casualty.
ERROR_RATE = 0.05
# With fewer repeats, no permutation test can reach that rate.
MIN_REPEATS = 4
# How much further apart two conditions' decisions must be than their own repeats, on a scale from 0 to 1.
MIN_EFFECT = 0.1
_MAX_PERMUTATIONS = 20_000
Distances = NDArray[np.float64]


class Finding(NamedTuple):
    verdict: str
    detail: str
    p_value: float | None


def compare_replies(as_it_was: list[str], restored: list[str], control: list[str], shown: list[str]) -> Finding:
    """`shown` are the statements that were put back. A reply that only repeats one has decided nothing new."""
    sizes = [len(replies) for replies in (as_it_was, restored, control)]
    if min(sizes) < MIN_REPEATS:
        return Finding(
            "inconclusive", f"it takes {MIN_REPEATS} replies in each condition, and one has {min(sizes)}", None
        )
    distances = _distances(_decisions([*as_it_was, *restored, *control], shown))
    was, back, other = np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:2])
    effect, p = _test(distances, was, back)
    own_effect, own_p = _test(distances, other, back)
    placebo, _ = _test(distances, was, other)
    p = max(p, own_p)
    if p <= ERROR_RATE and min(effect, own_effect) >= MIN_EFFECT and placebo <= effect / 2:
        return Finding("casualty", "restoring it changed the decision, and restoring something else did not", p)
    if distances[np.ix_(was, back)].mean() <= 0.5 and effect < MIN_EFFECT:
        return Finding("no_effect", "the model decided the same with it and without it", p)
    cause = "restoring anything changes the decision" if placebo >= MIN_EFFECT else "the replies vary too much to tell"
    return Finding("inconclusive", cause, p)


def _decisions(replies: list[str], shown: list[str]) -> pl.Series:
    """Each reply's last DECISION line, or else all of it but what it only repeats."""
    blocks = pl.DataFrame({"text": replies}).with_row_index("block")
    repeatable = pl.DataFrame({"shown": shown}).select(tokens(words(pl.col("shown"))))
    own = (
        split_sentences(blocks)
        .join(repeatable, how="cross")
        .group_by("block", "offset", "text", maintain_order=True)
        .agg(repeated=(jaccard(tokens(words(pl.col("text"))), pl.col("shown")) >= 0.7).any())
        .filter(~pl.col("repeated"))
        .sort("block", "offset")
        .group_by("block")
        .agg(own=pl.col("text").str.join("\n"))
    )
    stated = pl.col("text").str.extract(r"(?ism).*^\W*decision\W*:[\s*]*([^\n]+)")
    return (
        blocks.join(own, on="block", how="left", maintain_order="left")
        .select(pl.coalesce(stated, "own", "text"))
        .to_series()
    )


def _distances(decisions: pl.Series) -> Distances:
    """Jaccard distances of the decisions' stems, where "use X" and "do not use X" share none."""
    found = stances(decisions).select("row", term=pl.format("{} {}", "denied", "stem"))
    # "Yes", "no" and "A" are stop words, and may be all that a decision says.
    short = decisions.to_frame("term").with_row_index("row").with_columns(words(pl.col("term")))
    short = short.filter(pl.col("term").list.len() <= 4).explode("term").drop_nulls()
    terms = pl.concat([found, short]).with_columns(pl.col("term").rank("dense"))
    held = np.zeros((len(decisions), terms.height + 1))
    held[terms["row"].to_numpy(), terms["term"].to_numpy()] = 1
    shared, sizes = held @ held.T, held.sum(axis=1)
    either = sizes[:, None] + sizes - shared
    distances: Distances = (either - shared) / either.clip(1)
    return distances


def _test(distances: Distances, one: NDArray[np.int64], other: NDArray[np.int64]) -> tuple[float, float]:
    """The mean distance between two groups less that within them, and how often shuffled groups reach it."""
    rows = np.concatenate([one, other])
    among, count, size = distances[np.ix_(rows, rows)], len(rows), len(one)
    if math.comb(count, size) <= _MAX_PERMUTATIONS:
        chosen = np.array(list(combinations(range(count), size)))
    else:
        shuffled = np.random.default_rng(0).random((_MAX_PERMUTATIONS, count)).argsort(axis=1)[:, :size]
        chosen = np.vstack([np.arange(size), shuffled])
    first = np.zeros((len(chosen), count))
    np.put_along_axis(first, chosen, 1, axis=1)

    def mean(left: Distances, right: Distances, pairs: int) -> Distances:
        return np.asarray(((left @ among) * right).sum(axis=1) / pairs)

    rest = count - size
    within = (mean(first, first, size * (size - 1)) + mean(1 - first, 1 - first, rest * (rest - 1))) / 2
    effects = mean(first, 1 - first, size * rest) - within
    return float(effects[0]), float((effects >= effects[0] - 1e-9).mean())
