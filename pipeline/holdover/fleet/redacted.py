"""Masks an answer about a whole fleet."""

from typing import TypeVar

import polars as pl

from holdover.privacy.masking import redact_document, repository_names, strings_in
from holdover.privacy.tables import project_aliases
from holdover.store.tables import Tables

T = TypeVar("T")


def redact_for_fleet(store: Tables, document: T) -> T:
    """Mask secrets, and the name of any of the fleet's repositories."""
    projects = pl.concat(store.scan(table).select("project") for table in ("sessions", "rounds")).unique().collect()
    # A fleet can have thousands of names, and the pattern needs only those that may occur.
    strings = strings_in(document)
    said = "".join(filter(str.isalnum, "".join(strings).lower()))
    names = [
        name for name in repository_names(projects["project"]) if "".join(filter(str.isalnum, name.lower())) in said
    ]
    return redact_document(
        document, names, project_aliases(projects.filter(pl.col("project").is_in(strings))["project"])
    )
