"""Masks an answer about a whole fleet."""

from typing import TypeVar

import polars as pl

from holdover.privacy.masking import addresses_in, redact_document, repository_names, strings_in
from holdover.privacy.tables import project_aliases
from holdover.store.tables import Tables

T = TypeVar("T")


def redact_for_fleet(store: Tables, document: T) -> T:
    """Mask secrets, and the name of any of the fleet's repositories."""
    projects, strings = fleet_projects(store), strings_in(document)
    aliases = project_aliases(projects.filter(projects.is_in(strings)))
    quoted = _messages_quoted(store, addresses_in(document))
    return redact_document(document, names_in(projects, pl.Series(strings, dtype=pl.String)), aliases, quoted)


def fleet_projects(store: Tables) -> pl.Series:
    projects = pl.concat(store.scan(table).select("project") for table in ("sessions", "rounds"))
    return projects.unique().collect()["project"]


def names_in(projects: pl.Series, texts: pl.Series) -> list[str]:
    """The projects' names that may occur in the texts. A fleet can have thousands, and a pattern of all is slow."""

    def letters(text: pl.Series) -> pl.Series:
        return text.str.to_lowercase().str.replace_all(r"[\W_]+", "")

    names = pl.Series(repository_names(projects), dtype=pl.String)
    spelled = letters(names)
    sought = spelled.filter(spelled != "").to_list()
    found = letters(texts).str.extract_many(sought, overlapping=True).explode() if sought else spelled
    return names.filter(spelled.is_in(found.implode()) | (spelled == "")).to_list()


def _messages_quoted(store: Tables, addresses: list[str]) -> list[str]:
    """The whole messages from which the statements at these addresses come."""
    if not addresses:
        return []
    parts = pl.Series(addresses, dtype=pl.String).str.extract_groups(r"^(?<store_id>.+)/\d+/(?<item_id>[^/.~]+)")
    quoted = parts.struct.unnest().drop_nulls().lazy()
    readings = store.scan("sessions").join(quoted, on="store_id", how="semi").collect()
    events = store.scan_around("events", readings).join(quoted, on=["store_id", "item_id"], how="semi")
    return events.select("text").collect()["text"].to_list()
