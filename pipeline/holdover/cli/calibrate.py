"""`holdover calibrate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from holdover.cli import options
from holdover.cli.output import progress_bar, show, warn
from holdover.errors import UsageError
from holdover.views import text
from holdover.views.audit import forecast_text, outcome_text
from holdover.views.rates import audited_text

if TYPE_CHECKING:
    from holdover.experiments.audit import Outcome

_FOR_A_PERSON, _FOR_A_MODEL = ("out", "size", "labels", "key", "judge"), ("budget", "dry_run")


@click.command("calibrate")
@options.store
@options.model
@click.option("--budget", metavar="CALLS", type=click.IntRange(1), default=100, help="The most calls. Default: 100.")
@click.option("--dry-run", is_flag=True, help="Give the calls, tokens and expected intervals, and call nothing.")
@click.option("--more", is_flag=True, help="Also sample rounds that are covered already, to narrow the intervals.")
@click.option(
    "--summariser",
    "summarisers",
    metavar="NAME",
    multiple=True,
    help="Judge this summariser against the original, blind. Give two to judge them against each other.",
)
@options.period
@options.sending
@click.option("--seed", type=int, default=0, help="Which sample. Default: 0.")
@click.option("--out", metavar="DIR", default="holdover-labels", help="For a person's sheet. Default: holdover-labels.")
@click.option("--size", type=click.IntRange(10), default=200, help="The sheet's sentences. Default: 200.")
@click.option("--labels", type=click.Path(exists=True, path_type=Path), help="Store this filled-in sheet.")
@click.option("--key", type=click.Path(path_type=Path), help="The sheet's key.parquet. Default: beside the sheet.")
@click.option("--judge", metavar="NAME", help="The person's name, where more than one labels.")
@options.as_json
def command(
    store: str | None, dry_run: bool, out: str, size: int, labels: Path | None, key: Path | None, **chosen: Any
) -> None:
    """Have a judge label a sample, so that rates are audited.

    The judge is your model (--command or --endpoint), or a person who fills in a sheet (--out, then --labels).

    \b
    holdover calibrate --dry-run
    holdover calibrate --command 'claude -p --tools "" --strict-mcp-config --no-session-persistence'
    holdover calibrate --command 'codex exec --ephemeral --skip-git-repo-check -s read-only -'
    """
    from holdover.experiments.audit import Audit, audit, forecast, sheet
    from holdover.store.tables import Tables

    model, as_json = options.take_model(chosen), chosen.pop("as_json")
    source = click.get_current_context().get_parameter_source
    for_person, for_model = (
        [f"--{name.replace('_', '-')}" for name in names if source(name) != ParameterSource.DEFAULT]
        for names in (_FOR_A_PERSON, _FOR_A_MODEL)
    )
    if for_person and (model.is_named or for_model):
        raise UsageError(f"{for_person[0]} is for a person's sheet, and does not go with a model's options")
    if for_model and not (model.is_named or dry_run):
        raise UsageError("name the judge with --command CMD, or with --endpoint URL --model NAME")
    if labels:
        _show(*sheet.take_sheet(labels, key, store, chosen["judge"], warn), as_json)
    elif dry_run:
        expected = forecast(Audit(Tables(store), warn=warn, **chosen), model)
        show(text.as_json(expected) if as_json else forecast_text(expected))
    elif model.is_named:
        with progress_bar("Judging") as progress:
            outcome = audit(Audit(Tables(store), warn=warn, progress=progress, **chosen), model)
        _show(Tables(store).path, outcome, as_json, chosen["since"], chosen["until"])
    else:
        job, path = Audit(Tables(store), warn=warn, **chosen), str(Path(out, sheet.SHEET))
        drawn = sheet.draw_sheet(job, size)
        sheet.write_folder(Path(out), job.store, drawn, text.as_csv(sheet.COLUMNS, drawn.rows.to_dicts()))
        said = f"Drew {text.count(drawn.rows.height, 'sentence')} into {path}.\n\n{sheet.INSTRUCTIONS}"
        show(text.as_json({"sampled": drawn.rows.height, "sheet": path}) if as_json else said)


def _show(store: str, outcome: "Outcome", as_json: bool, since: str | None = None, until: str | None = None) -> None:
    from holdover.fleet.overview import overview
    from holdover.store.tables import Tables

    show(text.as_json(outcome) if as_json else outcome_text(outcome))
    if not as_json and len(outcome.summarisers) == 1 and outcome.rounds_covered:
        show(f"\n{audited_text(overview(Tables(store), 'class', since, until, judge=outcome.judge))}")
