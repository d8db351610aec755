"""Masks an answer about a whole fleet."""

from typing import TypeVar

import polars as pl

from holdover.privacy.known import SAID, KnownSecrets, messages
from holdover.privacy.masking import addresses_in, redact_document, repository_names, strings_in
from holdover.privacy.tables import project_aliases
from holdover.schema import READING
from holdover.store.tables import Tables

T = TypeVar("T")


def redact_for_fleet(store: Tables, document: T) -> T:
    """Mask secrets, and the name of any of the fleet's repositories."""
    projects, strings = fleet_projects(store), strings_in(document)
    aliases = project_aliases(projects.filter(projects.is_in(strings)))
    quoted = _known_to_the_quoted(store, addresses_in(document))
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


def _known_to_the_quoted(store: Tables, addresses: list[str]) -> KnownSecrets:
    """What the sessions give away from which the items at these addresses come."""
    if not addresses:
        return KnownSecrets()
    quoted = pl.col("store_id").is_in([address.rsplit("/", 2)[0] for address in addresses])
    events = store.scan_around("events", store.scan("sessions").filter(quoted).collect()).filter(quoted)
    return KnownSecrets(messages(events.sort(*READING, "sequence").select(SAID).collect()))
