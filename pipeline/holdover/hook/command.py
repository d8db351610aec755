"""`holdover hook`"""

import sys

import click

from holdover.hook import handle, say
from holdover.hook.events import Event, read_event
from holdover.hook.notes import state_folder

# Claude Code swaps anything from 10,000 characters up for a file's path and a preview.
MAX_CHARS = 9500


@click.command("hook")
@click.option("--max-chars", type=click.IntRange(0, MAX_CHARS, clamp=True), default=6000, help="Default: 6000.")
@click.option(
    "--state", metavar="DIR", help="Where manifests go. Default: $HOLDOVER_STATE, else ~/.local/state/holdover."
)
@click.option("--redact", is_flag=True, help="Mask secrets in what is pinned and handed back.")
@click.pass_obj
def command(event: Event | None, max_chars: int, state: str | None, redact: bool) -> None:
    """A client's hook: pin rules before a compaction, and hand back what it drops.

    It reads the event on stdin and always exits 0. `holdover setup` installs it.
    """
    say(handle(event or read_event(sys.stdin.buffer.read()), state_folder(state), max_chars, redact))
