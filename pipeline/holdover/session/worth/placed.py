"""The sentences that the ranking reads. Where a session has a cache, a turn that is over is worked through once."""

import numpy as np
import polars as pl

from holdover.extract import learned
from holdover.extract.learned.network import OUTPUTS, places
from holdover.memo import PIECE
from holdover.score import memo_seed
from holdover.session.history import History
from holdover.session.once import once
from holdover.session.scored import HeldSession
from holdover.session.worth import wordings
from holdover.session.worth.standing import messages_of, place_in_messages
from holdover.settings import Settings

# The extractor gives a class from a margin of 0, or below it to the class that comes closest.
_SURE_MARGIN = 0.5
# The work takes many times the memory of its text.
_SLICE_BYTES = 4 << 20
_OF_MESSAGE = ("sequence", "speaker", "via", "question", "turn", "closing", "edited", "message")
_FOUND = (
    *("offset", "breaks", "layout", "is_heading", "typed", "pasted", "is_output", "sure", "surely_decides"),
    *("asks", "choosing", "agreed", "offered", "is_option", "chosen", "accepted"),
)
# Each is a sentence of the same message, so a memo needs only its place.
_TEXTS = ("text", "lead", "topic")


def placed_sentences(history: History, settings: Settings) -> pl.DataFrame:
    """As `place_in_messages`, with how sure the extractor is of those in messages that have a statement."""
    return _work_through(_messages(history), settings)


def _messages(history: History) -> pl.DataFrame:
    stating = pl.col("sequence").is_in(history.statements["sequence"].implode())
    return messages_of(history.events).with_columns(stating=stating)


@once
def sessions_sentences(session: HeldSession) -> pl.DataFrame:
    """The same, with the help of the session's cache."""
    messages, settings = _messages(session), session.settings
    if not session.cache:
        return _work_through(messages, settings)
    name = f"{session.store_id} sentences"
    keys = messages.select("sequence", key=pl.struct(pl.all()).hash(memo_seed(settings)).bitwise_xor().over("turn"))
    if kept := session.cache.get(name):
        old = kept[0].join(keys, on=["key", "sequence"], how="semi")
        new = messages.filter(~keys["key"].is_in(old["key"].implode()))
        sentences = pl.concat([_recall(old, messages), _work_through(new, settings)]).sort("sequence", "offset")
    else:
        sentences = _work_through(messages, settings)
    session.cache.put(name, [_take_down(sentences).join(keys, on="sequence")])
    return sentences


def _work_through(messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Some whole turns at a time."""
    slices = (pl.col("text").str.len_bytes().cast(pl.Int64).cum_sum() // _SLICE_BYTES).first().over("turn")
    parts = messages.with_columns(slice=slices).partition_by("slice") or [messages]
    return pl.concat(_of_turns(part, settings) for part in parts)


def _of_turns(messages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    sentences = place_in_messages(messages)
    both = pl.concat(
        [_with_sureness(sentences.filter("stating"), settings), sentences.remove("stating")], how="diagonal"
    )
    return both.select(*_OF_MESSAGE, *_FOUND, *_TEXTS).sort("sequence", "offset")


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


def _take_down(sentences: pl.DataFrame) -> pl.DataFrame:
    sentences = sentences.with_columns(text_place=pl.struct("offset", size=pl.col("text").str.len_bytes()))
    distinct = sentences.select("sequence", "text", "text_place").unique(["sequence", "text"])
    for name in _TEXTS[1:]:
        theirs = distinct.rename({"text": name, "text_place": f"{name}_place"})
        sentences = sentences.join(theirs, on=["sequence", name], how="left")
    return sentences.select("sequence", *_FOUND, "^.*_place$")


def _recall(old: pl.DataFrame, messages: pl.DataFrame) -> pl.DataFrame:
    old = old.join(messages.rename({"text": "message"}), on="sequence")
    texts = (
        old.select(pl.col(f"{name}_place").struct.unnest(), text="message").select(PIECE.alias(name)) for name in _TEXTS
    )
    return pl.concat([old.select(*_OF_MESSAGE, *_FOUND), *texts], how="horizontal")
