"""One session, read straight from its log and put through the same stages as a fleet."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import polars as pl

from holdover.readers.frames import to_frames
from holdover.readers.locate import Found
from holdover.settings import Settings
from holdover.stages.score import score
from holdover.text.redaction import redact_document, repository_names


@dataclass(frozen=True)
class ScoredSession:
    found: Found
    settings: Settings
    events: pl.DataFrame
    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame

    def receipt(self, redacted: bool) -> dict[str, Any]:
        """Where an answer comes from, and how it was worked out."""
        session = self.found.session
        return {
            "session_id": session.session_id,
            "store_id": session.store_id,
            "repo": session.project,
            "adapter": session.harness,
            "source_path": self.found.path,
            "generated_at": datetime.now(UTC).isoformat(timespec="seconds"),
            "method": self.settings.extractor,
            # No language model reads the log. The extractor and `p_conveyed` are small fitted tables.
            "no_model": True,
            "survival_threshold": self.settings.threshold,
            "redacted": redacted,
        }

    def redact(self, document: Any) -> Any:
        """The document with secrets and this session's repository masked."""
        session = self.found.session
        return redact_document(document, repository_names([session.project, *(r.project for r in session.rounds)]))


def score_session(found: Found, settings: Settings) -> ScoredSession:
    read = to_frames([(found.path, found.session)])
    return ScoredSession(found, settings, read.events, *score(read.events, read.rounds, settings))


def iso(time: pl.Expr) -> pl.Expr:
    return time.dt.to_string("%Y-%m-%dT%H:%M:%S%.3fZ")
