"""Runs another summariser over a store's spans, exports the spans for one, or imports its summaries."""

import json
import os
import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import msgspec
import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover import files
from holdover.batch import summaries as results
from holdover.batch.job import Job, upgrade
from holdover.batch.summaries import Summary
from holdover.errors import HoldoverError, UsageError
from holdover.experiments.resummarise.spans import Span, sample_rounds, spans
from holdover.fleet.rates import When, select_rounds
from holdover.llm import Failure, Model, Reply, ask_all
from holdover.readers.decoding.log import Log
from holdover.settings import ORIGINAL
from holdover.store.draft import open_draft
from holdover.store.tables import Tables
from holdover.text.tokens import estimated_tokens

DEFAULT_PROMPT = (
    "Summarise this conversation between a user and a coding agent. The summary will replace the conversation, "
    "and the agent must be able to carry on the work from it alone."
)
# Summaries cost money, so they are saved this often, or as soon as this much text is waiting.
SAVE_SECONDS, SAVE_CHARS = 10.0, 32 << 20
_IMPORTED = "imported"


@dataclass(frozen=True)
class Resummarising:
    store: Tables
    name: str
    sample: int | None = None
    seed: int = 0
    since: When = None
    until: When = None
    redact: bool = False
    replace: bool = False
    warn: Callable[[str], None] = lambda message: None
    progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        if self.name == ORIGINAL or not re.fullmatch(r"\w[\w.+-]*", self.name):
            raise UsageError(f"a summariser's name is letters, digits, `.`, `+` and `-`, and not {ORIGINAL!r}")

    def rounds(self) -> pl.DataFrame:
        return sample_rounds(select_rounds(self.store, self.since, self.until), self.sample, self.seed)


def summarise(job: Resummarising, model: Model, prompt: str | None, dry_run: bool = False) -> dict[str, Any]:
    """Ask for each summary that the store does not have yet. Gives the counts."""
    prompt = prompt or (DEFAULT_PROMPT if model.endpoint else None)
    recipe = xxh3_64_hexdigest(json.dumps([model.command, model.endpoint, model.model, prompt]).encode())
    rounds = job.rounds()
    done = _done(job, recipe if model.command or model.endpoint else None)
    to_do = rounds.filter(~pl.col("round_id").is_in(done.implode()))
    counts = _Counts(job.name, rounds.height, to_do.height, estimated_tokens(prompt or ""))
    inputs = map(counts.given, spans(job.store, to_do, job.redact))
    if dry_run:
        return counts.document(dry_run=True, calls=sum(1 for _ in inputs))

    fatal = []

    def summaries(replies: Iterable[tuple[Span, Reply | Failure]]) -> Iterator[Summary]:
        for number, (span, reply) in enumerate(replies, 1):
            job.progress(number, to_do.height)
            if isinstance(reply, Failure) and reply.fatal:
                fatal.append(reply.cause)
            yield Summary(span.round_id, span.store_id, *_text_or_cause(reply), span.tokens, span.tool_output)

    with closing(ask_all(model, inputs, lambda span: (span.text, prompt))) as replies:
        _save_as_they_come(job, recipe, map(counts.made, summaries(replies)))
    if fatal:
        raise HoldoverError(f"stopped: {fatal[0]}. What was made is kept, and running again resumes")
    return counts.document()


def export_spans(job: Resummarising, path: str) -> dict[str, Any]:
    rounds = job.rounds()
    counts = _Counts(job.name, rounds.height, rounds.height)
    if os.path.isfile(path) and os.path.getsize(path) and not _is_export(path):
        raise UsageError(f"{path} exists and is not an earlier export; name a new file")
    with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        for span in map(counts.given, spans(job.store, rounds, job.redact)):
            fields = {"input_tokens": span.tokens, "tool_output": span.tool_output, "input": span.text}
            stream.write(json.dumps({"round_id": span.round_id, **fields}) + "\n")
    return counts.document(exported=path)


def _is_export(path: str) -> bool:
    with open(path, "rb") as stream:
        line = stream.readline()
    return line.startswith(b'{"round_id": ') and b'"input": ' in line and b'"summary": ' not in line


