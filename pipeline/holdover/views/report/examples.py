"""The losses that the report quotes: the hand-back's ranking, in a few rounds, less all that may not be lost."""

from itertools import compress
from typing import TypeVar

import polars as pl

from holdover import schema
from holdover.fleet.audit import label_of
from holdover.fleet.nightly import Recurring
from holdover.fleet.why import LostWhy
from holdover.session.stems import content_stems
from holdover.session.view import Rows, detail_anchor
from holdover.session.worth import IS_DETAIL, UNSETTLED, rank_by_round
from holdover.settings import ORIGINAL
from holdover.store.tables import Tables
from holdover.text.tokens import words

Quoted = TypeVar("Quoted", LostWhy, Recurring)
# How many of each sort the report shows: `OTHERS` is for details, lost reasons and recurring losses.
LOSSES, OTHERS, _EACH_SESSION = 6, 2, 2
_PLACE_IN_SESSION = pl.int_range(pl.len()).over("store_id")
# Ranking a round takes far longer than screening it, so only this many are ranked.
_ROUNDS, _JUDGED_ROUNDS = 9, 4
# An example must be right, where a rate need only be right on average. So it is at most this likely to be conveyed,
# and the summary has at most this share of its words in the closest passage, and this share anywhere.
_LIKELIEST, _IN_PASSAGE, _IN_SUMMARY = 0.3, 0.4, 0.7
# Half a sentence gives the estimate less to go on.
_WHY_LIKELIEST = 0.2
# Fewer examples are better than trivial ones. This is the worth of a lost choice with its reason.
_WORTH = 2.5
_TEXT, _CLASSES = pl.col("text"), pl.col("classes")
# A report's reader was not in the conversation. A sentence tells them nothing if it points back at another, opens a
# list, is a table's row, asks, or announces the next step.
_NEEDS_CONTEXT = (
    r"(?i)^\W*(?:\w+\W+){0,2}?(?:it|its|this|that|these|those|they|them|both|same)\b"
    r"|^\W*(?:so|but|and|also|then|because|since|which|instead|anyway|hmm+)\b"
    r"| \| |:\W*$|\?(?:\W|$)|\b(?:i['’](?:ll|d)|i will|i['’]m going|i need|let me)\b"
)
_STANDS_ALONE = _TEXT.str.len_chars().is_between(30, 320) & ~_TEXT.str.contains(_NEEDS_CONTEXT)
# Without these an agent does again what was forbidden or ruled out.
_WARNS = _CLASSES.list.contains("constraint") | (
    _CLASSES.list.contains("rejected") & (_CLASSES.list.contains("reason") | (_TEXT.str.len_chars() >= 70))
)


def rounds_to_search(store: Tables, recent: pl.DataFrame, judge: str | None, worst: list[str]) -> list[str]:
    """The ids of those with the most losses that could be shown: by the judge's word, then by the estimate's."""
    theirs = pl.col("round_id").is_in(recent["round_id"].implode())
    statements = store.scan_around("statements", recent).filter(theirs, _STANDS_ALONE)
    labels = store.scan("labels").filter(_by(judge), theirs, summariser=ORIGINAL)
    judged = statements.join(labels.filter(verdict="lost"), on="address", how="semi")
    fates = store.scan_around("fates", recent).filter(theirs, pl.col("p_conveyed") <= _LIKELIEST, age=0)
    estimated = statements.filter(_WARNS).join(fates, on="item_id", how="semi")
    first, second = (
        losses.group_by("store_id", "round_id")
        .agg(warnings=_WARNS.sum(), losses=pl.len())
        .sort("warnings", "losses", "round_id", descending=True)
        .pipe(_sessions_in_turn)
        .collect()["round_id"]
        for losses in (judged, estimated)
    )
    return list(dict.fromkeys([*first.head(_JUDGED_ROUNDS), *second, *worst]))[:_ROUNDS]


