"""A store is scored by one method. This holds a run to it, or scores the whole store again by another."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from typing import Any

import msgspec
import numpy as np
import polars as pl

from holdover import schema
from holdover.batch import engines, tasks
from holdover.batch.summaries import score_summaries
from holdover.errors import HoldoverError, UsageError
from holdover.privacy.known import SAID, KnownSecrets, Scanner, messages
from holdover.privacy.tables import redact_remarks, redact_rows, redact_sessions, without_known, without_paths
from holdover.score import method
from holdover.settings import Settings
from holdover.store import owners, parquet, set_aside
from holdover.store.draft import Draft
from holdover.store.parts import FORMER
from holdover.store.state import Part
from holdover.version import VERSION

_POOL_FROM_EVENTS = 100_000
_PARTS_AT_ONCE = 32


def choose_settings(draft: Draft, chosen: Mapping[str, Any], rescore: bool) -> Settings | None:
    """The settings to score the store again with, or None if it stays as it is."""
    kept = draft.settings
    # What belongs to the old extractor does not carry over to a newly named one.
    base = replace(kept, thinking=False, language=None, cue_words={}) if "extractor" in chosen and rescore else kept
    wanted = replace(base, **chosen)
    if kept.redact and not wanted.redact:
        raise UsageError(f"{draft.root} is redacted, which cannot be undone; make a new store from the logs")
    if rescore and wanted.redact and not kept.redact:
        set_aside.check_none_before_redacting(draft.root)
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
    state = draft.state
    if mask:
        _mask_ledgers(draft)
    if settings.redact:
        draft.rewrite(FORMER, pl.lit(True), without_paths)
        draft.rewrite("runs", pl.col("error").is_not_null(), redact_errors)
    planned = [tasks.Rescoring(draft.root, settings, name, part, mask) for name, part in state.parts.items()]
    small = engine == "local" and draft.count("events") < _POOL_FROM_EVENTS
    with closing(engines.map_tasks(engine, tasks.rescore, planned, 0 if small else workers)) as results:
        for task, result in results:
            if isinstance(result, engines.Crash):
                raise HoldoverError(f"a worker died while scoring again ({result.cause}); the store is as it was")
            state.parts[task.name] = result
    names, state.index = list(state.parts), []
    draft.add_to_index(names)
    for start in range(0, len(names), _PARTS_AT_ONCE):
        owners.settle(draft, owners.holdings(draft, names[start : start + _PARTS_AT_ONCE])["key"])
    state.settings, state.method = asdict(settings), method(settings)
    rescore_summaries(draft, settings)
    draft.commit(forget=settings.redact)


@contextmanager
def keeping_summaries_scored(draft: Draft, arriving: Sequence[Part]) -> Iterator[None]:
    """Where taking in these parts changes a round's statements, other summarisers' fates are worked out again."""
    if not draft.count("summaries"):
        yield
        return
    rounds = parquet.scan(draft.root, (part.files["rounds"] for part in arriving if "rounds" in part.files), "rounds")
    summarised = (
        rounds.select("round_id").join(draft.scan("summaries"), on="round_id", how="semi").collect().to_series()
    )

    def statements() -> pl.DataFrame:
        near = draft.scan_parts(draft.parts_with(summarised), "statements")
        theirs = near.filter(pl.col("round_id").is_in(summarised.implode()))
        return theirs.select("round_id", "item_id", "text", schema.class_bits(pl.col("classes"))).collect()

    before = statements()
    yield
    changed = pl.concat([before, statements()]).unique(keep="none")["round_id"]
    if len(changed):
        rescore_summaries(draft, draft.settings, changed)


def rescore_summaries(draft: Draft, settings: Settings, round_ids: pl.Series | None = None) -> None:
    """Of all rounds, or of these. Fates stay as they are where a corrected reader has taken their round away."""
    chosen = pl.lit(True) if round_ids is None else pl.col("round_id").is_in(round_ids.implode())
    for file in draft.state.files_of("summaries"):
        if (summaries := parquet.scan(draft.root, [file], "summaries").filter(chosen).collect()).is_empty():
            continue
        fates = score_summaries(draft, summaries, settings)
        near = draft.scan_parts(draft.parts_with(summaries["round_id"]), "rounds").select("round_id").collect()
        known = summaries.join(pl.concat([near, fates.select("round_id")]), on="round_id", how="semi")
        pair = pl.concat_str("round_id", "summariser", separator=" ")
        draft.rewrite("summary_fates", pair.is_in(known.filter(status="scored").select(pair).to_series().implode()))
        draft.append("summary_fates", fates)


def _mask_ledgers(draft: Draft) -> None:
    """Before the parts are, while `sessions` still knows the repositories' names."""
    sessions = draft.scan("sessions").select(*schema.READING, "store_id", "session_id", "project").collect()
    known = KnownSecrets(_quoted_by_paid_rows(draft))
    for table in schema.PAID:
        draft.rewrite(table.name, pl.lit(True), lambda rows: redact_rows(without_known(rows, known), sessions))

    def mask_events(events: pl.DataFrame) -> pl.DataFrame:
        projects = sessions.unique("session_id").select("session_id", "project")
        theirs = events.select(*schema.READING, "session_id").unique().join(projects, on="session_id", how="left")
        return redact_sessions(theirs, events, schema.ROUNDS.empty())[1]

    draft.rewrite(FORMER, pl.lit(True), mask_events)


def _quoted_by_paid_rows(draft: Draft) -> Iterator[str]:
    """The messages and summaries that hold a secret, of the sessions that have such rows."""
    paid = pl.concat(draft.scan(table.name).select("store_id") for table in schema.PAID).unique().collect()["store_id"]
    theirs = pl.col("store_id").is_in(paid.implode())
    names = draft.parts_with(paid)
    for events in (*(draft.scan_parts([name], "events") for name in names), draft.scan(FORMER)):
        yield from Scanner().with_secrets(messages(events.filter(theirs).select(SAID).collect()))
    yield from Scanner().with_secrets(draft.scan("summaries").select("text").collect().to_series())


def redact_errors(runs: pl.DataFrame) -> pl.DataFrame:
    return runs.with_columns(error=redact_remarks(runs.select(detail="error"))["detail"])


def versions(settings: Settings) -> dict[str, str]:
    libraries = {"polars": pl.__version__, "numpy": np.__version__, "msgspec": msgspec.__version__}
    return {"holdover": VERSION, **method(settings), "python": sys.version.split()[0], **libraries}
