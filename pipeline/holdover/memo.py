"""What scoring found in each round, kept so that it need not be found again when the log has grown.

A memo holds numbers, ids and places in the log, and none of its text. A round is looked up by a digest of all that its
findings rest on, so a memo that is out of date, or another session's, only fails to help.

Left out is what a later line can change: `repeated`, as an earlier saying may be cut by a later round; and which
details there are, with `needed` and rework, as one full path can show that two spellings were one file.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.extract.cues import CUES
from holdover.settings import MAX_AGE, Settings

_COUNTS = ("prose_chars", "unjudged_chars", *(f"summary_{name}" for name in CUES))
_OF_SPAN = ("redundancy", "explains")
_NUMBERS = (*(name for name in schema.MEASURES if name != "passage"), "p_what", "p_why")
# These change as a log grows or moves, and no finding rests on them.
_PASSING = (*schema.READING, "context")
# The `size` bytes of `text` from its `offset`.
PIECE = pl.col("text").cast(pl.Binary).bin.slice(pl.col("offset"), pl.col("size")).cast(pl.String)


class Memo(NamedTuple):
    """Each row has the `key` of its round, or in `kept` of its detail and summary."""

    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame
    kept: pl.DataFrame


def _round_keys(events: pl.DataFrame, rounds: pl.DataFrame, seed: int) -> pl.Series:
    """A digest of each round's span, its summary, what was injected before it, and all this of earlier rounds."""
    columns = [pl.col(name).cast(dtype) for name, dtype in schema.EVENTS.schema.items() if name not in _PASSING]
    next_round = (pl.col("first_round_row") + pl.col("epoch")).cast(pl.UInt32)
    spans = (
        events.lazy()
        .with_columns(round_row=pl.when(kind="injected").then(next_round).otherwise("round_row"))
        .drop_nulls("round_row")
        .select("session", "round_row", span=pl.struct(*columns, "next_kind").hash(seed))
        .group_by("session", "round_row")
        .agg(pl.col("span").bitwise_xor())
    )
    own = pl.struct("store_id", "round_id", "summary", "span").hash(seed)
    joined = rounds.lazy().join(spans, on=["session", "round_row"], how="left", maintain_order="left")
    # The sum wraps around.
    return joined.select(key=own.cum_sum().over("session")).collect().to_series()


def _detail_keys(details: pl.DataFrame, rounds: pl.DataFrame, seed: int) -> pl.Series:
    """With the summary in it, the digest does not let a short detail be guessed."""
    summary = rounds.select(pl.col("summary").hash()).to_series().gather(details["round_row"])
    parts = (pl.col("kind").cast(pl.String), "text", pl.col("terms").list.join("\n"), pl.lit(summary))
    return details.select(key=pl.struct(parts).hash(seed)).to_series()


def take_down(events: pl.DataFrame, rounds: pl.DataFrame, scored: Iterable[pl.DataFrame], seed: int) -> Memo:
    """The memo of sessions' rows of `rounds`, `statements`, `fates` and `details`. Their spans are numbered."""
    counted, statements, fates, details = scored
    rounds = rounds.with_columns(_round_keys(events, rounds, seed))
    # Copies of a session have the same keys, and one of them serves.
    place = [*schema.READING, "round_id"]
    firsts = rounds.unique("key").select(*place, "key", "round_row")
    offset = pl.col("item_id").str.split(".").list.last().cast(pl.UInt32)
    size = pl.col("text").str.len_bytes()

    fates = fates.join(firsts, left_on=["read_from", "read_as", "round_id"], right_on=place)
    passages = fates.select("round_row", "passage").drop_nulls().unique()
    # Polars' own search counts characters.
    summaries = rounds["summary"].cast(pl.Binary).to_list()
    places = [summaries[row].index(passage.encode()) for row, passage in passages.iter_rows()]
    passages = passages.with_columns(offset=pl.Series(places, dtype=pl.UInt32), size=pl.col("passage").str.len_bytes())

    details = details.join(firsts, on=place)
    return Memo(
        counted.join(firsts, on=place).select("key", *_COUNTS),
        statements.join(firsts, on=place).select("key", "sequence", "classes", *_OF_SPAN, offset=offset, size=size),
        fates.join(passages, on=["round_row", "passage"], how="left").select(
            "key", "item_id", *_NUMBERS, "offset", "size"
        ),
        details.select(_detail_keys(details, rounds, seed), "kept").unique("key"),
    )


