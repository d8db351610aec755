"""What a new session, or a person, needs to take over. Every item is a quotation."""

import msgspec
import polars as pl

from holdover import schema
from holdover.session.addresses import short
from holdover.session.history import current_summary
from holdover.session.items import Item, items_of
from holdover.session.judged import Judge, checked
from holdover.session.scored import HeldSession, Receipt, unknown_reasons
from holdover.session.worth import UNSETTLED, rank

# The roles that each section holds.
SECTIONS = {
    "rules": ["rule"],
    "answers": ["correction", "answer", "request"],
    "plan": ["plan"],
    "tasks": ["task"],
    "rejections": ["rejected"],
    "decisions": ["decision"],
    "fixes": ["fix"],
    "files": ["file_edited", "file_read"],
    "commands": ["command"],
}
_JUDGED = 60
# "hi" and "go on" say nothing of the task.
_TELLING_CHARS = 20


class Handoff(msgspec.Struct):
    receipt: Receipt
    compactions: int
    # `task`, and the SECTIONS. Each has its best first: how many fit is left to whoever prints them.
    sections: dict[str, list[Item]]
    notes: list[str]


def handoff(session: HeldSession, redact: bool = False, judge: Judge | None = None) -> Handoff:
    """Of a session `with_pending_round`, as whoever takes over has none of its context."""
    logged = session.rounds.head(-1)
    summary = current_summary(logged, session.events)
    ranked = rank(session, session.settings, summary).filter(~pl.col("folded"))
    ranked = ranked.filter(pl.col("role").is_in([role for roles in SECTIONS.values() for role in roles]))
    if judge:
        ranked = checked(ranked, lambda round_: summary or "", judge, _JUDGED)
    ranked = ranked.filter(~UNSETTLED).sort(pl.col("role") == "file_read", maintain_order=True)
    sections = {
        key: items_of(ranked.filter(pl.col("role").is_in(roles)), session.project) for key, roles in SECTIONS.items()
    }
    brief = Handoff(
        session.receipt(redact, no_model=judge is None),
        logged.height,
        {"task": _task(session.events), **sections},
        unknown_reasons(logged),
    )
    return session.redact(brief) if redact else brief


def _task(events: pl.DataFrame) -> list[Item]:
    """The first and the latest request."""
    prompts = events.filter(~pl.col("aside"), pl.col("question").is_null(), kind="text", speaker="user")
    telling = prompts.filter(pl.col("text").str.len_chars() >= _TELLING_CHARS)
    prompts = telling if telling.height else prompts
    ends = pl.concat([prompts.head(1), prompts.slice(1).tail(1)])
    return items_of(
        ends.select("text", "speaker", "line", "sequence", address=schema.address()).with_columns(
            role=pl.lit("request"), short_address=short(pl.col("address"))
        )
    )
