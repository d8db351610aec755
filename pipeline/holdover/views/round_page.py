"""The round page. Its rows travel as JSON, and a script draws one round at a time, so a long session opens at once."""

import io

import polars as pl
from markupsafe import Markup

from holdover.schema.details import KINDS
from holdover.session.view import SessionView
from holdover.settings import CLASSES
from holdover.views.page import render_page, script

_TABLES = ("rounds", "entries", "marks")
# By this a later report knows the pages that an earlier one wrote.
OF_A_REPORT = '<meta name="generator" content="holdover report">'


def round_page(session: SessionView, back: str | None = None) -> str:
    """`back` is the relative address of the report that links here."""
    return render_page(
        "rounds.html",
        {
            "session": session,
            "back": back,
            "of_a_report": Markup(OF_A_REPORT),
            "classes": CLASSES,
            "kinds": KINDS,
            "data": _data(session),
            **script("rounds.js"),
        },
    )


def _data(session: SessionView) -> Markup:
    """For each table an object of columns, which is far shorter than a list of rows."""
    tables = (getattr(session, name).select(pl.struct(pl.all().implode()).alias(name)) for name in _TABLES)
    # One emoji makes a string four times the size of these bytes.
    pl.concat(tables, how="horizontal").write_ndjson(buffer := io.BytesIO())
    # No `<` is left, so that no text of a log can close the element.
    return Markup(buffer.getvalue().rstrip().replace(b"<", rb"\u003c").decode())
