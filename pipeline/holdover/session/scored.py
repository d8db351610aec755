"""One session, read straight from its log and put through the same stages as a fleet."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, TypeVar

import msgspec
import polars as pl
from msgspec.structs import replace

from holdover.memo import Memo
from holdover.privacy.known import SAID, KnownSecrets, Scanner, messages
from holdover.privacy.masking import redact_document, repository_names
from holdover.readers.frames import Frames, to_frames
from holdover.readers.locate import Found
from holdover.readers.model import Event, Session
from holdover.schema.details import TARGET_CHARS
from holdover.score import find_held, memo_of, score
from holdover.session.cache import Cache, MemoryCache
from holdover.session.history import current_round, current_summary
from holdover.settings import Settings

T = TypeVar("T")
TOOL_KINDS = ("tool_call", "tool_result")
# Masking copies its texts several times, so it is not given a whole log.
_EVENTS_AT_ONCE = 5000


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
class HeldSession:
    """A session with what its spans held. Nothing has been measured against a summary."""

    found: Found
    settings: Settings
    events: pl.DataFrame
    rounds: pl.DataFrame
    statements: pl.DataFrame
    details: pl.DataFrame
    cache: Cache | None = None
    # Gives the `secrets`, where another scoring of the same events may have found them.
    shared_secrets: Callable[[], KnownSecrets] | None = None
    # The results of the work that is done `once`. A copy that differs only in having tool text shares them.
    done: dict[object, Any] = field(default_factory=dict)

    @property
    def current_round(self) -> int:
        return current_round(self.rounds, self.events)

    @property
    def current_summary(self) -> str | None:
        return current_summary(self.rounds, self.events)

    def receipt(self, redacted: bool, *, no_model: bool = True) -> Receipt:
        session = self.found.session
        return Receipt(
            session_id=session.session_id,
            store_id=session.store_id,
            repo=session.project,
            adapter=session.harness,
            source_path=self.found.path,
            generated_at=datetime.now(UTC).isoformat(timespec="seconds"),
            method=self.settings.extractor,
            no_model=no_model,
            survival_threshold=self.settings.threshold,
            redacted=redacted,
        )

    def redact(self, document: T) -> T:
        """The document with secrets and this session's repository masked."""
        return redact_document(document, _names(self.found.session), whole=self.secrets)

    @cached_property
    def secrets(self) -> KnownSecrets:
        """Found once, as a server masks many answers about one session."""
        return self.shared_secrets() if self.shared_secrets else secrets_of(self.found.session)


@dataclass(frozen=True, kw_only=True)
class ScoredSession(HeldSession):
    fates: pl.DataFrame


def redact_for_session(session: Session, document: T) -> T:
    """A sentence may hold a secret that only the rest of its message gives away."""
    return redact_document(document, _names(session), whole=secrets_of(session))


def _names(session: Session) -> list[str]:
    return repository_names([session.project, *(round_.project for round_ in session.rounds)])


def secrets_of(session: Session, scanner: Scanner | None = None) -> KnownSecrets:
    """Those of all that an answer may quote: tool output if it was read, and commands' starts."""
    scanner = scanner or Scanner()
    telling: list[str] = []
    # A reply is read with the message before it.
    before: list[Event] = []
    for start in range(0, len(session.events), _EVENTS_AT_ONCE):
        some = before + session.events[start : start + _EVENTS_AT_ONCE]
        columns = {name: [getattr(event, name) for event in some] for name in (*SAID, "target")}
        events = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
        said = pl.concat([messages(events)[len(before) :], events["target"].str.head(2 * TARGET_CHARS)])
        telling += scanner.with_secrets(said).to_list()
        before = [event for event in some if event.kind == "text"][-1:]
    return KnownSecrets(telling, scanner.mask)


def frames_of(found: Found) -> Frames:
    """Without tool text. That is most of a log, so it stays in the session until `with_tool_text` fetches some."""
    return to_frames([(found.path, without_tool_text(found).session)])


def without_tool_text(found: Found) -> Found:
    if not (session := found.session).keep_tool_text:
        return found
    bare = [replace(event, text=None if event.kind in TOOL_KINDS else event.text) for event in session.events]
    return found._replace(session=replace(session, events=bare, keep_tool_text=False))


def with_tool_text(events: pl.DataFrame, session: Session) -> pl.DataFrame:
    """Some of a session's events, with all the text that its reader kept."""
    texts = [session.events[sequence - 1].text for sequence in events["sequence"]]
    return events.with_columns(text=pl.Series(texts, dtype=pl.String))


def score_session(
    found: Found, settings: Settings, cache: MemoryCache | None = None, frames: Frames | None = None
) -> ScoredSession:
    """With a `cache`, the rounds that were scored the last time are not scored again. Its memo has text of the log."""
    _, events, rounds = frames or frames_of(found)
    kept = cache.get(name := f"{found.session.store_id} scores") if cache else None
    scored = score(events, rounds, settings, Memo(*kept) if kept else None)
    if cache and rounds.height:
        cache.put(name, memo_of(events, scored, settings).tables())
    return ScoredSession(found=found, settings=settings, events=events, cache=cache, **scored._asdict())


def held_in(found: Found, settings: Settings, cache: Cache | None = None, frames: Frames | None = None) -> HeldSession:
    """With a `cache`, the statements that were found the last time are not looked for again."""
    _, events, rounds = frames or frames_of(found)
    kept = cache.get(found.session.store_id) if cache else None
    statements, details, memo = find_held(events, rounds, settings, Memo(*kept) if kept else None)
    if cache and memo:
        cache.put(found.session.store_id, memo.tables())
    return HeldSession(
        found=found,
        settings=settings,
        events=events,
        rounds=rounds,
        statements=statements,
        details=details,
        cache=cache,
    )


def unknown_reasons(rounds: pl.DataFrame) -> list[str]:
    return rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list()


def iso(time: pl.Expr) -> pl.Expr:
    return time.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
