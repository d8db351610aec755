"""Every sentence of one session, whatever its class, and the search for those that are like a text."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import polars as pl

from holdover import extract, schema
from holdover.memo import PIECE
from holdover.session.addresses import short
from holdover.session.history import last_unclear_round
from holdover.session.items import structs
from holdover.session.once import once
from holdover.session.scored import HeldSession
from holdover.session.stems import content_stems, stem_type, stems_of_many, weighed
from holdover.session.worth.placed import nearest_sentences, sessions_sentences
from holdover.slices import PROSE_BYTES, by_size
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


class Prose(NamedTuple):
    """The sentences of some events, as numbers and places. A `sentence` is a row of `sentences`, which are in order."""

    # The events. `spaced` is an event's words, with a blank around each.
    blocks: pl.DataFrame
    # `block`, `offset`, `size` and `start`, the byte of `spaced` at which it starts. That is null if it has no word.
    sentences: pl.DataFrame
    # `sentence` and `stem`.
    stems: pl.DataFrame

    def texts(self, rows: pl.Series) -> pl.Series:
        found = self.sentences[rows]
        return found.with_columns(self.blocks["text"].gather(found["block"])).select(PIECE).to_series()

    def described(self, rows: pl.Series) -> pl.DataFrame:
        """These sentences with their ids, addresses and events' columns, but without their texts."""
        found = self.sentences[rows]
        of_event = self.blocks.drop("block", "text", "spaced").rename({"item_id": "event_id"})[found["block"]]
        named = found.hstack(of_event).with_columns(item_id=pl.format("{}.{}", "event_id", "offset"))
        return named.with_columns(address=schema.address())


def having(stems: pl.DataFrame, asked: pl.DataFrame) -> pl.DataFrame:
    """The rows of `Prose.stems` that have one of the asked stems, with those as strings."""
    return stems.filter(pl.col("stem").is_in(asked["stem"].implode())).with_columns(pl.col("stem").cast(pl.String))


@once
def all_prose(session: HeldSession) -> Prose:
    """Of the `placed_events`. Each sentence also says whether it was `offered`, and whether it `is_option`."""
    prose = _index(session, ("text", "thinking", "summary"))
    standing = sessions_sentences(session).sentences.select("sequence", "offset", *_STANDING)
    ours = prose.sentences.select(prose.blocks["sequence"].gather(prose.sentences["block"]), "offset")
    found = nearest_sentences(ours, standing).select(pl.col(_STANDING).fill_null(False))
    return prose._replace(sentences=prose.sentences.hstack(found))


@once
def summary_prose(session: HeldSession) -> Prose:
    return _index(session, ["summary"])


def _index(session: HeldSession, kinds: Sequence[str]) -> Prose:
    placed = placed_events(session, kinds).select(
        *OF_EVENT, "text", "item_id", "sequence", "store_id", "epoch", "digest"
    )
    blocks, sentences, stems, stem = [], list[pl.DataFrame](), [], stem_type()
    for some in by_size(placed.collect().with_row_index("block"), pl.col("text").str.len_bytes(), PROSE_BYTES):
        found = extract.split(some, session.settings, with_code=True)
        found = found.with_row_index("sentence", sum(map(len, sentences)))
        stems.append(content_stems(found, "sentence").select("sentence", pl.col("stem").cast(stem)))
        found = found.with_columns(spaced=pl.when(pl.col("words").list.len() > 0).then(pl.col("words").list.join(" ")))
        size = pl.col("spaced").str.len_bytes().cast(pl.Int64) + 1
        start = (size.cum_sum() - size).over("block")
        sentences.append(found.select("block", "offset", size=pl.col("text").str.len_bytes(), start=start))
        spaced = found.drop_nulls("spaced").group_by("block").agg(pl.col("spaced").str.join(" "))
        spaced = spaced.with_columns(spaced=pl.format(" {} ", "spaced"))
        blocks.append(some.join(spaced, on="block", how="left", maintain_order="left"))
    return Prose(*map(pl.concat, (blocks, sentences, stems)))


def prepare_search(session: HeldSession) -> None:
    all_prose(session)
    _dropped_calls(session)


@once
def _dropped_calls(session: HeldSession) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The calls and their stems. Each has a `sentence` that follows those of the prose."""
    calls = (
        placed_events(session, ["tool_call"])
        .filter(pl.col("target").is_not_null(), place="dropped")
        .with_columns(text="target", address=schema.address(), offered=False)
        .select(_SEARCHED)
        .with_row_index("sentence", all_prose(session).sentences.height)
        .collect()
    )
    return calls, pl.concat(stems_of_many(calls, "sentence", words(pl.col("text")), stem_type()))


def search_dropped(session: HeldSession, query: str, limit: int = 10) -> Matches:
    """The dropped sentences and tool calls that share most with the query, rare words counting most."""
    prose, (calls, of_calls) = all_prose(session), _dropped_calls(session)
    is_dropped = prose.blocks["place"].eq_missing("dropped").gather(prose.sentences["block"])
    asked = content_stems(pl.select(query=0, words=words(pl.lit(query))), "query")
    stems = having(prose.stems, asked)
    stems = pl.concat([stems.filter(is_dropped.gather(stems["sentence"])), having(of_calls, asked)])
    asked = weighed(asked, stems, int(is_dropped.sum()) + calls.height).filter(pl.col("uses") > 0)
    share = pl.col("weight").sum() / asked["weight"].sum()
    best = (
        stems.join(asked.select("stem", "weight"), on="stem")
        .group_by("sentence")
        .agg(match=share.round(2))
        .filter(pl.col("match") >= pl.col("match").max() / 2)
    )
    rows = best.filter(pl.col("sentence") < prose.sentences.height)["sentence"]
    sentences = prose.described(rows).with_columns(rows, prose.texts(rows)).select(calls.columns)
    found = (
        best.join(pl.concat([sentences, calls]), on="sentence")
        .join(session.statements.select("item_id", "classes"), on="item_id", how="left")
        .sort(-pl.col("match"), pl.col("classes").is_null(), -pl.col("sequence"), "sentence")
        .unique("text", keep="first", maintain_order=True)
    )
    listed = found.head(limit).with_columns(
        pl.col("classes").fill_null([]), short_address=short(pl.col("address")), round="cut_round"
    )
    return Matches(session.store_id, query, found.height, structs(Match, listed))
