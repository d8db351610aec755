"""The round page. Its rows travel as JSON, and a script draws one round at a time, so a long session opens at once."""

from collections.abc import Iterator

import polars as pl
from markupsafe import Markup

from holdover.schema.details import KINDS
from holdover.session.view import SessionView
from holdover.settings import CLASSES
from holdover.slices import by_size
from holdover.views.page import page_in_pieces, script

_TABLES = ("rounds", "entries", "marks")
_SLICE_BYTES = 2 << 20
# By this a later report knows the pages that an earlier one wrote.
OF_A_REPORT = '<meta name="generator" content="holdover report">'


def round_page(session: SessionView, back: str | None = None) -> Iterator[str]:
    """In pieces. `back` is the relative address of the report that links here."""
    return page_in_pieces(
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


def _data(session: SessionView) -> Iterator[Markup]:
    """A list of `{table: {column: values}}`, which is far shorter than rows. A long table comes in several."""
    size = pl.sum_horizontal(pl.col(pl.String).str.len_bytes())
    parts = ((name, part) for name in _TABLES for part in by_size(getattr(session, name), size, _SLICE_BYTES))
    for number, (name, part) in enumerate(parts):
        columns = part.select(pl.struct(pl.all().implode()).alias(name)).write_ndjson()
        # No `<` is left, so that no text of a log can close the element.
        yield Markup("," * (number > 0) + columns.rstrip().replace("<", r"\u003c"))
