"""What a new session, or a person, needs to take over. Every item is a quotation with its address."""

from typing import Any

import polars as pl

from holdover import schema
from holdover.readers.locate import Found
from holdover.session.handoff.worth import by_worth, without_shown_whys
from holdover.session.scored import ScoredSession, score_session, with_pending_round
from holdover.settings import Settings

_WRITES = r"(?i)edit|write|patch|replace|create"
_RUNS = r"(?i)bash|shell|exec|command|terminal"


def handoff(found: Found, settings: Settings, redact: bool = False) -> dict[str, Any]:
    """Each section's items, the most useful first. Choosing how many fit is left to whoever prints them."""
    session = score_session(found, settings)
    ranked = by_worth(session)
    choices = without_shown_whys(ranked).filter(
        pl.col("classes").list.set_intersection(["decision", "rejected"]).list.len() > 0
    )
    rules = _rules(session, ranked)
    events = session.events.filter(~pl.col("aside")).with_columns(address=schema.address())
    prompts = events.filter(kind="text", speaker="user").select("text", "address")
    # "hi" and "go on" say nothing of the task.
    telling = prompts.filter(pl.col("text").str.len_chars() >= 20)
    prompts = telling if telling.height else prompts
    calls = events.filter(kind="tool_call").drop_nulls("target").reverse()
    commands, writes = pl.col("tool").str.contains(_RUNS), pl.col("tool").str.contains(_WRITES)
    files = calls.filter(~commands, writes | pl.col("tool").str.contains("(?i)^(read|view)"))
    brief = {
        "receipt": session.receipt(redact) | {"compactions": session.rounds.height},
        "task": pl.concat([prompts.head(1), prompts.slice(1).tail(1)]).to_dicts(),
        "rules": rules.select("text", "address", "sequence").to_dicts(),
        "decisions": choices.join(rules, on="text", how="anti", maintain_order="left")
        .select("text", "address", "sequence", "why", "lost", reason_address="why_address")
        .to_dicts(),
        "files": _distinct(files.sort(~writes, maintain_order=True)),
        "commands": _distinct(calls.filter(commands)),
        "notes": session.rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list(),
    }
    return dict(session.redact(brief)) if redact else brief


def _rules(session: ScoredSession, ranked: pl.DataFrame) -> pl.DataFrame:
    """A rule stands whether or not it has been cut yet. Those that the summary lacks come first."""
    whole = score_session(with_pending_round(session.found), session.settings).statements
    rules = whole.filter(pl.col("classes").list.contains("constraint")).reverse().unique("text", keep="first")
    lost = ranked.select("text", "lost")
    return rules.join(lost, on="text", how="left").sort(
        "lost", "sequence", "position", descending=True, nulls_last=True
    )


def _distinct(calls: pl.DataFrame) -> list[dict[str, Any]]:
    return calls.unique("target", keep="first", maintain_order=True).select("tool", "address", text="target").to_dicts()
