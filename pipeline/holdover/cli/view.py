"""`holdover session view`"""

from typing import TYPE_CHECKING

import click

from holdover.cli import options
from holdover.cli.output import show, warn, write_file
from holdover.errors import UsageError
from holdover.settings import Settings

if TYPE_CHECKING:
    from holdover.session.view import Rows
    from holdover.store.tables import Tables


@click.command("view")
@options.one_session
@click.option("--out", metavar="FILE", required=True, help="Where the page goes, such as session.html.")
@options.store
@options.redact
def command(target: str | None, last: bool, out: str, store: str | None, redact: bool) -> None:
    """Write a page that shows each round's span beside its summary.

    Statements and details are marked as kept or lost. The page is one file that works offline. If the log is gone, the
    session comes from the store, which also gives the judge's labels.
    """
    from holdover.privacy.masking import repository_names
    from holdover.session.view import masked, view
    from holdover.store.state import is_store, locate
    from holdover.store.tables import Tables
    from holdover.views.round_page import round_page

    tables = Tables(store) if store or is_store(locate(store)) else None
    rows = _rows(target, last, tables, redact)
    page = view(rows, tables)
    if redact:
        [page] = masked([page], rows.events, repository_names(rows.rounds["project"]))
    write_file(out, round_page(page), private=not redact)
    show(out)


def _rows(target: str | None, last: bool, tables: "Tables | None", redact: bool) -> "Rows":
    from holdover import files
    from holdover.session.scored import score_session
    from holdover.session.view import logged_rows, stored_rounds, stored_rows

    try:
        found = options.find(target, last, redact=redact)
    except UsageError as no_log:
        if not (tables and target) or last:
            raise
        try:
            rounds = stored_rounds(tables, files.absolute(target) if "/" in target or ".json" in target else target)
        except UsageError as not_stored:
            raise UsageError(f"{no_log}; and {not_stored}") from None
        warn("its log was not found, so this is the session as the store has it")
        return stored_rows(tables, rounds)
    return logged_rows(score_session(found, tables.settings if tables else Settings()))
