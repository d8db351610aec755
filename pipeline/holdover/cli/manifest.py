"""`holdover session manifest`"""

import click

from holdover.cli import options
from holdover.cli.output import show
from holdover.views import text


@click.command("manifest")
@options.one_session
@click.option("--round", "round_", type=click.IntRange(1), help="Only this round, counted from 1.")
@options.redact
@options.as_json
def command(target: str | None, last: bool, round_: int | None, redact: bool, as_json: bool) -> None:
    """List everything that each round cut, by address."""
    from holdover.session.manifest import manifest
    from holdover.views.session import manifest_text

    found = options.find(target, last, redact=redact)
    answer = manifest(found, round_)
    answer = found.redact(answer) if redact else answer
    show(text.as_json(answer) if as_json else manifest_text(answer))
