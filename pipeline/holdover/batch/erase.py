"""Erases a session from a store."""

import os
from collections.abc import Callable

from holdover.readers.locate import choose_id
from holdover.store import commits, manifest
from holdover.store.draft import open_draft


def erase_session(
    wanted: str, store: str | os.PathLike[str] | None, warn: Callable[[str], None]
) -> tuple[list[str], list[str]]:
    """Gives the store_ids that are now gone, and those of the forks that share their words."""
    with open_draft(manifest.locate(store), warn) as draft:
        known = {*draft.read("sessions")["store_id"], *draft.state.erased}
        for table in draft.single_tables():
            known.update(draft.read(table).get_column("store_id", default=[]))
        store_id = choose_id(known - {None}, wanted, draft.root)
        erased, forks = commits.erase(draft, store_id)
        return erased or [store_id], forks
