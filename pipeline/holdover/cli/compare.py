"""`holdover compare`"""

import click

from holdover.cli import options
from holdover.cli.output import show, warn, write_file
from holdover.errors import UsageError
from holdover.views import text
from holdover.views.compare import comparison_text


@click.command("compare")
@click.argument("first", metavar="A")
@click.argument("second", metavar="B")
@options.store
@click.option("--by", "column", metavar="COLUMN", help="Compare two cohorts of this column of rounds, `day`, or a tag.")
@click.option("--paired", is_flag=True, help="Compare two summarisers on the same spans. The harness's is `original`.")
@options.period
@click.option("--limit", type=click.IntRange(0), default=10, help="Statements to list as newly lost or kept.")
@click.option("--gate", is_flag=True, help="Exit 1 unless the verdict is `better` or `no_difference`.")
@click.option(
    "--max-length-ratio", type=click.FloatRange(0, min_open=True), help="Exit 1 if B's summaries are longer than this."
)
@click.option("--html", metavar="FILE", help="Also write a page. It is redacted unless you give --no-redact.")
@click.option("--redact/--no-redact", default=None, help="Mask secrets, addresses, home folders and repositories.")
@options.as_json
def command(
    first: str,
    second: str,
    store: str | None,
    column: str | None,
    paired: bool,
    since: str | None,
    until: str | None,
    limit: int,
    gate: bool,
    max_length_ratio: float | None,
    html: str | None,
    redact: bool | None,
    as_json: bool,
) -> int:
    """Compare two cohorts, or two summarisers.

    With --by, A and B are each a value, a list with commas, a pattern (2.1.*), or a range of versions, numbers or dates
    (2.1.0..2.1.50, 2026-03-01..). The verdict is for B against A, judged on conveyed.
    """
    from holdover.fleet.compare import compare_cohorts, compare_paired, tripped
    from holdover.fleet.redacted import redact_for_fleet
    from holdover.store.tables import Tables

    if paired == bool(column):
        raise UsageError("give --by COLUMN for two cohorts, or --paired for two summarisers")
    tables = Tables(store)
    if column:
        comparison = compare_cohorts(tables, column, first, second, since, until)
    else:
        comparison = compare_paired(tables, first, second, since, until, limit)
    comparison["tripped"] = causes = tripped(comparison, gate, max_length_ratio)
    masked = redact_for_fleet(tables, comparison) if redact or (html and redact is None) else comparison
    if html:
        from holdover.views.comparison_page import comparison_page

        write_file(html, comparison_page(masked))
    shown = masked if redact else comparison
    show(text.as_json(shown) if as_json else comparison_text(shown))
    for cause in causes:
        warn(f"gate: {cause}")
    return int(bool(causes))
