"""`holdover session forgotten`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.settings import CLASSES, DEFAULT_LIMIT, MAX_LIMIT, ORDERS, SURVIVAL_RULES, Settings
from holdover.views import text


@click.command("forgotten")
@options.one_session
@click.option(
    "--class",
    "classes",
    type=click.Choice(CLASSES, case_sensitive=False),
    multiple=True,
    help="Only statements of this class. Repeatable.",
)
@click.option(
    "--kind",
    "kinds",
    metavar="KIND",
    multiple=True,
    help="Only such details: file_edited, file_read, command, error, value or task. Repeatable.",
)
@click.option("--round", "round_", type=click.IntRange(1), help="Only this round, counted from 1.")
@click.option(
    "--limit", type=click.IntRange(1), default=DEFAULT_LIMIT, help=f"Default {DEFAULT_LIMIT}, at most {MAX_LIMIT}."
)
@click.option(
    "--survival",
    type=click.Choice(SURVIVAL_RULES),
    default="quoted",
    help="The rule of the totals and the JSON's `forgotten`. conveyed drops likely paraphrases.",
)
@click.option(
    "--order",
    type=click.Choice(ORDERS),
    default="worth",
    help="Most worth having (default), most surely lost, or newest.",
)
@options.method
@options.model
@options.sending
@options.as_json
def command(
    target: str | None,
    last: bool,
    classes: tuple[str, ...],
    kinds: tuple[str, ...],
    round_: int | None,
    limit: int,
    survival: str,
    order: str,
    redact: bool,
    send_secrets: bool,
    as_json: bool,
    **chosen: Any,
) -> None:
    """List what compaction dropped and the summary did not keep.

    With --command or --endpoint, your model checks the list.
    """
    from holdover.experiments.shortlist import judge_of
    from holdover.session.forgotten import Question, forgotten
    from holdover.session.scored import score_session
    from holdover.views.forgotten import forgotten_text

    model, settings = options.take_model(chosen), Settings(**options.given(chosen))
    if limit > MAX_LIMIT:
        warn(f"--limit is at most {MAX_LIMIT}; the totals still describe the whole session")
    found = options.find(target, last, redact=redact)
    judge = judge_of(model, found, redact=redact, send_secrets=send_secrets)
    question = Question(classes, round_, limit, survival, order, redact, kinds)
    answer = forgotten(score_session(found, settings), question, judge)
    parts = {"statements": bool(classes) or not kinds, "details": bool(kinds) or not classes}
    show(text.as_json(answer) if as_json else forgotten_text(answer, **parts))
