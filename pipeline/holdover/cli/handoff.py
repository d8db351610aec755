"""`holdover session handoff`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show
from holdover.settings import Settings
from holdover.views.handoff import MIN_LINES, handoff_text


@click.command("handoff")
@options.one_session
@click.option("--max-lines", type=click.IntRange(MIN_LINES), default=60, help="Default: 60.")
@options.method
@options.redact
def command(target: str | None, last: bool, max_lines: int, redact: bool, **chosen: Any) -> None:
    """Write a Markdown brief for whoever takes over."""
    from holdover.session.handoff import handoff

    settings = Settings(**options.given(chosen))
    show(handoff_text(handoff(options.find(target, last, redact=redact), settings, redact), max_lines))
