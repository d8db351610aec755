"""`holdover rates`"""

import click

from holdover.cli import options
from holdover.cli.output import show
from holdover.errors import UsageError
from holdover.views import text
from holdover.views.rates import overview_text


@click.command("rates")
@options.store
@click.option(
    "--by",
    metavar="COLUMNS",
    multiple=True,
    help="Any of class, speaker, position, redundancy, shown, age, day, a column of rounds or a tag's key, with commas "
    "between. Default: class.",
)
@options.period
@click.option("--judge", metavar="NAME", help="Whose labels audit the rates. Default: the judge with the most.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    store: str | None,
    by: tuple[str, ...],
    since: str | None,
    until: str | None,
    judge: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print survival rates for any slice of the store."""
    from holdover.fleet.overview import overview
    from holdover.fleet.rates import rates
    from holdover.store.tables import Tables

    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")
    if as_csv:
        table = rates(Tables(store), by or "class", since, until, judge)
        show(text.as_csv(table.columns, table.to_dicts()))
    else:
        found = overview(Tables(store), by or "class", since, until, judge=judge, full=True)
        show(text.as_json(found) if as_json else overview_text(found))
