"""Asks a model for summaries: from this process, or from workers that each take some sessions."""

import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import polars as pl

from holdover.batch import engines
from holdover.experiments.resummarise.carried import carried
from holdover.experiments.resummarise.job import Resummarising
from holdover.experiments.resummarise.saving import SAVE_CHARS, SAVE_SECONDS
from holdover.experiments.resummarise.spans import (
    EVENTS_AT_ONCE,
    ROUNDS_AT_ONCE,
    Masking,
    Span,
    as_previous,
    read_spans,
)
from holdover.experiments.resummarise.summary import Summary, summaries_of
from holdover.fleet.compare.batches import batches
from holdover.llm import Failure, Model, Reply, ask_all
from holdover.privacy.masking import for_model
from holdover.store.tables import Tables

# A worker's summaries reach the store when its task ends, so each worker gets many small tasks.
_TASKS_A_WORKER, _ROUNDS_A_TASK = 32, 200
_BROKEN_CHAIN = Failure("an earlier summary of its chain failed")

Replied = tuple[Span, Reply | Failure]


class Asking(NamedTuple):
    store: Tables
    model: Model
    prompt: str | None
    masking: Masking
    # For a chain, the name under which its earlier summaries are stored.
    chain: str | None
    # In place of a model: the characters of carry-over to add to the harness's summary.
    carry_over: int | None


class Task(NamedTuple):
    asking: Asking
    rounds: pl.DataFrame


def summaries(job: Resummarising, asking: Asking, rounds: pl.DataFrame) -> Generator[list[Summary]]:
    """These rounds' summaries, some at a time as they come. A fatal failure ends them."""
    done = count(1)
    if not job.in_workers:
        replies = _replies(asking, batches(job.store, rounds, EVENTS_AT_ONCE, ROUNDS_AT_ONCE))
        yield from _in_groups(replies, lambda: job.progress(next(done), rounds.height))
        return
    engine = job.engine or "local"
    workers = job.workers or engines.cores(engine)
    size = min(_ROUNDS_A_TASK, rounds.height // (workers * _TASKS_A_WORKER) + 1)
    asking = asking._replace(store=Tables(job.store.path), model=replace(asking.model, concurrency=1))
    tasks = [Task(asking, batch) for batch in batches(job.store, rounds, EVENTS_AT_ONCE, size)]
    with closing(engines.map_tasks(engine, do_task, tasks, workers)) as results:
        for task, result in results:
            if isinstance(result, engines.Crash):
                job.warn(f"a worker died ({result.cause}); running again tries its {task.rounds.height} rounds")
                continue
            yield result
            for _ in result:
                job.progress(next(done), rounds.height)
            if any(summary.fatal for summary in result):
                return


def do_task(task: Task) -> list[Summary]:
    return [summary for group in _in_groups(_replies(task.asking, [task.rounds])) for summary in group]


def _in_groups(replies: Generator[Replied], on_reply: Callable[[], None] = lambda: None) -> Iterator[list[Summary]]:
    """Checking summaries one by one would cost more than a quick command does."""
    waiting: list[Replied] = []
    chars, due = 0, time.monotonic() + SAVE_SECONDS
    try:
        with closing(replies):
            for span, reply in replies:
                waiting.append((span, reply))
                on_reply()
                chars += len(span.body) + len(span.context)
                if chars >= SAVE_CHARS or len(waiting) >= ROUNDS_AT_ONCE or time.monotonic() >= due:
                    group, waiting = summaries_of(waiting), []
                    yield group
                    chars, due = 0, time.monotonic() + SAVE_SECONDS
    except (Exception, KeyboardInterrupt):
        # What was paid for goes to the store before the error ends the run.
        if waiting:
            yield summaries_of(waiting)
        raise
    if waiting:
        yield summaries_of(waiting)


def _replies(asking: Asking, groups: Iterable[pl.DataFrame]) -> Generator[Replied]:
    store = asking.store
    if asking.carry_over:
        for rounds in groups:
            unmasked = chain.from_iterable(read_spans(store, rounds, Masking(send_secrets=True)))
            yield from carried(store, rounds, unmasked, asking.carry_over)
        return
    read = (read_spans(store, rounds, asking.masking) for rounds in groups)
    if asking.chain is None:
        yield from _ask(asking, (span for batch in read for spans in batch for span in spans))
        return
    for batch in read:
        made, following = dict[str, str](), dict[str, Span]()
        for spans in batch:
            if not (yield from _chain(asking, spans, made, following)):
                return
        yield from ((span, _BROKEN_CHAIN) for span in following.values())


def _ask(asking: Asking, spans: Iterable[Span]) -> Generator[Replied]:
    return ask_all(asking.model, spans, lambda span: (span.text, asking.prompt))


def _chain(
    asking: Asking, spans: list[Span], made: dict[str, str], following: dict[str, Span]
) -> Generator[Replied, None, bool]:
    """In waves, each of the rounds whose previous summary is there. False after a fatal failure.

    By a round's id, `made` has its summary until that is used, and `following` the span that waits for it.
    """
    stored = asking.store.scan("summaries").filter(
        pl.col("round_id").is_in([span.previous_id for span in spans if span.previous_id]),
        summariser=asking.chain,
        status="scored",
    )
    made |= stored.select("round_id", "text").collect().rows()
    following |= {span.previous_id: span for span in spans if span.previous_id}
    wave, fatal = [span for span in spans if span.previous_id is None], False
    while not fatal:
        ready = [round_id for round_id in following if round_id in made]
        # A stored summary may be of a run that sent secrets.
        texts = for_model(as_previous([made.pop(round_id) for round_id in ready]), **asking.masking._asdict())
        wave += [following.pop(round_id)._replace(previous=text) for round_id, text in zip(ready, texts, strict=True)]
        if not wave:
            break
        with closing(_ask(asking, wave)) as replies:
            for span, reply in replies:
                if isinstance(reply, Failure):
                    fatal |= reply.fatal
                elif reply.text.strip():
                    made[span.round_id] = reply.text
                yield span, reply
        wave = []
    return not fatal
