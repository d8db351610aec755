"""`holdover compare`"""

import click

from holdover.cli import options
from holdover.cli.output import show, warn, write_file
from holdover.errors import UsageError
from holdover.views import text


@click.command("compare")
@click.argument("names", metavar="A B [C...]", nargs=-1, required=True)
@options.store
@click.option("--by", "column", metavar="COLUMN", help="Compare two cohorts of this column of rounds, `day`, or a tag.")
@click.option("--paired", is_flag=True, help="Compare summarisers on the same spans. The harness's is `original`.")
@options.period
@click.option("--limit", type=click.IntRange(0), default=10, help="Statements to list as newly lost or kept.")
@click.option("--gate", is_flag=True, help="Exit 1 unless each verdict is `better` or `no_difference`.")
@click.option(
    "--max-length-ratio", type=click.FloatRange(0, min_open=True), help="Exit 1 if B's summaries are longer than this."
)
@click.option("--html", metavar="FILE", help="Also write a page. It is redacted unless you give --no-redact.")
@click.option("--redact/--no-redact", default=None, help="Mask secrets, addresses, home folders and repositories.")
@options.as_json
def command(
    names: tuple[str, ...],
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
    """Compare two cohorts, or rank summarisers.

    With --paired, each of B, C... gets a verdict against A, from checks of statements, details, inventions and
    failures. With --by, A and B are each a value, a list with commas, a pattern (2.1.*), or a range of versions,
    numbers or dates (2.1.0..2.1.50, 2026-03-01..), and the verdict is on conveyed.
    """
    from holdover.fleet.compare import compare
    from holdover.fleet.compare.answer import Comparison
    from holdover.fleet.redacted import redact_for_fleet
    from holdover.store.tables import Tables, read_store
    from holdover.views.compare import comparison_text

    if paired == bool(column):
        raise UsageError("give --by COLUMN for two cohorts, or --paired for summarisers")

    def answer(tables: Tables) -> tuple[Comparison, Comparison]:
        found = compare(tables, names, column, since, until, limit, max_length_ratio, gate)
        return found, redact_for_fleet(tables, found) if redact or (html and redact is None) else found

    comparison, masked = read_store(store, answer)
    if html:
        from holdover.views.comparison_page import comparison_page

        write_file(html, comparison_page(masked))
    shown = masked if redact else comparison
    show(text.as_json(shown) if as_json else comparison_text(shown))
    for cause in comparison.tripped:
        warn(f"gate: {cause}")
    return int(bool(comparison.tripped))
