"""`holdover calibrate`"""

from pathlib import Path
from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn
from holdover.views import text


@click.command("calibrate")
@options.store
@click.option(
    "--out", metavar="DIR", default="holdover-labels", help="Where the sample goes. Default: holdover-labels."
)
@click.option("--size", type=click.IntRange(10), default=200, help="Sentences to draw. Default: 200.")
@click.option("--seed", type=int, default=0, help="Which sample. Default: 0.")
@click.option(
    "--labels", type=click.Path(exists=True, path_type=Path), help="Measure from this labelled sheet instead."
)
@click.option("--key", type=click.Path(path_type=Path), help="The sample's key.parquet. Default: beside the sheet.")
@options.as_json
def command(
    store: str | None, out: str, size: int, seed: int, labels: Path | None, key: Path | None, as_json: bool
) -> None:
    """Measure holdover's accuracy on your own logs.

    Draw a stratified sample and label it in a spreadsheet. Then --labels gives precision, recall, AUC and bias.
    """
    from holdover.experiments.audit import sheet as labelling
    from holdover.experiments.audit.calibration import draw_sample, measure_labels
    from holdover.store.tables import Tables

    if labels:
        figures = measure_labels(*labelling.read_labels(labels, key, warn))
        if missing := figures["strata_without_labels"]:
            warn(f"{text.count(len(missing), 'kind')} of sentence have no label yet, so the figures leave them out")
        show(text.as_json(figures) if as_json else _figures_text(figures))
        return
    sample, summaries = draw_sample(Tables(store), size, seed)
    rows = [
        row | {"classes": "", "verdict": "", "summary": f"summaries/{row['round_id']}.txt"} for row in sample.to_dicts()
    ]
    labelling.write_folder(Path(out), text.as_csv(labelling.COLUMNS, rows), sample, summaries)
    sheet = str(Path(out, labelling.SHEET))
    drawn = f"Drew {text.count(sample.height, 'sentence')} from {text.count(len(summaries), 'round')} into {sheet}."
    show(text.as_json({"sampled": sample.height, "sheet": sheet}) if as_json else f"{drawn}\n\n{labelling.GUIDE}")


def _figures_text(figures: dict[str, Any]) -> str:
    rows = [
        [
            *(row["class"], str(row["statements"])),
            *(text.percent(row[name]) for name in ("precision", "recall", "f1")),
            *(str(row["judged"]), "-" if row["auc"] is None else f"{row['auc']:.2f}"),
            *(text.percent(row["estimated"]), text.percent(row["labelled"]), text.points(row["bias"])),
        ]
        for row in figures["classes"]
    ]
    header = ["class", "statements", "precision", "recall", "F1", "judged", "AUC", "conveyed", "labelled kept", "bias"]
    return (
        f"{figures['labelled']} of {figures['sampled']} sentences are labelled.\n\n{text.columns(header, rows)}\n\n"
        "Bias is conveyed less labelled, in points. A row with fewer than 30 statements is only a hint."
    )
