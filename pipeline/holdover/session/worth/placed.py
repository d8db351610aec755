"""The sentences that the ranking reads. Where a session has a cache, a turn that is over is worked through once."""

from typing import NamedTuple

import numpy as np
import polars as pl

from holdover.extract import learned
from holdover.extract.learned.network import OUTPUTS, places
from holdover.memo import PIECE
from holdover.schema.derived import STATEMENT_OFFSET
from holdover.score import memo_seed
from holdover.session.history import History
from holdover.session.once import once
from holdover.session.scored import HeldSession
from holdover.session.worth import wordings
from holdover.session.worth.standing import messages_of, place_in_messages
from holdover.settings import Settings
from holdover.slices import PROSE_BYTES, by_size

# The extractor gives a class from a margin of 0, or below it to the class that comes closest.
_SURE_MARGIN = 0.5
_OF_MESSAGE = ("sequence", "speaker", "via", "question", "turn", "closing", "edited", "message")
_FOUND = (
    *("offset", "layout", "is_heading", "typed", "pasted", "is_output", "sure", "surely_decides"),
    *("asks", "choosing", "agreed", "offered", "is_option", "chosen", "accepted", "overrules"),
)
# Each is a sentence of the same message, so only its place is kept.
_TEXTS = ("text", "lead", "topic", "before")


class Placed(NamedTuple):
    """Those of `place_in_messages` that bear on the ranking. The nearest of them tells whether any other was offered.

    Each also has the sentence `before` it on its line, whether it `overrules` by its wording, and, in a message that
    has a statement, how sure the extractor is of it.
    """

    messages: pl.DataFrame
    # With `sequence`, and the places of their texts.
    sentences: pl.DataFrame

    def with_texts(self, wanted: pl.Expr) -> pl.DataFrame:
        """The `wanted` sentences, with their messages' columns."""
        rows = self.sentences.filter(wanted)
        rows = rows.hstack(
            self.messages.rename({"text": "message"}).select(_OF_MESSAGE[1:])[
                self.messages["sequence"].search_sorted(rows["sequence"])
            ]
        )
        places = (rows.select(pl.col(f"{name}_place").struct.unnest(), text="message") for name in _TEXTS)
        texts = (place.select(PIECE.alias(name)) for name, place in zip(_TEXTS, places, strict=True))
        return pl.concat([rows.select(*_OF_MESSAGE, *_FOUND), *texts], how="horizontal")


def placed_sentences(history: History, settings: Settings) -> Placed:
    messages = _messages(history)
    return Placed(messages, _work_through(messages, settings))


def _messages(history: History) -> pl.DataFrame:
    """With the offsets at which they have statements."""
    stated = history.statements.group_by("sequence").agg(stated=STATEMENT_OFFSET.sort())
    return messages_of(history.events).join(stated, on="sequence", how="left", maintain_order="left")


@once
def sessions_sentences(session: HeldSession) -> Placed:
    """The same, with the help of the session's cache."""
    if not session.cache:
        return placed_sentences(session, session.settings)
    messages, settings, name = _messages(session), session.settings, f"{session.store_id} places"
    keys = messages.select("sequence", key=pl.struct(pl.all()).hash(memo_seed(settings)).bitwise_xor().over("turn"))
    old = [kept.join(keys, on=["key", "sequence"], how="semi") for kept in session.cache.get(name) or ()]
    new = messages.filter(~keys["key"].is_in(old[0]["key"].implode())) if old else messages
    sentences = pl.concat([*old, _work_through(new, settings).join(keys, on="sequence")]).sort("sequence", "offset")
    session.cache.put(name, [sentences])
    return Placed(messages, sentences)


