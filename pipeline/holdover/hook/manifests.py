"""Records what each of Claude Code's rounds cut.

Its hooks run before the boundary is on disk, and none is told the kept tail. So the manifest that they record is
provisional, and the first later event that finds the boundary in the log replaces it.
"""

import os
import sys

import msgspec

from holdover import files
from holdover.hook.notes import WAITING, Notes
from holdover.session.framed import FramedSession, with_pending_round
from holdover.session.manifest import Manifest, manifest

_PROVISIONAL = "provisional.json"


def record(log: FramedSession, notes: Notes, size_at_cut: int | None = None) -> None:
    """Write each logged round's manifest, and at a cut the provisional one of all that is in context."""

    def write(name: str, document: Manifest) -> None:
        files.write(os.path.join(notes.folder, name), msgspec.json.encode(document))

    rounds = log.rounds.height
    try:
        files.make_private_folder(notes.folder)
        there = files.list_names(notes.folder)
        due = [number for number in range(1, rounds + 1) if number == rounds or f"round-{number}.json" not in there]
        for number in due:
            write(f"round-{number}.json", manifest(log, number))
        if size_at_cut is None:
            notes.take(WAITING)
            files.remove(os.path.join(notes.folder, _PROVISIONAL))
        else:
            write(_PROVISIONAL, manifest(with_pending_round(log), rounds + 1, provisional=True))
            notes.write(WAITING, size_at_cut)
    except OSError as error:
        # Pinning and handing back matter more than the record.
        print(f"holdover: no manifest was recorded: {error}", file=sys.stderr)
