"""A store is scored by one method. This holds a run to it, or scores the whole store again by another."""

import re
import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from holdover import schema
from holdover.batch import engines, tasks
from holdover.batch.summaries import score_summaries
from holdover.errors import HoldoverError, UsageError
from holdover.privacy.tables import redact_rows
from holdover.score import method
from holdover.settings import Settings
from holdover.store import owners
from holdover.store.draft import Draft
from holdover.version import VERSION

_POOL_FROM_EVENTS = 100_000


def choose_settings(draft: Draft, chosen: Mapping[str, Any], rescore: bool) -> Settings | None:
    """The settings to score the store again with, or None if it stays as it is."""
    kept = draft.settings
    # What belongs to the old extractor does not carry over to a newly named one.
    base = replace(kept, thinking=False, language=None, cue_words={}) if "extractor" in chosen and rescore else kept
    wanted = replace(base, **chosen)
    if kept.redact and not wanted.redact:
        raise UsageError(f"{draft.root} is redacted, which cannot be undone; make a new store from the logs")
    # A store with nothing in it has nothing to mix up.
    if rescore or not (draft.state.parts or (wanted == kept and method(wanted) == draft.state.method)):
        return wanted
    if changes := [f"{name} {old}, not {new}" for name, old, new in _differences(asdict(kept), asdict(wanted))]:
        raise UsageError(
            f"{draft.root} was made with {'; '.join(changes)}. "
            "Add --rescore to score all of it again, or use another --store"
        )
    return None


def method_changes(stored: Mapping[str, str], settings: Settings) -> list[str]:
    """How this version's rules and models differ from those that scored the store."""
    return [f"{name} {old}, now {new}" for name, old, new in _differences(stored, method(settings))]


def _differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[tuple[str, Any, Any]]:
    return [(name, old.get(name), new[name]) for name in new if old.get(name) != new[name]]


def rescore_store(draft: Draft, settings: Settings, engine: str, workers: int, *, mask: bool) -> None:
    """Score every part again from its events. One commit at the end means that methods are never mixed.

    With `mask`, the text is redacted first, even if it was before: an earlier version may have missed something.
    """
    sessions = draft.read("_sessions")
    to_redact = sessions.partition_by("part", as_dict=True) if mask else {}
    planned = [
        tasks.Rescoring(draft.root, settings, name, part, to_redact.get((name,)))
        for name, part in draft.state.parts.items()
    ]
    small = engine == "local" and sessions["events"].sum() < _POOL_FROM_EVENTS
    with closing(engines.map_tasks(engine, tasks.rescore, planned, 0 if small else workers)) as results:
        finished = list(results)
    redacted = []
    for task, result in finished:
        if isinstance(result, engines.Crash):
            raise HoldoverError(f"a worker died while scoring again ({result.cause}); the store is as it was")
        staged, masked = result
        draft.move_in(staged)
        task.part.files = {name: file for name, file in task.part.files.items() if name == "events"} | staged
        redacted += [] if masked is None else [masked]
    if redacted:
        draft.replace("_sessions", pl.concat(redacted).sort(schema.READING))
    owners.settle(draft, sessions)
    if mask:
        _redact_side_tables(draft, sessions)
    if (summaries := draft.read("summaries")).height:
        draft.replace("summary_fates", score_summaries(draft, summaries, settings))
    draft.state.settings, draft.state.method = asdict(settings), method(settings)
    draft.commit()


def _redact_side_tables(draft: Draft, sessions: pl.DataFrame) -> None:
    for table in ("summaries", "replays"):
        if (rows := draft.read(table)).height:
            draft.replace(table, redact_rows(rows, sessions))


def versions(settings: Settings) -> dict[str, str]:
    libraries = {"polars": pl.__version__, "numpy": np.__version__, "msgspec": msgspec.__version__}
    return {"holdover": VERSION, **method(settings), "python": sys.version.split()[0], **libraries}


def check_tags(tags: Mapping[str, str]) -> None:
    for key in tags:
        if not re.fullmatch(r"[A-Za-z_][\w-]*", key, re.ASCII):
            raise UsageError(f"a tag's key is letters, digits, `_` and `-`, not {key!r}")
        if key in schema.ROUNDS.schema or key in ("class", "speaker", "age", "day"):
            raise UsageError(f"{key!r} is already a column to group by; give the tag another key")
