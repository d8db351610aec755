"""`holdover rates`"""

import click

from holdover.cli import options
from holdover.cli.output import show
from holdover.errors import UsageError
from holdover.views import text
from holdover.views.rates import overview_text


@click.command("rates")
@options.store
@click.option("--of", type=click.Choice(["statements", "details"]), default="statements", help="Default: statements.")
@click.option(
    "--by",
    metavar="COLUMNS",
    multiple=True,
    help="Any of class, speaker, position, redundancy, shown, age, day, a column of rounds or a tag's key, with commas "
    "between. Default: class, and for details kind.",
)
@options.period
@click.option("--judge", metavar="NAME", help="Whose labels audit the rates. Default: the one who covers them best.")
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
def command(
    store: str | None,
    of: str,
    by: tuple[str, ...],
    since: str | None,
    until: str | None,
    judge: str | None,
    as_json: bool,
    as_csv: bool,
) -> None:
    """Print survival rates for any slice of the store."""
    from holdover.fleet import rates
    from holdover.store.tables import Tables, read_store

    if as_json and as_csv:
        raise UsageError("give --json or --csv, not both")
    if judge and of == "details":
        raise UsageError("details are exact and have no judge; leave out --judge")

    def of_statements(tables: Tables) -> str:
        from holdover.fleet.overview import overview

        if as_csv:
            table = rates.rates(tables, by or "class", since, until, judge)
            return text.as_csv(table.columns, table.to_dicts())
        found = overview(tables, by or "class", since, until, judge=judge, full=True)
        return text.as_json(found) if as_json else overview_text(found)

    def of_details(tables: Tables) -> str:
        from holdover.fleet.details import detail_groups, detail_overview, detail_rates
        from holdover.views.details import details_text

        rounds = rates.select_rounds(tables, since, until)
        groups = detail_groups(by, rounds)
        if as_csv:
            table = detail_rates(tables, rounds, groups)
            return text.as_csv(table.columns, table.to_dicts())
        found = detail_overview(tables, rounds, groups)
        return text.as_json(found) if as_json else details_text(found)

    show(read_store(store, of_details if of == "details" else of_statements))
