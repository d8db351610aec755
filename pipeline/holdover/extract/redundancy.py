"""Where else a session says the same: within the span (`redundancy`) and after the cut (`said_again`)."""

from collections.abc import Collection

import numpy as np
import polars as pl
from numpy.typing import NDArray

from holdover.text.bags import maybe_among, sorted_keys, to_bags
from holdover.text.minhash import jaccard, propose_pairs
from holdover.text.tokens import STOP_WORDS

SAME_FROM = 0.6
# Two shared words name a topic; they do not repeat a statement.
MIN_SHARED = 3
# The events in which a lost statement may be said again.
IS_LATER = (pl.col("kind") == "text") & (pl.col("epoch") > 0) & ~pl.col("aside")
_ODD = np.uint64(0x9E3779B97F4A7C15)


def redundancy(sentences: pl.DataFrame, rows: pl.Series) -> pl.Series:
    """For each of these rows, the share of its adjacent token pairs that another sentence of its `cut` also has."""
    row, word = _hashed(sentences["words"], STOP_WORDS)
    adjacent = np.flatnonzero(row[1:] == row[:-1])
    row = row[adjacent]
    pair = (word[adjacent] * _ODD + word[adjacent + 1]) * _ODD + sentences["cut"].to_numpy()[row]
    wanted = np.zeros(sentences.height, np.bool_)
    wanted[rows.to_numpy()] = True
    order = maybe_among(pair, pair[wanted[row]])
    order = order[pl.Series(pair[order]).arg_sort().to_numpy()]
    pair, row = pair[order], row[order]
    firsts = np.flatnonzero(np.diff(pair, prepend=~pair[:1]))
    elsewhere = np.minimum.reduceat(row, firsts) != np.maximum.reduceat(row, firsts)
    repeated = np.bincount(row, np.repeat(elsewhere, np.diff(firsts, append=len(row))), sentences.height)
    return pl.Series("redundancy", repeated / np.bincount(row, minlength=sentences.height).clip(1)).gather(rows)


def may_repeat(statements: pl.DataFrame) -> pl.Expr:
    """Whether what a `speaker` says after a `cut` could count as saying one of these again."""
    rejections = statements.filter(pl.col("classes").list.contains("rejected"))
    after_any, after_rejection = (pl.col("cut").is_in(side["cut"].implode()) for side in (statements, rejections))
    return pl.when(pl.col("speaker") == "user").then(after_any).otherwise(after_rejection)


def said_again(statements: pl.DataFrame, later: pl.DataFrame, stop_words: Collection[str]) -> pl.DataFrame:
    """For each statement, who said it again (`said_again`) and in which event (`said_again_in`), or nulls.

    `later` holds, in order, the sentences between each `cut` and the next, with `words`, `speaker` and their event's
    `item_id`. The user's count for any statement. The assistant's count for a rejection only: it restates its other
    points all the time, but has no cause to come back to what is ruled out.
    """
    cut = pl.col("cut").cast(pl.UInt32)
    numbered = statements.select("words", "classes", cut).with_row_index("statement")
    ours = pl.concat(
        [
            numbered.select("statement", "words", group=2 * cut),
            numbered.filter(pl.col("classes").list.contains("rejected")).select(
                "statement", "words", group=2 * cut + 1
            ),
        ]
    )
    theirs = later.select("words", "speaker", "item_id", group=2 * cut + (pl.col("speaker") != "user"))
    ours, theirs = _within_reach(ours, theirs.filter(pl.col("group").is_in(ours["group"].implode())), stop_words)

    content = pl.col("words").list.filter(~pl.element().is_in(list(stop_words))).list.unique().list.sort()
    # A loop that repeats one sentence on both sides of a cut would otherwise make a pair of every two copies.
    ours = ours.group_by("group", words=content).agg("statement")
    theirs = theirs.with_columns(content).unique(["group", "words"], keep="first", maintain_order=True)
    sets = pl.concat([ours["words"], theirs["words"]])
    proposed = propose_pairs(
        *to_bags(sets),
        ours.select("group").with_row_index("left"),
        theirs.select("group").with_row_index("right", ours.height),
        SAME_FROM,
    )
    left, right = pl.col("ours"), pl.col("theirs")
    found = (
        proposed.with_columns(ours=sets.gather(proposed["left"]), theirs=sets.gather(proposed["right"]))
        .filter(jaccard(left, right) >= SAME_FROM, left.list.set_intersection(right).list.len() >= MIN_SHARED)
        .sort("group", "right")
    )
    first = (
        theirs.select(said_again="speaker", said_again_in="item_id")[found["right"] - ours.height]
        .with_columns(ours["statement"].gather(found["left"]))
        .explode("statement")
        .unique("statement", keep="first")
    )
    return numbered.select("statement").join(first, on="statement", how="left", maintain_order="left").drop("statement")


def _within_reach(
    ours: pl.DataFrame, theirs: pl.DataFrame, stop_words: Collection[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Spare MinHash the sentences whose words are too rare on the whole other side of their `group` to match."""
    row, word = _hashed(pl.concat([ours["words"], theirs["words"]]), stop_words)
    keys = word * _ODD + pl.concat([ours["group"], theirs["group"]]).to_numpy()[row]
    left, right = (pl.Series(side) for side in np.split(keys, [row.searchsorted(ours.height)]))
    found = pl.concat([left.is_in(right.implode()), right.is_in(left.implode())]).to_numpy()
    count = ours.height + theirs.height
    # Jaccard counts a word once. Counting repeats among the shared words only errs towards keeping a sentence.
    shared = np.bincount(row[found], minlength=count)
    missing = sorted_keys(keys[~found] << np.uint64(32) | row[~found].astype(np.uint64))
    missing = missing[np.diff(missing, prepend=~missing[:1]) != 0].astype(np.uint32)
    reach = (shared >= MIN_SHARED) & (shared / (shared + np.bincount(missing, minlength=count)).clip(1) >= SAME_FROM)
    return ours.filter(reach[: ours.height]), theirs.filter(reach[ours.height :])


def _hashed(words: pl.Series, stop_words: Collection[str]) -> tuple[NDArray[np.int64], NDArray[np.uint64]]:
    """The row and the hash of every word but the stop words, in order. Hashes are only compared, never stored."""
    hashes = words.explode(empty_as_null=False, keep_nulls=False).hash()
    kept = np.flatnonzero(~hashes.is_in(pl.Series(list(stop_words), dtype=pl.String).hash().implode()).to_numpy())
    return np.repeat(np.arange(len(words)), words.list.len().fill_null(0).to_numpy())[kept], hashes.to_numpy()[kept]
