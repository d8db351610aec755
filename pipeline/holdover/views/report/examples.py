"""The losses that the report quotes: the hand-back's ranking, in a few rounds, less all that may not be lost."""

import polars as pl

from holdover import schema
from holdover.fleet.audit import label_of
from holdover.session.stems import content_stems
from holdover.session.view import Rows, detail_anchor
from holdover.session.worth import IS_DETAIL, UNSETTLED, rank_by_round
from holdover.settings import ORIGINAL
from holdover.store.tables import Tables
from holdover.text.tokens import words

LOSSES, DETAILS, JUDGED_ROUNDS = 6, 3, 5
# Shorter ones lean on what stood around them, and nobody reads longer ones in a report.
_CHARS = (30, 320)
# An example must be right, where a rate need only be right on average. So the summary may have at most this share of
# its words in the closest passage, and this share anywhere.
_IN_PASSAGE, _IN_SUMMARY, _LIKELIEST = 0.4, 0.7, 0.25


def judged_rounds(store: Tables, recent: pl.DataFrame, judge: str | None) -> list[str]:
    """The ids of the rounds in which the judge found the most lost."""
    lost = store.scan("labels").filter(pl.col("judge") == pl.lit(judge, pl.String), summariser=ORIGINAL, verdict="lost")
    counts = lost.join(recent.lazy().select("round_id"), on="round_id").group_by("round_id").len()
    return counts.sort("len", "round_id", descending=True).head(JUDGED_ROUNDS).collect()["round_id"].to_list()


def candidates(store: Tables, rounds: list[Rows], judge: str | None) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The sure losses of these rounds, best first: what was said, and the details that were needed again."""
    ranked = pl.concat((_ranked(store, rows) for rows in rounds), how="vertical_relaxed")
    ranked = ranked.sort("worth", "address", "text", descending=True)
    said = ranked.filter(~IS_DETAIL, pl.col("role") != "request", pl.col("text").str.len_chars().is_between(*_CHARS))
    labels = label_of(store, said["address"].to_list()).filter(pl.col("judge") == pl.lit(judge, pl.String))
    said = said.join(labels.select("address", "judge", "verdict"), on="address", how="left", maintain_order="left")
    said = said.with_columns(in_passage=_share_in(said, "passage"), in_summary=_share_in(said, "summary"))
    confirmed = pl.col("verdict").eq_missing("lost")
    surely_lost = (
        (pl.col("p_conveyed") <= _LIKELIEST)
        & (pl.col("in_passage") <= _IN_PASSAGE)
        & (pl.col("in_summary") <= _IN_SUMMARY)
    )
    sure = said.filter(confirmed | (pl.col("judge").is_null() & surely_lost)).sort(~confirmed, maintain_order=True)
    needed = pl.concat(rows.details.with_columns(anchor=detail_anchor()) for rows in rounds).filter("needed")
    details = ranked.filter(IS_DETAIL, "lost").join(
        needed.select("address", "kind", "text", "anchor"), on=["address", "kind", "text"], maintain_order="left"
    )
    return sure, details


def one_a_session(losses: pl.DataFrame, limit: int) -> pl.DataFrame:
    """A session gets a second place only where others leave one free."""
    distinct = losses.unique("text", keep="first", maintain_order=True)
    return distinct.sort(pl.int_range(pl.len()).over("store_id"), maintain_order=True).head(limit)


def _ranked(store: Tables, rows: Rows) -> pl.DataFrame:
    round_row = schema.with_summaries(rows.rounds, rows.events).select("round_id", "store_id", "summary")
    ranked = rank_by_round(rows, store.settings).filter(~UNSETTLED, ~pl.col("folded"))
    return ranked.join(round_row, how="cross")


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
