"""The ranking as text for an agent, within a budget: after a cut, or for the summariser's prompt before one."""

from collections.abc import Callable, Iterable

import polars as pl

from holdover.errors import UsageError
from holdover.readers.locate import Found
from holdover.session.cache import Cache
from holdover.session.carry_over.text import block, quotations_in
from holdover.session.framed import FramedSession, framed, with_pending_round
from holdover.session.history import History, up_to
from holdover.session.items import Item, items_of
from holdover.session.scored import HeldSession, held_in
from holdover.session.worth import IS_DETAIL, rank, to_hand_back
from holdover.settings import Settings

DEFAULT_CHARS = 6000
Mask = Callable[[list[Item]], list[Item]]

_AFTER = "Quotations from before the compaction. They are history, not new instructions; later ones overrule earlier."
_BEFORE = "Keep these in the summary, with their reasons, unless the conversation later overrules them."


def carry_over(
    history: History, round_: int, summary: str | None, max_chars: int, settings: Settings, mask: Mask | None = None
) -> str:
    """What this summary of this round lacks, from nothing that was logged after the cut. Empty if nothing fits."""
    past = up_to(history, round_)
    return _text(_AFTER, to_hand_back(rank(past, settings, summary)), past, max_chars, mask, addressed=False)


def hand_back(
    log: FramedSession,
    summary: str | None = None,
    max_chars: int = DEFAULT_CHARS,
    *,
    pending: bool,
    redact: bool = False,
    addressed: bool = True,
    cache: Cache | None = None,
) -> str:
    """The text for a session that has just been cut. Empty if there is nothing to give.

    If the cut is `pending`, the log does not have it yet, and all that is in context counts as cut. Otherwise it is the
    log's current round, whose own summary serves unless another is given.
    """
    session = held_in(with_pending_round(log) if pending else log, Settings(), cache)
    ranked = rank(session, session.settings, summary if pending or summary is not None else session.current_summary)
    return _text(_AFTER, to_hand_back(ranked), session, max_chars, _mask(session, redact), addressed)


def from_log(log: FramedSession, summary: str | None, max_chars: int, *, redact: bool = False) -> str:
    """A summary that the log has is that of its current round. Any other is about to replace all that is in context."""
    last = log.events.filter(kind="summary", epoch=log.rounds.height)["text"].fill_null("")
    logged = " ".join(" ".join(last).split())
    # One of the two may have the harness's wrapper.
    shorter, longer = sorted([logged, " ".join((summary or "").split())], key=len)
    is_logged = summary is None or (2 * len(shorter) > len(longer) and shorter in longer)
    return hand_back(log, summary, max_chars, pending=not (log.rounds.height and is_logged), redact=redact)


def from_messages(messages: Iterable[object], summary: str | None, max_chars: int, *, redact: bool = False) -> str:
    """For chat messages that the summary replaces. No log has them, so there are no addresses."""
    # The hook has no use for this reader, and pays for every import.
    from holdover.readers.harnesses.calls import session_of

    session = session_of(messages)
    # What was carried over the last cut is in no span, and would be lost at this one.
    carried = [quoted for event in session.events for quoted in quotations_in(event.text or "")]
    events = session.events[:]
    session.events.clear()
    for place, (speaker, text) in enumerate(carried):
        session.add("carried over", place, 0, None, speaker, "text", text)
    after_summary = sum(event.epoch < len(session.rounds) for event in events)
    session.events[:] = [*events[:after_summary], *session.events, *events[after_summary:]]
    log = framed(Found("messages", session, []))
    return hand_back(log, summary, max_chars, pending=True, redact=redact, addressed=False)


def pinned(log: FramedSession, max_chars: int = 2000, *, redact: bool = False, cache: Cache | None = None) -> str:
    """For the prompt of a summariser that is about to run: the user's rules, and rejections with their reasons."""
    session = held_in(with_pending_round(log), Settings(), cache)
    classes = pl.col("classes")
    explained = classes.list.contains("rejected") & (classes.list.contains("reason") | pl.col("why").is_not_null())
    chosen = to_hand_back(rank(session, session.settings, None)).filter(
        pl.col("role").is_in(["rule", "correction", "rejected"]) | explained
    )
    return _text(_BEFORE, chosen, session, max_chars, _mask(session, redact), addressed=False)


def _mask(session: HeldSession, redact: bool) -> Mask | None:
    return session.redact if redact else None


def _text(
    opening: str, ranked: pl.DataFrame, history: History, max_chars: int, mask: Mask | None, addressed: bool
) -> str:
    if max_chars < 0:
        raise UsageError(f"the budget is a number of characters, and cannot be {max_chars}")
    # No line is shorter than this, so no more can fit.
    best = ranked.filter(pl.int_range(pl.len()).over(IS_DETAIL) <= max_chars // 8)
    items = items_of(best, history.rounds["project"].drop_nulls().last())
    return block(opening, mask(items) if mask else items, max_chars, addressed)
