"""What scoring found in each round, kept so that it need not be found again when the log has grown.

A round is looked up by a digest of all that its findings rest on, so a memo that is out of date, or another session's,
only fails to help. `repeated` is left out, as an earlier saying may be cut by a later round.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.extract.details import Calls
from holdover.extract.details.paths import file_keys
from holdover.extract.details.steps import number_steps
from holdover.extract.sizes import COUNTS
from holdover.extract.spans import in_slices
from holdover.extract.statements import FOUND, item_ids
from holdover.memo.keys import call_keys, round_keys, step_keys
from holdover.schema.derived import STATEMENT_OFFSET
from holdover.schema.details import DETAILS, ROUND_COLUMNS, SOON
from holdover.settings import MAX_AGE, Settings
from holdover.survival.fates import MEASURED
from holdover.survival.pairs import Pairing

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
        _with_keys(fates.rename(dict(zip(("read_from", "read_as"), schema.READING, strict=True))), firsts).select(
            "key", "item_id", *_MEASURED
        ),
        _with_keys(details, firsts).drop(schema.READING),
    )


def _with_keys(rows: pl.DataFrame, keyed: pl.DataFrame) -> pl.DataFrame:
    """The rows of the `keyed` rounds. Where that is all of them, they share their memory with the memo."""
    # A join on the three strings would copy them for every row.
    ours, theirs = (side.select(_PLACE).hash_rows() for side in (rows, keyed))
    keys = ours.replace_strict(theirs, keyed["key"], default=None, return_dtype=pl.UInt64)
    return rows.with_columns(key=keys).drop_nulls("key")


def _places(statements: pl.DataFrame, keyed: pl.DataFrame) -> pl.DataFrame:
    size = pl.col("text").str.len_bytes()
    return _with_keys(statements, keyed).select(
        "key", "sequence", "classes", *_OF_SPAN, offset=STATEMENT_OFFSET, size=size
    )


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

    @cached_property
    def statements(self) -> list[pl.DataFrame]:
        """What was FOUND in the known rounds. This and the next three are empty without a memo."""
        if not self.memo:
            return []
        blocks = self.events.select("session", "sequence", "block", "text")
        old = self.memo.statements.join(self.known, on="key").join(blocks, on=["session", "sequence"])
        return [old.with_columns(PIECE, item_ids(old, self.events)).select(FOUND)]

    def followed(self, settings: Settings) -> list[pl.DataFrame]:
        """Those of the statements that a new summary will be held against, with their `words`."""
        if not self.memo:
            return []
        [old], is_due = self.statements, self.new(self.rounds).drop_nulls("summary")["round_row"].implode()
        first_new = pl.col("round_row").filter(pl.col("round_row").is_in(is_due)).min().over("session")
        reached = self.rounds.select(pl.col("round_row") + MAX_AGE >= first_new).to_series()
        old = old.filter(reached.gather(old["round_row"]))
        if not settings.language:
            return [extract.with_words(old, settings)]
        # spaCy may cut a sentence that stands alone into other words.
        found = extract.split(self.events[old["block"].unique().sort()], settings)
        return [old.join(found.select("block", "offset", "words"), on=["block", "offset"])]

    def counts(self) -> list[pl.DataFrame]:
        return [self.memo.rounds.join(self.known, on="key").select("round_row", *COUNTS)] if self.memo else []

    def fates(self, statements: pl.DataFrame, pairing: Pairing) -> list[pl.DataFrame]:
        """The pairs of all these statements with the known rounds, and their measures."""
        if not self.memo:
            return []
        assert self.memo.fates is not None
        found = []
        for some in in_slices(self.rounds[self.known["round_row"]], self.events):
            pairs = pairing.pairs(statements, some)
            theirs = self.memo.fates.join(some.select("key", "round_row"), on="key")
            named = pairs.with_columns(statements["item_id"].gather(pairs["statement"]))
            found.append(named.join(theirs, on=["round_row", "item_id"]).select(MEASURED.names()))
        return found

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
