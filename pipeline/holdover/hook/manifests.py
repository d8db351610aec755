"""Records what each of Claude Code's rounds cut.

Its hooks run before the boundary is on disk, and none is told the kept tail. So the manifest that they record is
provisional, and the first later event that finds the boundary in the log replaces it.
"""

import os
import sys

import msgspec

from holdover import files
from holdover.hook.notes import WAITING, Notes
from holdover.readers.locate import Found

_PROVISIONAL = "provisional.json"


def record(found: Found, notes: Notes, size_at_cut: int | None = None) -> None:
    """Write each logged round's manifest, and at a cut the provisional one of all that is in context."""
    from holdover.session.manifest import manifest
    from holdover.session.scored import with_pending_round

    def write(name: str, of: Found, number: int) -> None:
        document = manifest(of, number, provisional=name == _PROVISIONAL)
        files.write(os.path.join(notes.folder, name), msgspec.json.encode(document))

    rounds = len(found.session.rounds)
    try:
        files.make_private_folder(notes.folder)
        for number in range(1, rounds + 1):
            if number == rounds or not files.exists(os.path.join(notes.folder, f"round-{number}.json")):
                write(f"round-{number}.json", found, number)
        if size_at_cut is None:
            notes.take(WAITING)
            files.remove(os.path.join(notes.folder, _PROVISIONAL))
        else:
            write(_PROVISIONAL, with_pending_round(found), rounds + 1)
            notes.write(WAITING, size_at_cut)
    except OSError as error:
        # Pinning and handing back matter more than the record.
        print(f"holdover: no manifest was recorded: {error}", file=sys.stderr)
