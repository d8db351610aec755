"""One session as frames. Its reader's objects take twice the memory, so nothing here holds on to them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypeVar

import polars as pl

from holdover.privacy.known import SAID, KnownSecrets, Scanner, messages
from holdover.privacy.masking import redact_document, repository_names
from holdover.readers.frames import round_id, to_frames
from holdover.readers.locate import Found
from holdover.readers.model import SPAN_KINDS, TOOL_KINDS
from holdover.schema.details import TARGET_CHARS
from holdover.session.history import current_round, current_summary, last_unclear_round

T = TypeVar("T")
_NO_TOOL_TEXT = pl.when(~pl.col("kind").is_in(TOOL_KINDS)).then("text")
# Masking copies its texts several times, so it is not given a whole log.
_EVENTS_AT_ONCE = 5000


@dataclass(frozen=True)
class Quotable:
    """All that an answer may quote of each event: its words, its command's start, and tool text if that was read."""

    said: pl.DataFrame
    scanner: Scanner = field(default_factory=Scanner)

    @cached_property
    def secrets(self) -> KnownSecrets:
        texts = (pl.concat([messages(some)[len(some) - len(own) :], own["target"]]) for some, own in self._slices())
        telling = [text for some in texts for text in self.scanner.with_secrets(some)]
        return KnownSecrets(telling, self.scanner.mask)

    @cached_property
    def without_tool_text(self) -> Self:
        return replace(self, said=self.said.with_columns(_NO_TOOL_TEXT))

    def _slices(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        """A reply is read with the message before it."""
        before = self.said.clear()
        for own in self.said.iter_slices(_EVENTS_AT_ONCE):
            yield (some := pl.concat([before, own])), own
            before = some.filter(kind="text").tail(1)


@dataclass(frozen=True, kw_only=True)
class FramedSession:
    path: str
    # Its row of `sessions`.
    row: pl.DataFrame
    # Without tool text, which `with_tool_text` fetches.
    events: pl.DataFrame
    rounds: pl.DataFrame
    quotable: Quotable

    @property
    def store_id(self) -> str:
        return str(self.row["store_id"].item())

    @property
    def session_id(self) -> str:
        return str(self.row["session_id"].item())

    @property
    def harness(self) -> str:
        return str(self.row["harness"].item())

    @property
    def project(self) -> str | None:
        project: str | None = self.row["project"].item()
        return project

    @property
    def current_round(self) -> int:
        return current_round(self.rounds, self.events)

    @property
    def current_summary(self) -> str | None:
        return current_summary(self.rounds, self.events)

    @property
    def secrets(self) -> KnownSecrets:
        return self.quotable.secrets

    @property
    def names(self) -> list[str]:
        """Its repository's, to be masked."""
        return repository_names([self.project, *self.rounds["project"]])

    def redact(self, document: T) -> T:
        """With secrets and this session's repository masked. Only the rest of its message may give a secret away."""
        return redact_document(document, self.names, whole=self.secrets)

    def with_tool_text(self, events: pl.DataFrame) -> pl.DataFrame:
        """Some of its events, with all the text that its reader kept."""
        return events.with_columns(self.quotable.said["text"].gather(events["sequence"] - 1))

    def without_tool_text(self) -> Self:
        """As if that had not been read."""
        return replace(self, quotable=self.quotable.without_tool_text)


def framed(found: Found, scanner: Scanner | None = None) -> FramedSession:
    row, events, rounds = to_frames([(found.path, found.session)])
    # The frame's targets are masked already.
    targets = pl.Series([event.target for event in found.session.events], dtype=pl.String).str.head(2 * TARGET_CHARS)
    quotable = Quotable(events.select(*SAID, target=targets), scanner or Scanner())
    return FramedSession(
        path=found.path, row=row, events=events.with_columns(_NO_TOOL_TEXT), rounds=rounds, quotable=quotable
    )


def with_pending_round(session: FramedSession) -> FramedSession:
    """As if all that is still in context were cut now, by a round whose summary is not known."""
    rounds, number = session.rounds, session.rounds.height + 1
    is_cut = pl.col("kind").is_in(SPAN_KINDS) & ~pl.col("aside") & (pl.col("epoch") >= last_unclear_round(rounds))
    events = session.events.with_columns(
        pl.col("cut_round").fill_null(pl.when(is_cut).then(number)), pl.when(~is_cut).then("context")
    )
    pending = session.row.select(name for name in rounds.columns if name in session.row.columns).with_columns(
        round=number,
        round_id=pl.lit(round_id(f"{session.store_id}|pending")),
        boundary_line=0,
        status=pl.lit("unknown"),
        unknown_reason=pl.lit("summary_missing"),
    )
    return replace(session, events=events, rounds=pl.concat([rounds, pending], how="diagonal_relaxed"))
