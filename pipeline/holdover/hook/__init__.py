"""Claude Code's hook. Most events need nothing, so this module imports nothing heavy until one does.

PreCompact and SessionStart both run before the boundary is on disk, and no hook is told the kept tail. So the manifest
that they record is provisional, and the first later event that finds the boundary in the log replaces it.
"""

import json
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from holdover import files

if TYPE_CHECKING:
    from holdover.readers.locate import Found

_PROVISIONAL = "provisional.json"
# How long the log was at the cut, so that looking for the boundary reads only what came after.
_WAITING = "waiting"
_COMPACTION = re.compile(rb'"subtype":\s*"compact_boundary"|"isCompactSummary":\s*true')


def state_folder(chosen: str | None) -> Path:
    usual = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "holdover"
    return Path(chosen or os.environ.get("HOLDOVER_STATE") or usual).expanduser()


def handle(event: dict[str, Any], state: Path, max_chars: int, redact: bool) -> dict[str, Any] | None:
    """What to print for this event, if anything."""
    name, log = event.get("hook_event_name"), event.get("transcript_path")
    # A subagent's compaction must not be handed its parent's history.
    if event.get("agent_id") or not isinstance(log, str) or not os.path.isfile(log := os.path.expanduser(log)):
        return None
    folder = state / "manifests" / re.sub(r"[^\w-]", "_", str(event.get("session_id") or Path(log).stem))[:100]
    injects = name == "SessionStart" and event.get("source") == "compact"
    at_the_cut = name == "PreCompact" or injects
    settles = _boundary_arrived(log, folder)
    if not (at_the_cut or settles):
        return None

    from holdover.readers.locate import find_session

    size, found = os.path.getsize(log), find_session(log)
    try:
        _record(found, folder, size if at_the_cut and not (injects and settles) else None)
    except OSError:
        # Handing back matters more than the record.
        if not injects:
            raise
    if not injects:
        return None
    from holdover.session.handoff.injection import injection

    text = injection(found, max_chars, redact)
    return {"hookSpecificOutput": {"hookEventName": name, "additionalContext": text}} if text else None


def _boundary_arrived(log: str, folder: Path) -> bool:
    try:
        size = int((folder / _WAITING).read_text())
    except (OSError, ValueError):
        return False
    with open(log, "rb") as stream:
        stream.seek(size)
        return any(map(_COMPACTION.search, stream))


def _record(found: "Found", folder: Path, size_at_cut: int | None) -> None:
    """Write each logged round's manifest, and at a cut the provisional one of all that is in context."""
    from holdover.session.manifest import manifest
    from holdover.session.scored import with_pending_round

    files.make_private_folder(str(folder))
    rounds = len(found.session.rounds)
    for number in range(1, rounds + 1):
        if number == rounds or not (folder / f"round-{number}.json").exists():
            files.write(str(folder / f"round-{number}.json"), json.dumps(manifest(found, number)).encode())
    if size_at_cut is None:
        for name in (_WAITING, _PROVISIONAL):
            files.remove(str(folder / name))
        return
    pending = manifest(with_pending_round(found), rounds + 1) | {"provisional": True}
    files.write(str(folder / _PROVISIONAL), json.dumps(pending).encode())
    files.write(str(folder / _WAITING), str(size_at_cut).encode())
