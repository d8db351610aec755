"""Every sentence of one session, whatever its class, and the search for those that are like a text."""

from collections.abc import Sequence

import msgspec
import polars as pl

from holdover import extract, schema
from holdover.session.addresses import short
from holdover.session.history import last_unclear_round
from holdover.session.items import structs
from holdover.session.once import once
from holdover.session.scored import HeldSession
from holdover.session.stems import content_stems, weighed
from holdover.session.worth.placed import sessions_sentences
from holdover.text.tokens import words

OF_EVENT = ("place", "kind", "speaker", "line", "cut_round", "context", "question")
_STANDING = ("offered", "is_option")
_SEARCHED = (
    *("text", "address", "speaker", "kind", "line", "cut_round", "item_id", "sequence", "question"),
    "offered",
)


class Match(msgspec.Struct):
    text: str
    classes: list[str]
    speaker: str
    kind: str
    line: int
    address: str
    short_address: str
    match: float
    round: int | None
    # For a choice or an answer, what the agent had asked.
    question: str | None
    # It was an option or a proposal, and the user did not take it up.
    offered: bool


class Matches(msgspec.Struct):
    store_id: str
    query: str
    matches_total: int
    matches: list[Match]


def placed_events(session: HeldSession, kinds: Sequence[str]) -> pl.LazyFrame:
    """Those that were ever in context, and their `place` now: `dropped`, `context`, or null if that is unknown."""
    epoch, is_summary = pl.col("epoch"), pl.col("kind") == "summary"
    was_there = pl.when(is_summary).then(epoch == session.current_round).otherwise(~pl.col("aside"))
    return (
        session.events.lazy()
        .filter(pl.col("kind").is_in(kinds), was_there)
        .with_columns(
            place=pl.when(~schema.IN_CONTEXT & ~is_summary)
            .then(pl.lit("dropped"))
            .when((epoch >= last_unclear_round(session.rounds)) | pl.col("context").is_not_null())
            .then(pl.lit("context"))
        )
    )


@once
def all_sentences(session: HeldSession) -> pl.DataFrame:
    """The sentences of the prose among the `placed_events`, in order. `sentence` is the row."""
    placed = placed_events(session, ("text", "thinking", "summary"))
    prose = placed.select(*OF_EVENT, "text", "item_id", "sequence", "store_id", "epoch", "digest").collect()
    prose = prose.with_row_index("block")
    found = extract.split(prose, session.settings, with_code=True)
    of_event = prose.drop("block", "text").rename({"item_id": "event_id"})[found["block"]]
    standing = sessions_sentences(session).select("sequence", "offset", *_STANDING)
    return (
        found.select("block", "offset", "text", "words")
        .hstack(of_event)
        .join_asof(standing, on="offset", by="sequence", strategy="nearest", check_sortedness=False)
        .with_columns(pl.col(_STANDING).fill_null(False))
        .with_columns(item_id=pl.format("{}.{}", "event_id", "offset"))
        .with_columns(address=schema.address())
        .drop("store_id", "epoch", "digest")
        .with_row_index("sentence")
    )


@once
def all_stems(session: HeldSession) -> pl.DataFrame:
    return content_stems(all_sentences(session), "sentence").drop("word")


def prepare_search(session: HeldSession) -> None:
    _searchable(session)


@once
def _searchable(session: HeldSession) -> tuple[pl.DataFrame, pl.DataFrame]:
    sentences = all_sentences(session)
    calls = (
        placed_events(session, ["tool_call"])
        .filter(pl.col("target").is_not_null(), place="dropped")
        .with_columns(text="target", address=schema.address(), offered=False)
        .select(*_SEARCHED, words=words(pl.col("text")))
        .with_row_index("sentence", sentences.height)
        .collect()
    )
    pieces = pl.concat(rows.select("sentence", *_SEARCHED) for rows in (sentences.filter(place="dropped"), calls))
    stems = all_stems(session).filter((sentences["place"] == "dropped").gather(all_stems(session)["sentence"]))
    return pieces, pl.concat([stems, content_stems(calls, "sentence").drop("word")])


def search_dropped(session: HeldSession, query: str, limit: int = 10) -> Matches:
    """The dropped sentences and tool calls that share most with the query, rare words counting most."""
    pieces, stems = _searchable(session)
    asked = content_stems(pl.select(query=0, words=words(pl.lit(query))), "query")
    asked = weighed(asked, stems, pieces.height).filter(pl.col("uses") > 0)
    share = pl.col("weight").sum() / asked["weight"].sum()
    found = (
        stems.join(asked.select("stem", "weight"), on="stem")
        .group_by("sentence")
        .agg(match=share.round(2))
        .filter(pl.col("match") >= pl.col("match").max() / 2)
        .join(pieces, on="sentence")
        .join(session.statements.select("item_id", "classes"), on="item_id", how="left")
        .sort(-pl.col("match"), pl.col("classes").is_null(), -pl.col("sequence"), "sentence")
        .unique("text", keep="first", maintain_order=True)
    )
    listed = found.head(limit).with_columns(
        pl.col("classes").fill_null([]), short_address=short(pl.col("address")), round="cut_round"
    )
    return Matches(session.store_id, query, found.height, structs(Match, listed))