@dataclass(frozen=True)
class Recall:
    """Puts what a memo has of some sessions in among what is newly found. With no memo, all is new."""

    memo: Memo | None
    events: pl.DataFrame
    rounds: pl.DataFrame
    # The `key`, `session` and `round_row` of the rounds that the memo has. They are the first of their sessions.
    known: pl.DataFrame
    seed: int

    @classmethod
    def of(cls, memo: Memo | None, events: pl.DataFrame, rounds: pl.DataFrame, seed: int) -> "Recall":
        known = rounds.select("session", "round_row").clear()
        if memo:
            keyed = rounds.select("session", "round_row", _round_keys(events, rounds, seed))
            known = keyed.filter(pl.col("key").is_in(memo.rounds["key"].implode()))
        return cls(memo, events, rounds, known, seed)

    def new(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of the rounds that are still to be scored."""
        return rows.remove(pl.col("round_row").is_in(self.known["round_row"].implode())) if self.memo else rows

    def sentences(self, new: pl.DataFrame, settings: Settings) -> pl.DataFrame:
        """With the known statements among them. Only those that a new summary will be held against have `words`."""
        if not self.memo:
            return new
        blocks = self.events.select("session", "sequence", "block", "text")
        old = self.memo.statements.join(self.known, on="key").join(blocks, on=["session", "sequence"])
        first_new = self.new(self.rounds).group_by("session").agg(first_new=pl.col("round_row").min())
        old = old.with_columns(PIECE).join(first_new, on="session", how="left")
        followed = pl.col("round_row") + MAX_AGE >= pl.col("first_new")
        rest = old.remove(followed).with_columns(words=pl.lit([], pl.List(pl.String)))
        old = pl.concat([self._with_words(old.filter(followed), settings), rest])
        old = old.select("block", "round_row", "offset", "text", "words", "classes", known=pl.struct(_OF_SPAN))
        return pl.concat([new.select(old.columns[:-1]), old], how="diagonal").sort("block", "offset")

    def _with_words(self, statements: pl.DataFrame, settings: Settings) -> pl.DataFrame:
        if not settings.language:
            return extract.with_words(statements, settings)
        # spaCy may cut a sentence that stands alone into other words.
        found = extract.split(self.events[statements["block"].unique().sort()], settings)
        return statements.join(found.select("block", "offset", "words"), on=["block", "offset"])

    def statements(self, statements: pl.DataFrame) -> pl.DataFrame:
        """The known ones get back what only the other sentences of their span could tell."""
        if not self.memo:
            return statements
        known = pl.col("known")
        return statements.with_columns(
            pl.when(known.is_null()).then(name).otherwise(known.struct.field(name)) for name in _OF_SPAN
        )

    def fates(
        self, pairs: pl.DataFrame, statements: pl.DataFrame, measure: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """The pairs with their measures. Only those with a new summary are measured."""
        if not self.memo:
            return measure(pairs)
        old = pairs.with_columns(statements["item_id"].gather(pairs["statement"])).join(
            self.memo.fates.join(self.known, on="key"), on=["round_row", "item_id"]
        )
        old = old.with_columns(text=self.rounds["summary"].gather(old["round_row"])).with_columns(passage=PIECE)
        found = [old, measure(new)] if (new := self.new(pairs)).height else [old]
        columns = (*pairs.columns, *_NUMBERS, "passage")
        return pl.concat((rows.select(columns) for rows in found), how="vertical_relaxed").sort("statement", "age")

    def details(
        self, details: pl.DataFrame, with_kept: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """Add `kept`. Only the summaries that have a new detail are searched."""
        if not self.memo:
            return with_kept(details, self.rounds)
        keys = _detail_keys(details, self.rounds, self.seed).to_frame()
        kept = keys.join(self.memo.kept, on="key", how="left", maintain_order="left")["kept"]
        rows = (kept.is_null() & self.rounds["summary"].is_not_null().gather(details["round_row"])).arg_true()
        if len(rows):
            new = details[rows]
            kept = kept.scatter(rows, with_kept(new, self.rounds[new["round_row"].unique().sort()])["kept"])
        return details.with_columns(kept)

    def counts(self, rounds: pl.DataFrame) -> pl.DataFrame:
        if not self.memo:
            return rounds
        old = self.memo.rounds.join(self.known, on="key").select("round_row", *_COUNTS)
        return rounds.cast(dict.fromkeys(_COUNTS, pl.Int64)).update(old, on="round_row")
