"""Spans out and summaries in, as JSON Lines, for a summariser that runs elsewhere."""

import json
import os
from collections.abc import Iterator
from itertools import islice

import msgspec
import polars as pl

from holdover import files
from holdover.errors import UsageError
from holdover.experiments.resummarise.job import Counts, Resummarising
from holdover.experiments.resummarise.saving import IMPORTED, Saving, save_cuts
from holdover.experiments.resummarise.spans import EVENTS_AT_ONCE, ROUNDS_AT_ONCE, read_spans, spans
from holdover.experiments.resummarise.summary import Summary, summaries_of
from holdover.fleet.compare.batches import batches
from holdover.fleet.compare.cuts import choose_cuts, stored_cuts
from holdover.llm import Failure, Reply
from holdover.readers.decoding.log import Log


def export_spans(job: Resummarising, path: str) -> Counts:
    if os.path.isfile(path) and os.path.getsize(path) and not _is_export(path):
        raise UsageError(f"{path} exists and is not an earlier export, or has summaries in it; name a new file")
    rounds, cuts = job.choose()
    save_cuts(job, cuts)
    counts = Counts(job.name, rounds.height, exported=path)
    with open(path, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
        for span in spans(job.store, rounds, job.masking):
            counts.add_input(span.tokens, span.tool_output)
            fields = {"input_tokens": span.tokens, "tool_output": span.tool_output, "input": span.text}
            stream.write(json.dumps({"round_id": span.round_id, **fields}) + "\n")
    return counts


def _is_export(path: str) -> bool:
    """Every line is looked at, since any one may have been given its summary."""
    with open(path, "rb") as stream:
        return all(
            line.startswith(b'{"round_id": ') and b'"input": ' in line and b'"summary":' not in line for line in stream
        )


class _Line(msgspec.Struct):
    round_id: str | None = None
    summary: str | None = None
    error: object = None
    input_tokens: int | None = None
    tool_output: bool | None = None

    @property
    def reply(self) -> Reply | Failure | None:
        """None if it is not done yet."""
        if self.error and not (self.summary or "").strip():
            return Failure(str(self.error)[:300])
        return None if self.summary is None else Reply(self.summary)


def import_summaries(job: Resummarising, path: str) -> Counts:
    if not files.exists(path):
        raise UsageError(f"{path}: no such file")
    saving, log = Saving(job, IMPORTED), Log(path)
    job = job.pinned()
    rounds, cuts = job.choose()
    sources = [rounds] if job.cut_every else [rounds, *choose_cuts(stored_cuts(job.store)).partition_by("cut_every")]
    known = {round_id for source in sources for round_id in source["round_id"]}
    counts, done, asked = Counts(job.name, 0, dry_run=job.dry_run), set(saving.done), set[str]()
    lines = _finished_lines(log, known, asked)
    answered = differing = 0
    with saving.as_they_come(counts) as save:
        while some := {str(line.round_id): line for line in islice(lines, ROUNDS_AT_ONCE)}:
            if not (answered or job.dry_run):
                saving.start(cuts)
            answered += len(some)
            again = {round_id: some.pop(round_id) for round_id in done & some.keys()}
            counts.already_done += len(again)
            differing += _count_differing(job, again)
            for source in sources:
                for summaries in _checked(job, source.filter(pl.col("round_id").is_in(list(some))), some):
                    save(summaries)
    if log.damage_report:
        job.warn(f"{path}: {log.damage_report}")
    if not answered:
        raise UsageError(f'{path} holds no summary; each line is {{"round_id": "...", "summary": "..."}}')
    if differing:
        job.warn(f"{differing} rounds already have another summary as {job.name!r}, which stays; see --replace")
    counts.rounds, counts.not_done = len(asked), len(asked) - answered
    saving.finish(pl.Series(list(asked), dtype=pl.String), counts)
    return counts


def _finished_lines(log: Log, known: set[str], asked: set[str]) -> Iterator[_Line]:
    """A line for each round that the file is done with, failures last. Adds every round that it names to `asked`."""
    summarised, failed = set[str](), dict[str, _Line]()
    for number, line in log.records(_Line):
        if line.round_id is None or line.round_id not in known:
            log.damage(number, f"`round_id` names no span of this store: {line.round_id!r:.60}")
            continue
        asked.add(line.round_id)
        if not (line.summary or "").strip():
            # A later line may be the retry that worked.
            failed |= {line.round_id: line} if line.reply is not None else {}
        elif line.round_id in summarised:
            log.damage(number, f"a second summary of round {line.round_id}; the first counts")
        else:
            summarised.add(line.round_id)
            yield line
    yield from (line for round_id, line in failed.items() if round_id not in summarised)


def _checked(job: Resummarising, rounds: pl.DataFrame, lines: dict[str, _Line]) -> Iterator[list[Summary]]:
    """The lines of these rounds, each held against its input."""
    for batch in batches(job.store, rounds, EVENTS_AT_ONCE, ROUNDS_AT_ONCE) if rounds.height else ():
        # These inputs go nowhere, so secrets need no mask.
        for read in read_spans(job.store, batch, job.masking._replace(send_secrets=True)):
            yield [
                summary._replace(input_tokens=line.input_tokens, tool_output=line.tool_output)
                for summary in summaries_of([(span, lines[span.round_id].reply or Reply("")) for span in read])
                for line in [lines[summary.round_id]]
            ]


def _count_differing(job: Resummarising, lines: dict[str, _Line]) -> int:
    # A redacted store holds the masked text, which says nothing of whether the line changed.
    if not lines or job.store.settings.redact:
        return 0
    stored = job.store.scan("summaries").filter(pl.col("round_id").is_in(list(lines)), summariser=job.name)
    pairs = stored.select("round_id", "text").collect().iter_rows()
    return sum(bool(lines[round_id].summary) and lines[round_id].summary != text for round_id, text in pairs)
