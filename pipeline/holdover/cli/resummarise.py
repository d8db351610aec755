"""`holdover resummarise`"""

from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import progress_bar, show, warn
from holdover.errors import UsageError
from holdover.views import text
from holdover.views.compare import resummarise_text


@click.command("resummarise")
@click.argument("name")
@options.store
@options.model
@click.option("--prompt", help="Your instructions to the summariser.")
@click.option("--prompt-file", type=click.Path(exists=True, dir_okay=False), help="The same, from a file.")
@click.option("--export", "export", metavar="FILE", help="Write the spans as JSON Lines, to summarise them elsewhere.")
@click.option("--from", "source", metavar="FILE", help="Import JSON Lines of round_id and summary.")
@click.option("--sample", type=click.IntRange(1), help="Only this many rounds, drawn at random.")
@click.option("--seed", type=int, default=0, help="Which sample. Default: 0.")
@options.period
@click.option("--redact", is_flag=True, help="Mask secrets in what the summariser is given.")
@click.option("--replace", is_flag=True, help="Discard this name's earlier summaries.")
@click.option("--dry-run", is_flag=True, help="Count calls and tokens, and call nothing.")
@options.as_json
def command(
    name: str,
    store: str | None,
    prompt: str | None,
    prompt_file: str | None,
    export: str | None,
    source: str | None,
    dry_run: bool,
    as_json: bool,
    **rest: Any,
) -> int:
    """Run another summariser over the stored spans.

    Its summaries are kept under NAME, for `compare --paired original NAME`. Running again resumes, and tries the failed
    ones again. Nothing leaves this machine unless you name an endpoint.
    """
    from holdover.experiments.resummarise import Resummarising, export_spans, import_summaries, summarise
    from holdover.store.tables import Tables

    model = options.take_model(rest)
    ways = sum(map(bool, (model.command, model.endpoint, export, source)))
    if ways > 1 or not (ways or dry_run):
        raise UsageError("give one of --command, --endpoint, --export and --from")
    if prompt and prompt_file:
        raise UsageError("give --prompt or --prompt-file, not both")
    prompt = options.read_text(prompt_file) if prompt_file else prompt
    with progress_bar("Summarising") as progress:
        job = Resummarising(Tables(store), name, warn=warn, progress=progress, **rest)
        if source:
            counts = import_summaries(job, source, dry_run)
        elif export and not dry_run:
            counts = export_spans(job, export)
        else:
            counts = summarise(job, model, prompt, dry_run)
    show(text.as_json(counts) if as_json else resummarise_text(counts))
    return int(counts["unknown"] > 0 and not counts["scored"] + counts["already_done"])
