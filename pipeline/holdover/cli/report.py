"""`holdover report`"""

from pathlib import Path
from typing import Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn, write_file
from holdover.views.text import as_json


@click.command("report")
@click.option("--out", metavar="DIR", required=True, help="Where report.html, report.md and report.json go.")
@options.store
@options.period
@click.option(
    "--days", type=click.IntRange(1, 3650), help="The window to test. Default: the shortest with enough data."
)
@click.option("--baseline-days", type=click.IntRange(1, 3650), help="The days before it. Default: 28, or four windows.")
@click.option(
    "--stale-after", type=click.FloatRange(0, 36500), default=2, help="Days with no log that mean a dead feed."
)
@click.option("--redact/--no-redact", default=True, help="Mask secrets and project names. Default: mask.")
@click.option("--numbers-only", is_flag=True, help="Quote nothing.")
@click.option("--gate", is_flag=True, help="Exit 1 on a regression.")
@click.option("--gate-feed", is_flag=True, help="Exit 1 on a dead feed, or if a file failed.")
def command(out: str, store: str | None, gate: bool, gate_feed: bool, **request: Any) -> int:
    """Write the nightly report: a page, Markdown and JSON."""
    from holdover.views.report import wording

    report = write_report(store, Path(out), **request)
    show("\n".join([f"{wording.headline(report)}.", *wording.problems(report["feed"]), str(Path(out, "report.html"))]))
    tripped = ["a regression"] * bool(gate and report["alarms"]) + report["feed"]["problems"] * gate_feed
    if tripped:
        warn(f"gate: {', '.join(tripped)}")
    return int(bool(tripped))


def write_report(store: str | Path | None, folder: Path, **request: Any) -> dict[str, Any]:
    from holdover.fleet.nightly import Request, nightly
    from holdover.store.tables import read_store
    from holdover.views.report.nightly import report_markdown, report_page

    report = read_store(store, lambda tables: nightly(tables, Request(**request)))
    for suffix, text in (
        ("html", report_page(report)),
        ("md", report_markdown(report)),
        ("json", as_json(report) + "\n"),
    ):
        write_file(folder / f"report.{suffix}", text)
    return report
