"""`holdover run`"""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from holdover.batch.engines import ENGINES
from holdover.cli import options
from holdover.cli.output import progress_bar, show, warn
from holdover.settings import CANDIDATES
from holdover.views.text import as_builtins
from holdover.views.text import as_json as json_text

# Rates read the whole store. For a larger one they would take longer than the run that adds a little to it.
RATES_UP_TO_SESSIONS = 20_000


def _tags(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if malformed := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{malformed[0]!r} is not KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


@click.command("run")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.store
@options.method
@click.option("--candidates", type=click.Choice(CANDIDATES), help="Pairs that LSH proposes (default), or all pairs.")
@click.option("--redact", is_flag=True, default=None, help="Keep secrets out of the store.")
@click.option("--rescore", is_flag=True, help="Score the whole store again, from its events, with these settings.")
@click.option(
    "--tag", "tags", metavar="KEY=VALUE", multiple=True, callback=_tags, help="Label the new rounds, for --by."
)
@click.option("--workers", type=click.IntRange(1), help="Default: one for each core.")
@click.option("--engine", type=click.Choice(ENGINES), default="local", help="This machine, or a Ray cluster.")
@click.option("--strict", is_flag=True, help="Exit 1 if any file is damaged or failed.")
@options.as_json
def command(
    paths: tuple[str, ...],
    store: str | None,
    rescore: bool,
    tags: dict[str, str],
    workers: int | None,
    engine: str,
    strict: bool,
    as_json: bool,
    **chosen: Any,
) -> int:
    """Read logs into the store, and print survival rates.

    Folders are searched in depth. With no PATH, the harnesses' usual folders are read. Only new and changed files are
    read again. Settings that you leave out are the store's.
    """
    from holdover.batch.job import Job, run_job
    from holdover.fleet.overview import overview
    from holdover.store.tables import Tables, read_store
    from holdover.views.rates import overview_text
    from holdover.views.run import run_text

    # Ray prints its news of dead workers to stdout.
    with redirect_stdout(sys.stderr), progress_bar("Reading logs") as progress:
        run = run_job(Job(paths, store, options.given(chosen), rescore, tags, workers, engine, warn, progress))
    if not as_json and Tables(store).count("sessions") > max(RATES_UP_TO_SESSIONS, 10 * run.new_sessions):
        show(f"{run_text(run)}\nFor the whole store's rates: holdover rates --by class,round")
    else:
        found = read_store(store, lambda tables: overview(tables, "class,round"))
        show(
            json_text({"run": run, **as_builtins(found)})
            if as_json
            else f"{run_text(run)}\n{overview_text(found, short=True)}"
        )
    return int(strict and run.damaged + run.failed > 0)
