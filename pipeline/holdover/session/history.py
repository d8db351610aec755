"""One session's rows, from a log or a store, and those of them that had been logged at a cut."""

from typing import NamedTuple, Protocol

import polars as pl

from holdover.schema import with_summaries


class History(Protocol):
    """A `ScoredSession` is one, and so is anything else that has one session's rows of these tables."""

    @property
    def events(self) -> pl.DataFrame: ...
    @property
    def rounds(self) -> pl.DataFrame: ...
    @property
    def statements(self) -> pl.DataFrame: ...
    @property
    def details(self) -> pl.DataFrame: ...


class Past(NamedTuple):
    events: pl.DataFrame
    rounds: pl.DataFrame
    statements: pl.DataFrame
    details: pl.DataFrame


def up_to(history: History, round_: int) -> Past:
    """The session as it stood when this round had just cut it. Nothing that happened later is left in it."""
    rounds = history.rounds.filter(pl.col("round") <= round_)
    theirs = pl.col("round_id").is_in(rounds["round_id"].implode())
    events = history.events.filter(pl.col("epoch") < round_).with_columns(
        pl.when(pl.col("cut_round") <= round_).then("cut_round"), context=pl.lit(None, pl.String)
    )
    return Past(events, rounds, history.statements.filter(theirs), history.details.filter(theirs).drop("needed"))


def current_round(rounds: pl.DataFrame, events: pl.DataFrame) -> int:
    """The round whose summary is in context where the log ends, or 0. A rewind can undo the newest ones."""
    undone = set(events.filter(kind="summary", context="cleared")["epoch"])
    return max(set(range(rounds.height + 1)) - undone, default=0)


def current_summary(rounds: pl.DataFrame, events: pl.DataFrame) -> str | None:
    """That round's summary. None if there is no such round, or it is unknown."""
    return next(iter(with_summaries(rounds.filter(round=current_round(rounds, events)), events)["summary"]), None)


def last_unclear_round(rounds: pl.DataFrame) -> int:
    """Whether an uncut event from before this round is still in context is not known. 0 if there is no such round."""
    return max(rounds.filter(unknown_reason="span_unclear")["round"], default=0)
