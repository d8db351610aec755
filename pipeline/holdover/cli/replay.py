"""`holdover session replay`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.settings import Settings
from holdover.views import text


@click.command("replay")
@options.one_session
@options.model
@click.option("--suspects", type=click.IntRange(1), default=4, help="How many lost statements to try. Default: 4.")
@click.option("--item", "items", metavar="ADDRESS", multiple=True, help="Try this statement. Repeatable.")
@click.option("--round", type=click.IntRange(1), help="Only what this round cut.")
@click.option(
    "--repeats", type=click.IntRange(4), default=5, help="Calls for each of the three conditions. Default: 5."
)
@click.option("--budget", type=click.IntRange(0), default=60, help="The most calls to make. Default: 60.")
@click.option(
    "--context-tokens", type=click.IntRange(1), default=16_000, help="Older turns go past this. Default: 16000."
)
@click.option("--dry-run", is_flag=True, help="List the suspects, count calls and tokens, and call nothing.")
@options.sending
@options.store
@click.option("--no-store", is_flag=True, help="Do not keep the results.")
@options.as_json
def command(target: str | None, last: bool, store: str | None, no_store: bool, as_json: bool, **rest: Any) -> None:
    """Find out with your own model which losses mattered.

    A later turn is asked again: as it was, with a lost statement restored, and with an unrelated one restored. No tool
    is ever run. Results go to the store's `replays` table.
    """
    from holdover.experiments.replay import Replayed, Replaying, replay, save_replay
    from holdover.session.scored import score_session
    from holdover.views.replay import replay_text

    model = options.take_model(rest)
    job = Replaying(model, **rest)
    if not job.dry_run:
        model.connect().close()
    found = options.find(target, last, redact=job.redact, keep_tool_text=True)
    session = score_session(found, Settings())

    def keep(result: Replayed) -> None:
        if not no_store:
            save_replay(store, session, result, warn)

    answer = replay(session, job, keep)
    show(text.as_json(answer) if as_json else replay_text(answer))