def candidates(store: Tables, rounds: list[Rows], judge: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sure losses of these rounds, best first: what was said, and the details that were needed again."""
    ranked = pl.concat((_ranked(store, rows) for rows in rounds), how="vertical_relaxed")
    ranked = ranked.sort("worth", "address", "text", descending=True)
    said = ranked.filter(~IS_DETAIL, pl.col("role") != "request", _STANDS_ALONE)
    labels = label_of(store, said["address"].to_list()).filter(_by(judge))
    said = said.join(labels.select("address", "judge", "verdict"), on="address", how="left", maintain_order="left")
    said = said.with_columns(in_passage=_share_in(said, "passage"), in_summary=_share_in(said, "summary"))
    confirmed = pl.col("verdict").eq_missing("lost")
    surely_lost = (
        (pl.col("p_conveyed") <= _LIKELIEST)
        & (pl.col("in_passage") <= _IN_PASSAGE)
        & (pl.col("in_summary") <= _IN_SUMMARY)
        & (_phrases("text").list.set_intersection(_phrases("passage")).list.len() == 0)
    )
    sure = said.filter(confirmed | (pl.col("judge").is_null() & surely_lost)).sort(
        ~confirmed, ~_WARNS, maintain_order=True
    )
    telling = sure.filter(_WARNS | (pl.col("worth") >= _WORTH))
    needed = pl.concat(rows.details.with_columns(anchor=detail_anchor()) for rows in rounds).filter("needed")
    # A bare value means nothing alone, and a command is mostly one that any agent knows, unless its role is `fix`.
    details = ranked.filter(IS_DETAIL, "lost", ~pl.col("role").is_in(["command", "value"])).join(
        needed.select("address", "kind", "text", "anchor"), on=["address", "kind", "text"], maintain_order="left"
    )
    return telling if telling.height else sure.filter(confirmed), details


def telling_whys(whys: list[LostWhy]) -> list[LostWhy]:
    halves = pl.DataFrame(
        [(one.what, one.why, one.p_why) for one in whys],
        {"text": pl.String, "why": pl.String, "p_why": pl.Float64},
        orient="row",
    )
    tells = halves.select(_STANDS_ALONE & (pl.col("p_why") <= _WHY_LIKELIEST) & (pl.col("why").str.len_chars() >= 30))
    return list(compress(whys, tells.to_series()))


def unrefuted(store: Tables, judge: str | None, quoted: list[Quoted]) -> list[Quoted]:
    """The first few, less those that the judge found to be kept or to have no class."""
    labels = label_of(store, [one.address for one in quoted]).filter(_by(judge))
    refuted = labels.filter(pl.col("verdict").fill_null("kept") == "kept")["address"]
    return [one for one in quoted if one.address not in refuted][:OTHERS]


def best(losses: pl.DataFrame, limit: int) -> pl.DataFrame:
    """The first of the `candidates`, with no session's voice drowning the others."""
    distinct = losses.unique("text", keep="first", maintain_order=True)
    return distinct.filter(_PLACE_IN_SESSION < _EACH_SESSION).head(limit)


def _by(judge: str | None) -> pl.Expr:
    return pl.col("judge") == pl.lit(judge, pl.String)


def _sessions_in_turn(rounds: pl.LazyFrame) -> pl.LazyFrame:
    return rounds.sort(_PLACE_IN_SESSION, maintain_order=True)


def _ranked(store: Tables, rows: Rows) -> pl.DataFrame:
    round_row = schema.with_summaries(rows.rounds, rows.events).select("round_id", "store_id", "summary")
    ranked = rank_by_round(rows, store.settings).filter(~UNSETTLED, ~pl.col("folded"))
    return ranked.join(round_row, how="cross")


def _phrases(column: str) -> pl.Expr:
    """Each run of three words."""
    word = pl.element()
    runs = pl.concat_str(word, word.shift(-1), word.shift(-2), separator=" ").drop_nulls()
    return words(pl.col(column).fill_null("")).list.eval(runs)


def _share_in(said: pl.DataFrame, column: str) -> pl.Series:
    """For each row, the share of its text's stems that the column's text has."""
    rows = said.with_row_index("row")
    texts = rows.select(pl.col(column).drop_nulls().unique())
    ours = content_stems(rows.with_columns(words=words(pl.col("text"))), "row").join(
        rows.select("row", column), on="row"
    )
    theirs = content_stems(texts.with_columns(words=words(pl.col(column))), column).select(column, "stem", has=1)
    shares = ours.join(theirs, on=[column, "stem"], how="left").group_by("row").agg(pl.col("has").fill_null(0).mean())
    return rows.select("row").join(shares, on="row", how="left", maintain_order="left")["has"]
