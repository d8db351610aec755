"""Edits TOML, and leaves the rest of the text as it was typed."""

import contextlib
import re
import tomllib
from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

Settings = Mapping[str, Any]
# From a table's header to its last setting, with an empty line before it.
_TABLE = re.compile(r"^\n?(?P<header>[ \t]*\[[^\[].*\n)(?:(?:[ \t]*(?:#.*)?\n)*+[ \t]*+[^\[\n].*\n)*", re.MULTILINE)


def edited(text: str, wanted: Settings) -> str | None:
    """The text changed to hold this, or None if no edit was found that reads back so."""
    plain = _less_tables(text.replace("\r\n", "\n"), wanted)
    for edit in (_appended, _in_place):
        with contextlib.suppress(ValueError):
            after = edit(plain, tomllib.loads(plain), wanted).rstrip("\n")
            if tomllib.loads(after) == wanted:
                return f"{after}\n".replace("\n", "\r\n" if "\r\n" in text else "\n")
    return None


def _less_tables(text: str, wanted: Settings) -> str:
    """Without the tables that are not wanted. The comments that close one are about the next, and stay."""
    found = tomllib.loads(text)

    def unless_unwanted(table: re.Match[str]) -> str:
        with contextlib.suppress(ValueError):
            path = tomllib.loads(table["header"])
            # What only looks like a header, inside a long string, is in neither.
            if _has(found, path) and not _has(wanted, path):
                return ""
        return table[0]

    return _TABLE.sub(unless_unwanted, f"{text}\n")


def _has(settings: object, path: Settings) -> bool:
    """What lies in a list of tables is never ours, and counts as wanted."""
    return not isinstance(settings, dict) or all(key in settings and _has(settings[key], path[key]) for key in path)


def _appended(text: str, found: Settings, wanted: Settings) -> str:
    """At the end, a new table comes between no comment and what it is about."""
    return "\n\n".join(filter(None, [text.rstrip("\n"), tomlkit.dumps(_added(found, wanted))]))


def _added(found: Settings, wanted: Settings) -> Settings:
    changed = {key: value for key, value in wanted.items() if found.get(key) != value}
    return {
        key: _added(found[key], value) if isinstance(found.get(key), dict) else value for key, value in changed.items()
    }


def _in_place(text: str, found: Settings, wanted: Settings) -> str:
    document = tomlkit.parse(text)
    _bring_up_to(document, found, wanted, inline=False)
    return tomlkit.dumps(document)


def _bring_up_to(table: Any, found: Settings, wanted: Settings, *, inline: bool) -> None:
    for key in found.keys() - wanted.keys():
        del table[key]
    for key, value in wanted.items():
        if found.get(key) == value:
            continue
        if isinstance(value, dict) and isinstance(found.get(key), dict):
            _bring_up_to(table[key], found[key], value, inline=inline or isinstance(table[key], InlineTable))
        elif isinstance(value, dict) and inline:
            table[key] = tomlkit.inline_table()
            _bring_up_to(table[key], {}, value, inline=True)
        else:
            table[key] = value