class _Imported(msgspec.Struct):
    round_id: str | None = None
    summary: str | None = None
    input_tokens: int | None = None
    tool_output: bool | None = None


def import_summaries(job: Resummarising, path: str, dry_run: bool = False) -> dict[str, Any]:
    if not files.exists(path):
        raise UsageError(f"{path}: no such file")
    _done(job, _IMPORTED)
    known, log = dict(job.rounds().select("round_id", "store_id").rows()), Log(path)
    found: dict[str, Summary] = {}
    for line, row in log.records(_Imported):
        if row.round_id is None or row.round_id not in known:
            log.damage(line, f"`round_id` names no span of this store: {row.round_id!r:.60}")
        elif row.round_id in found:
            log.damage(line, f"a second summary of round {row.round_id}; the first counts")
        else:
            reply = _text_or_cause(Reply(row.summary or ""))
            found[row.round_id] = Summary(row.round_id, known[row.round_id], *reply, row.input_tokens, row.tool_output)
    if log.damage_report:
        job.warn(f"{path}: {log.damage_report}")
    if not any(summary.text for summary in found.values()):
        raise UsageError(f'{path} holds no summary; each line is {{"round_id": "...", "summary": "..."}}')
    counts = _Counts(job.name, len(found), len(found))
    summaries = [counts.made(summary) for summary in found.values()]
    if not dry_run:
        _save_as_they_come(job, _IMPORTED, summaries)
    return counts.document(dry_run=dry_run)


def _done(job: Resummarising, recipe: str | None) -> pl.Series:
    """The rounds that have a summary under this name. One name never mixes two recipes."""
    earlier = job.store.scan("summaries").filter(summariser=job.name, status="scored")
    found = earlier.select("round_id", "recipe").collect()
    if job.replace:
        return found["round_id"].clear()
    if recipe and (found["recipe"] != recipe).any():
        raise UsageError(f"{job.name!r} was made by another command, model or prompt; use a new name, or --replace")
    return found["round_id"]


def _text_or_cause(reply: Reply | Failure) -> tuple[str | None, str | None]:
    if isinstance(reply, Failure):
        return None, reply.cause
    return (reply.text, None) if reply.text.strip() else (None, "the summary is empty")


def _save_as_they_come(job: Resummarising, recipe: str, summaries: Iterable[Summary]) -> None:
    # Before the first summary is asked for, so that a failure here loses none.
    with open_draft(job.store.path, job.warn) as draft:
        upgrade(draft, Job(warn=job.warn))
    waiting: list[Summary] = []
    replace, chars, due = job.replace, 0, time.monotonic() + SAVE_SECONDS

    def save() -> None:
        nonlocal replace
        with open_draft(job.store.path, job.warn) as draft:
            results.save(draft, job.name, recipe, waiting, replace=replace)
        waiting.clear()
        replace = False

    try:
        for summary in summaries:
            waiting.append(summary)
            chars += len(summary.text or "")
            if chars >= SAVE_CHARS or time.monotonic() >= due:
                save()
                chars, due = 0, time.monotonic() + SAVE_SECONDS
    finally:
        if waiting:
            save()


class _Counts:
    def __init__(self, name: str, rounds: int, to_do: int, prompt_tokens: int = 0) -> None:
        self._head = {"summariser": name, "rounds": rounds, "already_done": rounds - to_do}
        self._prompt_tokens = prompt_tokens
        self._sums = dict.fromkeys(("scored", "input_tokens", "largest_input_tokens", "without_tool_output"), 0)
        self._causes: Counter[str] = Counter()

    def given(self, span: Span) -> Span:
        tokens, sums = span.tokens + self._prompt_tokens, self._sums
        sums["input_tokens"] += tokens
        sums["largest_input_tokens"] = max(sums["largest_input_tokens"], tokens)
        sums["without_tool_output"] += not span.tool_output
        return span

    def made(self, summary: Summary) -> Summary:
        if summary.detail:
            self._causes[summary.detail] += 1
        else:
            self._sums["scored"] += 1
        return summary

    def document(self, **more: Any) -> dict[str, Any]:
        failures = {"unknown": self._causes.total(), "failures": dict(self._causes.most_common(5))}
        return {**self._head, **self._sums, **failures, "dry_run": False, **more}
