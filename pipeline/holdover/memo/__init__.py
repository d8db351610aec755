"""What scoring found in each round, kept so that it need not be found again when the log has grown.

A round is looked up by a digest of all that its findings rest on, so a memo that is out of date, or another session's,
only fails to help. `repeated` is left out, as an earlier saying may be cut by a later round.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.extract.details import Calls
from holdover.extract.details.paths import file_keys
from holdover.extract.details.steps import number_steps
from holdover.extract.sizes import COUNTS
from holdover.extract.spans import in_slices
from holdover.extract.statements import Said, item_ids
from holdover.memo.keys import call_keys, round_keys, step_keys
from holdover.schema.details import DETAILS, ROUND_COLUMNS, SOON
from holdover.settings import MAX_AGE, Settings

_REWORK = [name for name, *_ in ROUND_COLUMNS]
_OF_SPAN = ("redundancy", "explains")
_MEASURED = (*schema.MEASURES, "p_what", "p_why")
_PLACE = [*schema.READING, "round_id"]
# The `size` bytes of `text` from its `offset`.
PIECE = pl.col("text").cast(pl.Binary).bin.slice(pl.col("offset"), pl.col("size")).cast(pl.String)


class Memo(NamedTuple):
    """Each row has the `key` of its round. The first two tables hold numbers, ids and places, and no text."""

    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame | None = None
    details: pl.DataFrame | None = None

    def tables(self) -> list[pl.DataFrame]:
        return [table for table in self if table is not None]


def take_down(events: pl.DataFrame, rounds: pl.DataFrame, scored: Iterable[pl.DataFrame], seed: int) -> Memo:
    """The memo of sessions' rows of `rounds`, `statements`, `fates` and `details`. Their spans are numbered."""
    counted, statements, fates, details = scored
    keys, (spoken, cuts) = round_keys(events, rounds, seed), number_steps(events, rounds)
    last_calls = call_keys(spoken).unique("session", keep="last")
    keyed = rounds.with_columns(keys, step_keys(spoken, cuts, keys)).join(last_calls, on="session", how="left")
    # Copies of a session have the same keys, and one of them serves.
    firsts = keyed.unique("key").select(*_PLACE, "key", "step_key", "call_key")
    return Memo(
        counted.join(firsts, on=_PLACE).select("key", "step_key", "call_key", *COUNTS, *_REWORK),
        _places(statements, firsts),
        fates.join(firsts, left_on=["read_from", "read_as", "round_id"], right_on=_PLACE).select(
            "key", "item_id", *_MEASURED
        ),
        details.join(firsts.select(*_PLACE, "key"), on=_PLACE, maintain_order="left").drop(schema.READING),
    )


def _places(statements: pl.DataFrame, keyed: pl.DataFrame) -> pl.DataFrame:
    offset = pl.col("item_id").str.split(".").list.last().cast(pl.UInt32)
    size = pl.col("text").str.len_bytes()
    placed = statements.join(keyed.select(*_PLACE, "key"), on=_PLACE)
    return placed.select("key", "sequence", "classes", *_OF_SPAN, offset=offset, size=size)


