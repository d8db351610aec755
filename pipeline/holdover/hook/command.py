"""`holdover hook`"""

import json
import sys

import click

# Claude Code swaps anything from 10,000 characters up for a file's path and a preview.
MAX_CHARS = 9500


@click.command("hook")
@click.option("--max-chars", type=click.IntRange(0, MAX_CHARS, clamp=True), default=6000, help="Default: 6000.")
@click.option(
    "--state", metavar="DIR", help="Where manifests go. Default: $HOLDOVER_STATE, else ~/.local/state/holdover."
)
@click.option("--redact", is_flag=True, help="Mask secrets in what is handed back.")
def command(max_chars: int, state: str | None, redact: bool) -> None:
    """Claude Code's hook: hand back what a compaction drops.

    It reads the event on stdin, records a manifest at each cut, and always exits 0. docs/agents.md has the settings.
    """
    from holdover.hook import handle, state_folder

    event = json.loads(sys.stdin.buffer.read())
    if output := handle(event, state_folder(state), max_chars, redact):
        sys.stdout.buffer.write(json.dumps(output, ensure_ascii=False).encode() + b"\n")
