"""What the hook does before and after a cut, by what each client lets it see and say."""

import json
import os
import time
from typing import NamedTuple

from holdover.hook import marks
from holdover.hook.events import AFTER_CUT, BEFORE_CUT, MOD_AFTER, Event, Output, as_context, boundary_arrived
from holdover.hook.manifests import record
from holdover.hook.notes import HELD, PINNED, ROUNDS, UNMARKED, WAITING, Notes
from holdover.readers.locate import find_session
from holdover.session.cache import FolderCache
from holdover.session.carry_over import hand_back, pinned
from holdover.session.framed import FramedSession, framed

# Pinned text takes from a summary's own room.
_MOST_PINNED = 2000
_LOOKS, _PAUSE_SECONDS = 40, 0.05


class Options(NamedTuple):
    max_chars: int
    redact: bool


def answer(event: Event, state: str, options: Options) -> Output:
    notes = event.notes(state)
    if event.name == MOD_AFTER:
        log, *given = json.loads(notes.take(HELD) or "")
        return _after_claude_codes_cut(framed(find_session(log)), notes, Options(*given), event.summary)
    size = os.path.getsize(event.log) if event.log else 0
    found = framed(find_session(event.log or event.store_id))
    if event.name == BEFORE_CUT:
        return _before(found, size, notes, options)
    if event.name == AFTER_CUT:
        return as_context(AFTER_CUT, _after(found, size, notes, options))
    record(found, notes)
    return None


def _before(found: FramedSession, size: int, notes: Notes, options: Options) -> Output:
    harness = found.harness
    if harness == "codex":
        # Nothing reaches its summariser.
        return None
    if harness == "claude-code":
        record(found, notes, size_at_cut=size)
    elif harness == "qwen-code":
        notes.write(ROUNDS, found.rounds.height)
    most, cache = min(options.max_chars, _MOST_PINNED), FolderCache(notes.state)
    text = pinned(found, most, redact=options.redact, cache=cache)
    if not text:
        notes.take(PINNED)
        return None
    if harness == "opencode":
        return as_context(BEFORE_CUT, marks.for_the_coming_round(text))
    notes.write(PINNED)
    return as_context(BEFORE_CUT, marks.asking_for_a_mark(text)) if harness == "qwen-code" else text


def _after(found: FramedSession, size: int, notes: Notes, options: Options) -> str:
    harness = found.harness
    if harness == "claude-code":
        return _after_claude_codes_cut(found, notes, options, None)
    before = notes.number(ROUNDS) or 0
    notes.take(ROUNDS)
    # Qwen Code writes its log in the background, and can tell of a cut a moment before it is there.
    for _ in range(_LOOKS if harness == "qwen-code" else 0):
        if found.rounds.height > before:
            break
        time.sleep(_PAUSE_SECONDS)
        if size != (size := os.path.getsize(found.path)):
            found = framed(find_session(found.path))
    if found.rounds.height <= before:
        # The cut is not this log's, so it was a subagent's that did not say so.
        return ""
    text = _hand_back(found, notes, options, None, pending=False)
    if text and harness == "qwen-code":
        # It logs nothing that a hook says but what goes with a prompt.
        notes.write(UNMARKED, (notes.number(UNMARKED) or 0) + 1)
    return text


def _after_claude_codes_cut(found: FramedSession, notes: Notes, options: Options, summary: str | None) -> str:
    """It tells of a cut before it logs it, though some versions are quicker."""
    arrived = boundary_arrived(found.path, notes)
    if logged := arrived and _ends_at_a_cut(found):
        record(found, notes)
    elif arrived or notes.number(WAITING) is None:
        record(found, notes, size_at_cut=os.path.getsize(found.path))
    return _hand_back(found, notes, options, summary, pending=not logged)


def _ends_at_a_cut(found: FramedSession) -> bool:
    """Whether the agent has not spoken since the log's last round."""
    last = found.rounds.height
    return last > 0 and found.events.filter(epoch=last, speaker="assistant", aside=False).is_empty()


def _hand_back(found: FramedSession, notes: Notes, options: Options, summary: str | None, *, pending: bool) -> str:
    """Pinned text is seldom logged, so where there is nothing to hand back a mark stands for it."""
    was_pinned, cache = notes.take(PINNED) is not None, FolderCache(notes.state)
    text = hand_back(found, summary, options.max_chars, pending=pending, redact=options.redact, cache=cache)
    return text or marks.mark() * was_pinned
