"""One session, read straight from its log and put through the same stages as a fleet."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec
import polars as pl

from holdover.memo import Memo
from holdover.memory import give_back
from holdover.score import find_held, memo_of, score
from holdover.session.cache import Cache, MemoryCache
from holdover.session.framed import FramedSession
from holdover.settings import Settings


class Receipt(msgspec.Struct, kw_only=True):
    """Where an answer comes from, and how it was worked out."""

    session_id: str
    store_id: str
    repo: str | None
    adapter: str
    source_path: str
    generated_at: str
    method: str
    # No language model read the log. The extractor and `p_conveyed` are small fitted tables.
    no_model: bool
    survival_threshold: float
    redacted: bool


@dataclass(frozen=True, kw_only=True)
class HeldSession(FramedSession):
    """A session with what its spans held. Nothing has been measured against a summary."""

    settings: Settings
    statements: pl.DataFrame
    details: pl.DataFrame
    cache: Cache | None = None
    # The results of the work that is done `once`. A copy without tool text shares them.
    done: dict[object, Any] = field(default_factory=dict)

    def receipt(self, redacted: bool, *, no_model: bool = True) -> Receipt:
        return Receipt(
            session_id=self.session_id,
            store_id=self.store_id,
            repo=self.project,
            adapter=self.harness,
            source_path=self.path,
            generated_at=datetime.now(UTC).isoformat(timespec="seconds"),
            method=self.settings.extractor,
            no_model=no_model,
            survival_threshold=self.settings.threshold,
            redacted=redacted,
        )


@dataclass(frozen=True, kw_only=True)
class ScoredSession(HeldSession):
    # Only the columns that an answer about one session reads.
    fates: pl.DataFrame


def held_in(session: FramedSession, settings: Settings, cache: Cache | None = None) -> HeldSession:
    """With a `cache`, the statements that were found the last time are not looked for again."""
    give_back(session.events)
    kept = cache.get(session.store_id) if cache else None
    statements, details, memo = find_held(session.events, session.rounds, settings, Memo(*kept) if kept else None)
    if cache and memo:
        cache.put(session.store_id, memo.tables())
    return HeldSession(**vars(session), settings=settings, statements=statements, details=details, cache=cache)


def score_session(session: FramedSession, settings: Settings, cache: MemoryCache | None = None) -> ScoredSession:
    """With a `cache`, the rounds that were scored the last time are not scored again. Its memo has text of the log."""
    give_back(session.events)
    kept = cache.get(name := scores_of(session.store_id)) if cache else None
    scored = score(session.events, session.rounds, settings, Memo(*kept) if kept else None)
    if cache and scored.rounds.height:
        cache.put(name, memo_of(session.events, scored, settings).tables())
    scored = scored._replace(fates=scored.fates.select("item_id", "round_id", "age", "quoted", "p_conveyed", "passage"))
    return ScoredSession(**vars(session) | scored._asdict(), settings=settings, cache=cache)


def scores_of(store_id: str) -> str:
    """What a cache calls the memo of a session's scores."""
    return f"{store_id} scores"


def unknown_reasons(rounds: pl.DataFrame) -> list[str]:
    return rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list()


def iso(time: pl.Expr) -> pl.Expr:
    return time.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
