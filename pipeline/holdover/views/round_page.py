"""The round page. Its rows travel as JSON, and a script draws one round at a time, so a long session opens at once."""

import base64
import hashlib
from importlib.resources import files

import polars as pl
from markupsafe import Markup

from holdover.schema.details import KINDS
from holdover.session.view import SessionView
from holdover.settings import CLASSES
from holdover.views.page import render_page


def round_page(session: SessionView, back: str | None = None) -> str:
    """`back` is the relative address of the report that links here."""
    script = files("holdover.views").joinpath("templates/rounds.js").read_text(encoding="utf-8")
    tables = (f'"{name}":{_columns(getattr(session, name))}' for name in ("rounds", "entries", "marks"))
    # No `<` is left, so that no text of a log can close the element.
    data = f"{{{','.join(tables)}}}".replace("<", r"\u003c")
    return render_page(
        "rounds.html",
        {
            "session": session,
            "back": back,
            "classes": CLASSES,
            "kinds": KINDS,
            "data": Markup(data),
            "script": Markup(script),
            "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        },
    )


def _columns(frame: pl.DataFrame) -> str:
    """An object of columns, which is far shorter than a list of rows."""
    return frame.select(pl.all().implode()).write_ndjson().rstrip()
