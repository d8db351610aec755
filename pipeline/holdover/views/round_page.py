"""The round page. Its rows travel as JSON, and a script draws one round at a time, so a long session opens at once."""

import polars as pl
from markupsafe import Markup

from holdover.schema.details import KINDS
from holdover.session.view import SessionView
from holdover.settings import CLASSES
from holdover.views.page import render_page, script

# By this a later report knows the pages that an earlier one wrote.
OF_A_REPORT = '<meta name="generator" content="holdover report">'


def round_page(session: SessionView, back: str | None = None) -> str:
    """`back` is the relative address of the report that links here."""
    tables = (f'"{name}":{_columns(getattr(session, name))}' for name in ("rounds", "entries", "marks"))
    # No `<` is left, so that no text of a log can close the element.
    data = f"{{{','.join(tables)}}}".replace("<", r"\u003c")
    return render_page(
        "rounds.html",
        {
            "session": session,
            "back": back,
            "of_a_report": Markup(OF_A_REPORT),
            "classes": CLASSES,
            "kinds": KINDS,
            "data": Markup(data),
            **script("rounds.js"),
        },
    )


def _columns(frame: pl.DataFrame) -> str:
    """An object of columns, which is far shorter than a list of rows."""
    return frame.select(pl.all().implode()).write_ndjson().rstrip()
