"""Runs another summariser over a store's spans, exports the spans for one, or imports its summaries."""

import json
from contextlib import closing

import polars as pl
from xxhash import xxh3_64_hexdigest

from holdover.errors import HoldoverError, UsageError
from holdover.experiments.resummarise import calls
from holdover.experiments.resummarise.exchange import export_spans, import_summaries
from holdover.experiments.resummarise.job import Counts, Resummarising
from holdover.experiments.resummarise.prompt import DEFAULT_PROMPT
from holdover.experiments.resummarise.saving import Saving
from holdover.experiments.resummarise.spans import spans
from holdover.llm import Model
from holdover.text.tokens import estimated_tokens

__all__ = ["DEFAULT_PROMPT", "Counts", "Resummarising", "resummarise"]


def resummarise(
    job: Resummarising, model: Model, prompt: str | None = None, export: str | None = None, source: str | None = None
) -> Counts:
    """Get summaries from the model or from the file `source`, or write the spans to the file `export`."""
    ways = sum(map(bool, (model.is_named, export, source, job.carry_over)))
    if ways > 1 or not (ways or job.dry_run):
        raise UsageError("give one of --command, --endpoint, --export, --from and --carry-over")
    if job.in_workers and not (model.command or job.carry_over):
        raise UsageError("--workers and --engine are for a --command; an endpoint or a function takes --concurrency")
    if export and job.chain:
        raise UsageError("a chain cannot be exported, as each input needs the summary before it")
    if source:
        return import_summaries(job, source)
    if export and not job.dry_run:
        return export_spans(job, export)
    return _summarise(job, model, prompt or (DEFAULT_PROMPT if model.endpoint else None))


def _summarise(job: Resummarising, model: Model, prompt: str | None) -> Counts:
    """Ask for each summary that the store does not have yet."""
    saving = Saving(job, _recipe(job, model, prompt) if model.is_named or job.carry_over else None)
    job = job.pinned()
    rounds, cuts = job.choose()
    to_do = rounds.filter(~pl.col("round_id").is_in(saving.done.implode()))
    counts = Counts(job.name, rounds.height, rounds.height - to_do.height, dry_run=job.dry_run)
    prompt_tokens = estimated_tokens(prompt or "")
    if job.dry_run:
        for span in spans(job.store, to_do, job.masking):
            counts.add_input(span.tokens + prompt_tokens, span.tool_output)
        counts.calls = 0 if job.carry_over else to_do.height
        return counts

    saving.start(cuts)
    asking = calls.Asking(job.store, model, prompt, job.masking, saving.name if job.chain else None, job.carry_over)
    fatal = []
    with saving.as_they_come(counts) as save, closing(calls.summaries(job, asking, to_do)) as groups:
        for group in groups:
            # The run is at fault in a fatal failure, and not the summariser, so its round stays to be done.
            fatal += [summary.detail for summary in group if summary.fatal]
            save(made := [summary for summary in group if not summary.fatal])
            for summary in made:
                counts.add_input((summary.input_tokens or 0) + prompt_tokens, bool(summary.tool_output))
    if fatal:
        raise HoldoverError(f"stopped: {fatal[0]}. What was made is kept, and running again resumes")
    saving.finish(rounds["round_id"], counts)
    return counts


def _recipe(job: Resummarising, model: Model, prompt: str | None) -> str:
    """A digest of all that makes one summariser, so that two never share a name."""
    named = [model.command, model.endpoint, model.label if model.function else model.model, prompt]
    ways = {"chain": job.chain, "cut_every": job.cut_every, "carry_over": job.carry_over}
    return xxh3_64_hexdigest(json.dumps(named + [way for way in ways.items() if way[1]]).encode())
