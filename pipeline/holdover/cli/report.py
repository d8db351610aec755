"""`holdover report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from holdover.cli import options
from holdover.cli.output import show, warn, write_file
from holdover.errors import UsageError
from holdover.views.text import as_json

if TYPE_CHECKING:
    from holdover.fleet.nightly import Report
    from holdover.session.view import SessionView


@click.command("report")
@click.option("--out", metavar="DIR", required=True, help="Where report.html, .md, .json and round pages go.")
@options.store
@options.period
@click.option(
    "--days", type=click.IntRange(1, 3650), help="The window to test. Default: the shortest with enough data."
)
@click.option("--baseline-days", type=click.IntRange(1, 3650), help="The days before it. Default: 28, or four windows.")
@click.option(
    "--stale-after", type=click.FloatRange(0, 36500), default=2, help="Days with no log that mean a dead feed."
)
@click.option("--judge", metavar="NAME", help="Whose labels audit the rates. Default: the one who covers them best.")
@click.option("--redact/--no-redact", default=True, help="Mask secrets and project names. Default: mask.")
@click.option("--numbers-only", is_flag=True, help="Quote nothing, and write no round page.")
@click.option("--gate", is_flag=True, help="Exit 1 on a regression.")
@click.option("--gate-feed", is_flag=True, help="Exit 1 on a dead feed, or if a file failed.")
def command(out: str, store: str | None, gate: bool, gate_feed: bool, **request: Any) -> int:
    """Write the nightly report: a page, Markdown and JSON."""
    from holdover.views.report import wording

    report = write_report(store, Path(out), **request)
    show("\n".join([f"{wording.headline(report)}.", *wording.warnings(report), str(Path(out, "report.html"))]))
    tripped = ["a regression"] * bool(gate and report.alarms) + report.feed.problems * gate_feed
    if tripped:
        warn(f"gate: {', '.join(tripped)}")
    return int(bool(tripped))


def write_report(store: str | Path | None, folder: Path, **request: Any) -> "Report":
    from holdover.fleet.nightly import Request, beyond_reading
    from holdover.store.state import REPAIR
    from holdover.store.tables import read_store
    from holdover.views.report.evidence import report_with_evidence

    try:
        report, pages = read_store(store, lambda tables: report_with_evidence(tables, Request(**request)))
    except UsageError as error:
        # Or last night's report would go on saying that all is well.
        if REPAIR in str(error):
            _write(folder, beyond_reading(Request(**request)), {})
        raise
    _write(folder, report, pages)
    return report


def _write(folder: Path, report: "Report", pages: dict[str, "SessionView"]) -> None:
    from holdover.views.report.evidence import earlier_pages
    from holdover.views.report.markdown import report_markdown
    from holdover.views.report.page import report_page
    from holdover.views.round_page import round_page

    # In this order, no link of the report that is being served is ever dead.
    for path, page in pages.items():
        write_file(folder / path, round_page(page, back="../report.html"))
    write_file(folder / "report.html", report_page(report))
    write_file(folder / "report.md", report_markdown(report))
    write_file(folder / "report.json", as_json(report) + "\n")
    for stale in set(earlier_pages(folder)) - {folder / path for path in pages}:
        stale.unlink(missing_ok=True)