@dataclass(frozen=True)
class Recall:
    """Puts what a memo has of some sessions in among what is newly found. With no memo, all is new."""

    memo: Memo | None
    events: pl.DataFrame
    rounds: pl.DataFrame
    # The rounds that the memo has, with their `key`. They are the first of their sessions.
    known: pl.DataFrame
    seed: int

    @classmethod
    def of(cls, memo: Memo | None, events: pl.DataFrame, rounds: pl.DataFrame, seed: int) -> "Recall":
        if not memo:
            return cls(memo, events, rounds, rounds.clear(), seed)
        rounds = rounds.with_columns(round_keys(events, rounds, seed))
        known = rounds.filter(pl.col("key").is_in(memo.rounds["key"].implode()))
        return cls(memo, events, rounds, known.select("key", "session", "round_row"), seed)

    def bare(self, statements: pl.DataFrame) -> Memo:
        """The memo of only these rounds' statements."""
        keyed = self.rounds if self.memo else self.rounds.with_columns(round_keys(self.events, self.rounds, self.seed))
        return Memo(keyed.select("key"), _places(statements, keyed))

    def new(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows of the rounds that are still to be scored."""
        return rows.remove(pl.col("round_row").is_in(self.known["round_row"].implode())) if self.memo else rows

    def said(self, new: Said, settings: Settings) -> Said:
        """With the known rounds'. Only the statements that a new summary will be held against have `words`."""
        if not self.memo:
            return new
        blocks = self.events.select("session", "sequence", "block", "text")
        old = self.memo.statements.join(self.known, on="key").join(blocks, on=["session", "sequence"])
        summarised = self.new(self.rounds).drop_nulls("summary")
        first_new = summarised.group_by("session").agg(first_new=pl.col("round_row").min())
        old = old.with_columns(PIECE, item_ids(old, self.events)).join(first_new, on="session", how="left")
        followed = pl.col("round_row") + MAX_AGE >= pl.col("first_new")
        parts = (new.statements, self._with_words(old.filter(followed), settings), old.remove(followed))
        counts = (new.counts, self.memo.rounds.join(self.known, on="key"))
        return Said(_like_the_first(parts), new.passages, _like_the_first(counts))

    def _with_words(self, statements: pl.DataFrame, settings: Settings) -> pl.DataFrame:
        if not settings.language:
            return extract.with_words(statements, settings)
        # spaCy may cut a sentence that stands alone into other words.
        found = extract.split(self.events[statements["block"].unique().sort()], settings)
        return statements.join(found.select("block", "offset", "words"), on=["block", "offset"])

    def fates(
        self, pairs: pl.DataFrame, statements: pl.DataFrame, measure: Callable[[pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """The pairs with their measures. Only those with a new summary are measured."""
        if not self.memo:
            return measure(pairs)
        assert self.memo.fates is not None
        old = pairs.with_columns(statements["item_id"].gather(pairs["statement"])).join(
            self.memo.fates.join(self.known, on="key"), on=["round_row", "item_id"]
        )
        found = [old, measure(new)] if (new := self.new(pairs)).height else [old]
        columns = (*pairs.columns, *_MEASURED)
        return pl.concat((rows.select(columns) for rows in found), how="vertical_relaxed").sort("statement", "age")

    def details(
        self, calls: Calls, trace: Callable[[pl.DataFrame], tuple[pl.DataFrame, pl.DataFrame]]
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Every round's details and rework. `trace` finds both for some rounds in which they may have changed."""
        found, new = [], self.rounds
        if self.memo:
            assert self.memo.details is not None
            settled = _settled(calls, self.rounds, self.memo.rounds)
            places = settled.select("key", "round_row").hstack(new.select(schema.READING)[settled["round_row"]])
            found.append((self.memo.details.join(places, on="key", maintain_order="left"), settled))
            new = new.join(settled, on="round_row", how="anti", maintain_order="left")
        if new.height or not found:
            found += map(trace, in_slices(new, self.events))
        details = pl.concat(DETAILS.conform(rows).with_columns(rows["round_row"]) for rows, _ in found)
        rework = pl.concat((rows.select("round_row", *_REWORK) for _, rows in found), how="vertical_relaxed")
        return details.sort("round_row", maintain_order=True), rework

    def kept(
        self, details: pl.DataFrame, with_kept: Callable[[pl.DataFrame, pl.DataFrame], pl.DataFrame]
    ) -> pl.DataFrame:
        """Add `kept`. Of a known round's details, only one that has changed is looked for in its summary."""
        kept = pl.repeat(None, details.height, dtype=pl.Boolean, eager=True).alias("kept")
        if self.memo:
            assert self.memo.details is not None
            same = ("key", "kind", "text", "terms")
            asked = details.select(*same[1:]).with_columns(self.rounds["key"].gather(details["round_row"]))
            known = self.memo.details.filter(pl.col("key").is_in(asked["key"].implode())).unique(same)
            kept = asked.join(known, on=same, how="left", maintain_order="left")["kept"]
        rows = (kept.is_null() & self.rounds["summary"].is_not_null().gather(details["round_row"])).arg_true()
        if len(rows):
            new = details[rows]
            kept = kept.scatter(rows, with_kept(new, self.rounds[new["round_row"].unique().sort()])["kept"])
        return details.with_columns(kept)


def _like_the_first(frames: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """All their rows, with the first one's columns."""
    return pl.concat(frames, how="diagonal_relaxed").select(frames[0].columns)


def _settled(calls: Calls, rounds: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The `known` rounds whose details and rework still hold. They are the first of their sessions.

    A round is open until SOON steps after its cut. It opens again if a later full path shows which file it had meant.
    """
    spoken, cuts, _, files = calls
    at = pl.col("at")
    same = (
        cuts.select("session", "round_row", "cut_step", step_keys(spoken, cuts, rounds["key"]))
        .join(known, on="step_key")
        .join(call_keys(spoken), on=["session", "call_key"])
        .filter(at == at.max().over("session"))
    )
    then = files.join(same.select("session", seen=at).unique(), on="session").filter(at <= pl.col("seen"))
    renamed = then.filter(then["key"] != file_keys(then, rounds))
    first = renamed.with_columns(spoken["step"].gather(renamed["at"])).group_by("session").agg(pl.col("step").min())
    holding = same.join(first, on="session", how="left").remove(pl.col("step") < pl.col("cut_step") + SOON)
    unbroken = pl.col("round_row").is_in(holding["round_row"].implode()).cum_min().over("session")
    return holding.join(rounds.filter(unbroken), on="round_row", how="semi")
