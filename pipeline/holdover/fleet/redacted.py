"""Masks an answer about a whole fleet."""

from typing import TypeVar

import polars as pl

from holdover.privacy.masking import addresses_in, redact_document, repository_names, strings_in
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
    aliases = project_aliases(projects.filter(pl.col("project").is_in(strings))["project"])
    return redact_document(document, names, aliases, _messages_quoted(store, addresses_in(document)))


def _messages_quoted(store: Tables, addresses: list[str]) -> list[str]:
    """The whole messages from which the statements at these addresses come."""
    if not addresses:
        return []
    parts = pl.Series(addresses, dtype=pl.String).str.extract_groups(r"^(?<store_id>.+)/\d+/(?<item_id>[^/.~]+)")
    quoted = parts.struct.unnest().drop_nulls().lazy()
    readings = store.scan("sessions").join(quoted, on="store_id", how="semi").collect()
    events = store.scan_around("events", readings).join(quoted, on=["store_id", "item_id"], how="semi")
    return events.select("text").collect()["text"].to_list()
