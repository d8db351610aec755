"""What one event of a session leaves for a later one: small files in the session's own folder."""

import contextlib
import os
import re

# How long the log was at the cut, so that looking for the boundary reads only what came after.
WAITING = "waiting"
# How many rounds the log had before the cut.
ROUNDS = "rounds"
# The coming summary was written with pinned text.
PINNED = "pinned"
# Claude Code's mod will tell the summary. Empty until SessionStart has left its answer to the mod.
HELD = "held"
# How many of the latest rounds had help that the log does not show yet.
UNMARKED = "unmarked"


def state_folder(chosen: str | None) -> str:
    usual = os.path.join(os.environ.get("XDG_STATE_HOME") or os.path.join("~", ".local", "state"), "holdover")
    return os.path.abspath(os.path.expanduser(chosen or os.environ.get("HOLDOVER_STATE") or usual))


class Notes:
    """A note that cannot be kept is done without: handing back matters more."""

    def __init__(self, state: str, session_id: str, agent_id: str | None) -> None:
        name = re.sub(r"[^\w-]", "_", f"{session_id}-agent-{agent_id}" if agent_id else session_id)
        self.state = state
        self.folder = os.path.join(state, "manifests", name[:100])

    def read(self, name: str) -> str | None:
        try:
            with open(os.path.join(self.folder, name), encoding="utf-8", errors="replace") as stream:
                return stream.read()
        except OSError:
            return None

    def number(self, name: str) -> int | None:
        return int(text) if (text := self.read(name)) and text.isdecimal() else None

    def write(self, name: str, text: object = "") -> bool:
        try:
            os.makedirs(self.folder, mode=0o700, exist_ok=True)
            with open(os.path.join(self.folder, name), "w", encoding="utf-8") as stream:
                stream.write(str(text))
        except OSError:
            return False
        return True

    def take(self, name: str) -> str | None:
        text = self.read(name)
        with contextlib.suppress(OSError):
            os.remove(os.path.join(self.folder, name))
        return text