def _work_through(messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """From the end, as it matters whether a turn goes on."""
    messages, found, later_turn = messages.with_columns(stating=pl.col("stated").is_not_null()), [], -1
    for some in reversed(by_size(messages, pl.col("text").str.len_bytes(), PROSE_BYTES)):
        sentences = place_in_messages(some.drop("stated"), later_turn)
        found.append(_narrowed(sentences, some, settings))
        later_turn = next(iter(sentences["turn"].head(1)), later_turn)
    return pl.concat(reversed(found))


def _narrowed(sentences: pl.DataFrame, messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    text, stating = pl.col("text"), pl.col("stating")
    sentences = pl.concat(
        [_with_sureness(sentences.filter(stating), settings), sentences.remove(stating)], how="diagonal"
    ).sort("sequence", "offset")
    # What is still in context has no class, so it overrules by its wording.
    own = pl.when(~pl.col("offered"), ~pl.col("pasted")).then(text)
    settles = wordings.says(own, wordings.SETTLES) | pl.when("typed").then(own).str.contains(wordings.CHANGES)
    sentences = sentences.with_columns(overrules=settles).with_columns(
        overrules=(~pl.when("overrules").then(text).str.contains(wordings.HEDGED)).fill_null(False),
        before=pl.when(pl.col("breaks") == 0).then(_in_its_message(text, 1)),
    )
    return _with_places(sentences.filter(_bears_on_ranking(sentences, messages)), sentences)


def _in_its_message(value: pl.Expr, back: int) -> pl.Expr:
    return pl.when(pl.col("sequence") == pl.col("sequence").shift(back)).then(value.shift(back))


def _bears_on_ranking(sentences: pl.DataFrame, messages: pl.DataFrame) -> pl.Expr:
    stated = messages.select("sequence", offset="stated").explode("offset").drop_nulls()
    nearest = nearest_sentences(stated, sentences.select("sequence", "offset").with_row_index("row"))["row"]
    opens_a_reply = (pl.col("typed") | pl.col("via").is_not_null()) & pl.col("sequence").is_first_distinct()
    at_an_offers_edge = (
        pl.col(name) != _in_its_message(pl.col(name), back).fill_null(False)
        for name in ("offered", "is_option")
        for back in (1, -1)
    )
    is_stated = pl.int_range(pl.len(), dtype=pl.UInt32).is_in(nearest.implode())
    return pl.any_horizontal(is_stated, opens_a_reply, "overrules", "asks", "chosen", *at_an_offers_edge)


def nearest_sentences(rows: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    """Join to each row the sentence that starts nearest to its `offset`. Both are in order.

    The cue extractor leaves a list's marker in its sentence, which so starts a little earlier.
    """
    return rows.join_asof(sentences, on="offset", by="sequence", strategy="nearest", check_sortedness=False)


def _with_sureness(sentences: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add how `sure` the extractor is, from 0 to 1, that each is a statement, and whether it `surely_decides`."""
    if sentences.is_empty() or settings.extractor != "learned" or settings.language:
        return sentences.with_columns(sure=1.0, surely_decides=True)
    where = places(sentences, sentences.unique("block", keep="first", maintain_order=True)).to_numpy(order="c")
    margins = learned.first_margins(sentences["text"].str.head(learned.MAX_CHARS), where, sentences["block"])
    sure = pl.Series(0.25 + 0.75 * np.tanh(margins[:, 0].clip(0) / 3), dtype=pl.Float64)
    return sentences.with_columns(
        sure=pl.when(wordings.says(pl.col("text"), wordings.SETTLES)).then(sure.clip(0.7)).otherwise(sure),
        surely_decides=pl.Series(margins[:, OUTPUTS.index("decision")] >= _SURE_MARGIN),
    )


def _with_places(rows: pl.DataFrame, sentences: pl.DataFrame) -> pl.DataFrame:
    """The rows, with the place among all the sentences of each of their texts, and without any text."""
    place = pl.struct("offset", size=pl.col("text").str.len_bytes())
    found = rows.lazy().with_columns(text_place=place)
    distinct = sentences.select("sequence", "text", place=place).unique(["sequence", "text"]).lazy()
    for name in _TEXTS[1:]:
        theirs = distinct.rename({"text": name, "place": f"{name}_place"})
        found = found.join(theirs, on=["sequence", name], how="left", maintain_order="left")
    return found.select("sequence", *_FOUND, "^.*_place$").collect()
