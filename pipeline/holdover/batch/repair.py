"""Brings a store back to its newest whole state."""

import os
from collections.abc import Callable

import msgspec

from holdover import files
from holdover.batch import engines
from holdover.batch.method import rescore_store
from holdover.errors import UsageError
from holdover.store import erasure
from holdover.store.draft import resume
from holdover.store.lock import hold_lock
from holdover.store.recovery import SET_ASIDE, recover
from holdover.store.state import FILES, NAME, locate


class Repair(msgspec.Struct):
    sessions: int
    rounds: int
    repaired: bool = False
    # The newest commit that was whole, if any was.
    commit: int | None = None
    # What was saved from files that this commit does not name.
    saved_sessions: int = 0
    saved_paid_rows: int = 0
    # Those files are kept in this folder.
    set_aside: str | None = None


def repair_store(store: str | os.PathLike[str] | None, warn: Callable[[str], None]) -> Repair:
    root = locate(store)
    if not any(files.exists(f"{root}/{name}") for name in (NAME, FILES, "events")):
        raise UsageError(f"{root} is not a holdover store; name one with --store")
    with hold_lock(root, warn) as check_lock:
        if found := recover(root, check_lock):
            draft = found.draft
            if found.commit is None or found.sessions or found.paid_rows:
                draft.add_to_index(list(draft.state.parts))
                erasure.erase(draft, [])
                rescore_store(draft, draft.settings, "local", engines.cores("local"), mask=draft.settings.redact)
            else:
                erasure.erase(draft, [])
            # Replaced files may hold what a later commit had erased.
            draft.commit(forget=True)
        draft = resume(root, check_lock)
        sessions = draft.scan("sessions").select("store_id").unique().collect().height
        if not found:
            return Repair(sessions, draft.scan("rounds").select("round_id").collect().height)
        aside = f"{root}/{SET_ASIDE}" if found.set_aside else None
        return Repair(sessions, draft.count("rounds"), True, found.commit, found.sessions, found.paid_rows, aside)
