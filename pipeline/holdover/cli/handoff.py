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
@options.model
@options.sending
def command(target: str | None, last: bool, max_lines: int, redact: bool, send_secrets: bool, **chosen: Any) -> None:
    """Write a Markdown brief for whoever takes over.

    With --command or --endpoint, your model strikes out what a successor need not know.
    """
    from holdover.experiments.shortlist import judge_of
    from holdover.session.framed import with_pending_round
    from holdover.session.handoff import handoff
    from holdover.session.scored import held_in

    model, settings = options.take_model(chosen), Settings(**options.given(chosen))
    found = options.find(target, last, redact=redact)
    judge = judge_of(model, found, redact=redact, send_secrets=send_secrets)
    session = held_in(with_pending_round(found), settings)
    show(handoff_text(handoff(session, redact, judge), max_lines))
