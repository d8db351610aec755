"""Finds the rollouts that a fork or a reverted thread goes on from. It copies nothing of them."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from holdover import files
from holdover.readers.decoding.log import Log, NotReadable
from holdover.readers.harnesses.codex.records import HistoryBase, Line, Payload

_ROLLOUT = re.compile(r"rollout-.*[-_]([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})\.jsonl(?:\.\w+)?")
_HOME = re.compile(r"(.*[/\\])(?:archived_sessions|sessions[/\\]\d{4}[/\\]\d\d[/\\]\d\d)|(.*[/\\])\d{4}/\d\d/\d\d")
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")


class Ancestor(NamedTuple):
    path: str
    # The ordinals of the lines that are inherited.
    start: int
    end: int


def ancestors(log: Log, base: HistoryBase | None) -> list[Ancestor]:
    """As many as can be found, oldest first."""
    found, path = list[Ancestor](), files.absolute(log.path)
    while base and base.thread_id and (end := base.end_ordinal_exclusive):
        folder = os.path.dirname(path)
        # Each ancestor starts before the one that follows it, so the search cannot go round in a circle.
        earlier = (
            (candidate, meta)
            for candidate, by_name in _candidates(folder, base.thread_id)
            if (meta := _header(candidate)) and (by_name or meta.id == base.thread_id) and _start(meta) < end
        )
        if (parent := next(earlier, None)) is None or (found and end > found[-1].start):
            home = _HOME.fullmatch(folder)
            log.depends_on += _roots(home) if home else [folder]
            break
        path, base = parent[0], parent[1].history_base
        found.append(Ancestor(path, _start(parent[1]), end))
        log.depends_on.append(path)
    return found[::-1]


def _start(meta: Payload) -> int:
    return (meta.history_base and meta.history_base.end_ordinal_exclusive) or 0


def _candidates(folder: str, rollout_id: str) -> Iterator[tuple[str, bool]]:
    """Files that may be that rollout, each with whether its name says so. A plain file comes before its packed twin."""
    for place in _folders(folder, rollout_id):
        for name in sorted(_names(place)):
            if named := _ROLLOUT.fullmatch(name):
                if named[1] == rollout_id:
                    yield f"{place}/{name}", True
            elif ".json" in name and (place == folder or rollout_id in name):
                yield f"{place}/{name}", f"_{rollout_id}.json" in name


def _folders(folder: str, rollout_id: str) -> Iterator[str]:
    """Its own folder, the day on which the id was made, and then all of Codex's folders."""
    yield folder
    if not (home := _HOME.fullmatch(folder)):
        return
    by_day, *archive = _roots(home)
    if time := _UUID_7.match(rollout_id):
        with suppress(ValueError, OverflowError, OSError):
            made = datetime.fromtimestamp(int(time[1] + time[2], 16) / 1000, UTC)
            # The folders go by local time.
            yield from (f"{by_day}/{made + timedelta(days=shift):%Y/%m/%d}" for shift in (0, -1, 1))
    yield from archive
    for month in (month for year in _numbered(by_day) for month in _numbered(year)):
        yield from _numbered(month)


def _roots(home: re.Match[str]) -> list[str]:
    return [f"{home[1]}sessions", f"{home[1]}archived_sessions"] if home[1] else [home[2][:-1]]


def _numbered(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in sorted(_names(folder), reverse=True) if name.isdigit()]


def _names(folder: str) -> list[str]:
    try:
        return files.list_names(folder)
    except OSError:
        return []


def _header(path: str) -> Payload | None:
    with suppress(OSError, NotReadable):
        for info in files.walk(path):
            return _first_header(path, info.version) if info.path == files.absolute(path) else None
    return None


@lru_cache(maxsize=4096)
def _first_header(path: str, version: str) -> Payload | None:
    with closing(Log(path, max_lines=3).records(Line)) as records:
        return next((record.payload for _, record in records if record.type == "session_meta"), None)
