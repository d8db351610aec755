"""`holdover resummarise`"""

from typing import Any

import click

from holdover.batch.engines import ENGINES
from holdover.cli import options
from holdover.cli.output import progress_bar, show, warn
from holdover.errors import UsageError
from holdover.views import text


@click.command("resummarise")
@click.argument("name")
@options.store
@options.model
@click.option("--prompt", help="Your instructions to the summariser.")
@click.option("--prompt-file", type=click.Path(exists=True, dir_okay=False), help="The same, from a file.")
@click.option("--export", "export", metavar="FILE", help="Write the spans as JSON Lines, to summarise them elsewhere.")
@click.option("--from", "source", metavar="FILE", help="Import JSON Lines of round_id and summary. Imports add up.")
@click.option("--sample", type=click.IntRange(1), help="Only this many rounds, drawn at random.")
@click.option("--seed", type=int, default=0, help="Which sample. Default: 0.")
@click.option("--held-out", metavar="NAME", help="Only sessions that this earlier trial did not see.")
@options.period
@click.option("--chain", is_flag=True, help="Give each round this summariser's own previous summary.")
@click.option(
    "--cut-every", type=click.IntRange(1), metavar="TOKENS", help="Make spans from sessions that never compacted."
)
@click.option(
    "--carry-over", type=click.IntRange(1), metavar="CHARS", help="No model: add this much carry-over to the originals."
)
@options.sending
@click.option("--workers", type=click.IntRange(1), help="Run the command in this many workers.")
@click.option("--engine", type=click.Choice(ENGINES), help="Run it on each core of this machine, or of a Ray cluster.")
@click.option("--replace", is_flag=True, help="Make this name's summaries anew. The old ones are kept as NAME@1.")
@click.option("--dry-run", is_flag=True, help="Count calls and tokens, and call nothing.")
@options.as_json
def command(
    name: str,
    store: str | None,
    prompt: str | None,
    prompt_file: str | None,
    export: str | None,
    source: str | None,
    as_json: bool,
    **rest: Any,
) -> int:
    """Run another summariser over the stored spans.

    Its summaries are kept under NAME, for `compare --paired original NAME`. Running again resumes, and tries the failed
    ones again. Nothing leaves this machine unless you name an endpoint.
    """
    from holdover.experiments.resummarise import Resummarising, resummarise
    from holdover.store.tables import Tables
    from holdover.views.resummarise import resummarise_text

    model = options.take_model(rest)
    if prompt and prompt_file:
        raise UsageError("give --prompt or --prompt-file, not both")
    prompt = options.read_text(prompt_file) if prompt_file else prompt
    with progress_bar("Summarising") as progress:
        job = Resummarising(Tables(store), name, warn=warn, progress=progress, **rest)
        counts = resummarise(job, model, prompt, export, source)
    show(text.as_json(counts) if as_json else resummarise_text(counts, job.cut_every is not None))
    return int(counts.failed)
