"""`holdover session forgotten`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.settings import CLASSES, DEFAULT_LIMIT, MAX_LIMIT, ORDERS, SURVIVAL_RULES, Settings
from holdover.views import text
from holdover.views.forgotten import forgotten_text


@click.command("forgotten")
@options.one_session
@click.option("--class", "classes", type=click.Choice(CLASSES), multiple=True, help="Repeatable. Default: every class.")
@click.option("--round", "round_", type=click.IntRange(1), help="Only this round, counted from 1.")
@click.option(
    "--limit", type=click.IntRange(1), default=DEFAULT_LIMIT, help=f"Default {DEFAULT_LIMIT}, at most {MAX_LIMIT}."
)
@click.option(
    "--survival", type=click.Choice(SURVIVAL_RULES), default="quoted", help="conveyed drops likely paraphrases."
)
@click.option("--order", type=click.Choice(ORDERS), default="lost", help="Most surely lost first (default), or newest.")
@options.method
@options.redact
@options.as_json
def command(
    target: str | None,
    last: bool,
    classes: tuple[str, ...],
    round_: int | None,
    limit: int,
    survival: str,
    order: str,
    redact: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """List what compaction dropped and the summary did not keep."""
    from holdover.session.forgotten import Question, forgotten
    from holdover.session.scored import score_session

    settings = Settings(**options.given(chosen))
    if limit > MAX_LIMIT:
        warn(f"--limit is at most {MAX_LIMIT}; the totals still describe the whole session")
    session = score_session(options.find(target, last, redact=redact), settings)
    answer = forgotten(session, Question(classes, round_, limit, survival, order, redact))
    show(text.as_json(answer) if as_json else forgotten_text(answer))
