"""A judge labels a sample of sentences, and the labels correct the rates of the whole fleet."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import polars as pl

from holdover.errors import UsageError
from holdover.experiments.audit.agreement import Agreement, agreement
from holdover.experiments.audit.forecast import expected_margins
from holdover.experiments.audit.judging import GivenUp, Judging, Question
from holdover.experiments.audit.prompt import Answers
from holdover.experiments.audit.questions import Call, Masking, questions
from holdover.experiments.audit.sample import PER_CALL, Sample, draw, eligible_rounds, pair_up
from holdover.experiments.audit.saving import sample_id, save
from holdover.fleet.audit import Audited, read_audit, with_estimates
from holdover.fleet.rates import When
from holdover.llm import Model
from holdover.schema.labels import DRAWS, LABELS
from holdover.settings import ORIGINAL
from holdover.store.tables import Tables
from holdover.text.tokens import estimated_tokens

DEFAULT_BUDGET = 100
_SAVE_EVERY_SECONDS = 20
_TOKENS_PER_ANSWER = 6
_CALL = ["sample", "call", "summariser"]


@dataclass(frozen=True)
class Audit:
    store: Tables
    # None for the fleet's rates. One is compared with the harness's own, and two with each other.
    summarisers: Sequence[str] = ()
    budget: int = DEFAULT_BUDGET
    seed: int = 0
    since: When = None
    until: When = None
    # Also draw from rounds that a sample covers already, to narrow the intervals.
    more: bool = False
    redact: bool = False
    send_secrets: bool = False
    # In place of the name that the model has.
    judge: str | None = None
    warn: Callable[[str], None] = lambda message: None
    progress: Callable[[int, int], None] = lambda done, total: None

    @property
    def masking(self) -> Masking:
        return Masking(self.redact or self.store.settings.redact, self.send_secrets)


class Forecast(msgspec.Struct):
    calls: int
    # Those of the calls that an earlier run left undone.
    resumed: int
    sentences: int
    # The rounds that the new sample speaks for.
    rounds: int
    input_tokens: int
    output_tokens: int
    # For each class, about half the width of the new sample's interval.
    margins: dict[str, float | None]


class Outcome(msgspec.Struct):
    judge: str
    summarisers: Sequence[str]
    # Of this run or sheet.
    sampled: int
    labelled: int
    # Of all that the judge has labelled.
    rounds: int
    rounds_covered: int
    classes: list[Agreement]
    calls: int = 0
    calls_missing: int = 0
    calls_failed_controls: int = 0
    calls_left: int = 0


class _Plan(NamedTuple):
    sample: Sample | None
    # A row for each draw and summariser that is to be asked, in order.
    asked: pl.DataFrame
    # Only the stray calls of a sample that is all but done are left.
    leftovers: bool


def forecast(job: Audit, model: Model) -> Forecast:
    """What `audit` would spend, with no call made."""
    judge = job.judge or model.label
    plan = _plan(job, judge)
    posed = [question for _, question in _questions(job, plan)]
    resumed = plan.asked.filter(pl.col("sample") != (sample_id(plan.sample, judge) if plan.sample else ""))
    return Forecast(
        calls=len(posed),
        resumed=resumed.n_unique(_CALL),
        sentences=plan.asked.height,
        rounds=plan.sample.frame.height if plan.sample else 0,
        input_tokens=sum(estimated_tokens(question.prompt) for question in posed),
        output_tokens=_TOKENS_PER_ANSWER * sum(len(question.items) + len(question.claims) for question in posed),
        margins=expected_margins(plan.sample.draws) if plan.sample and not job.summarisers else {},
    )


def audit(job: Audit, model: Model) -> Outcome:
    """Finish what earlier runs left undone, then sample the rounds that no sample of this judge covers."""
    judge = job.judge or model.label
    plan = _plan(job, judge)
    judging, planned = Judging[Call](model, job.budget), plan.asked.n_unique(_CALL)
    waiting: list[tuple[Call, Answers]] = []
    labelled, saved = 0, time.monotonic()
    try:
        for call, answers in judging.answers(_questions(job, plan)):
            waiting.append((call, answers))
            labelled += call.draws.height
            job.progress(judging.passed + len(judging.wrong) + len(judging.missing), planned)
            if time.monotonic() - saved > _SAVE_EVERY_SECONDS:
                _save(job, judge, plan.sample, waiting)
                saved = time.monotonic()
    except GivenUp:
        # A call that can never succeed must not fail every night's job.
        if not plan.leftovers:
            raise
    finally:
        _save(job, judge, plan.sample, waiting)
    for what, calls in (("failed the controls", judging.wrong), ("gave no answer", judging.missing)):
        for call, cause in calls[:3]:
            job.warn(f"a call on {call.draws['store_id'][0]} {what}, and counts as missing: {cause}")
    return msgspec.structs.replace(
        outcome(job, judge, plan.asked.height, labelled),
        calls=judging.calls,
        calls_missing=len(judging.missing),
        calls_failed_controls=len(judging.wrong),
        calls_left=planned - judging.passed - len(judging.wrong) - len(judging.missing),
    )


def outcome(job: Audit, judge: str, sampled: int, labelled: int) -> Outcome:
    pair = pair_up(job.summarisers)
    audited, rounds = read_audit(job.store, judge, pair), eligible_rounds(job.store, pair, job.since, job.until)
    agreed = agreement(with_estimates(job.store, audited.labels)) if pair == (ORIGINAL,) else []
    return Outcome(judge, pair, sampled, labelled, rounds.height, rounds.filter(audited.covered()).height, agreed)


def _plan(job: Audit, judge: str) -> _Plan:
    pair = pair_up(job.summarisers)
    if job.budget < len(pair):
        raise UsageError(f"the budget must be at least {len(pair)}, a call for each summary")
    rounds, earlier = eligible_rounds(job.store, pair, job.since, job.until), read_audit(job.store, judge, pair)
    wanted = pl.col("round_id").is_in(rounds["round_id"].implode())
    untried, skipped = (side.filter(wanted) for side in _undone(job.store, earlier, pair))
    left = job.budget - untried.n_unique(_CALL)
    uncovered = rounds if job.more else rounds.filter(~earlier.covered())
    sample, asked = None, [untried]
    # A sample speaks for its rounds from then on, so it waits for a run that can give it a fair part of the budget.
    if uncovered.height and left >= max(job.budget / 2, len(pair)):
        sample = draw(job.store, uncovered, earlier, pair, left // len(pair) * PER_CALL, PER_CALL, job.seed)
        named = pl.lit(sample_id(sample, judge)).alias("sample")
        asked.append(_to_ask(sample.draws.with_columns(named), sample.frame.with_columns(named), pair))
    rows = pl.concat([*asked, skipped]).filter(pl.struct(_CALL).rle_id() < job.budget)
    done = earlier.draws["answered"].sum()
    return _Plan(sample, rows, sample is None and 4 * rows.height <= done * len(pair))


def _undone(store: Tables, earlier: Audited, pair: Sequence[str]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The draws of the calls that no run reached; and those that failed, which only a spare budget is spent on."""
    theirs = pl.col("sample").is_in(earlier.draws["sample"].unique().implode())
    frames, labels = (store.scan(name).filter(theirs).collect() for name in ("samples", "labels"))
    latest = frames.sort("made")["sample"].last()
    asked = _to_ask(earlier.draws, frames.unique(["sample", "round_id"]), pair)
    answered = pl.struct("sample", "address", "summariser")
    asked = asked.with_columns(done=answered.is_in(labels.select(answered).to_series().implode()))
    untried = pl.col("call") >= pl.col("call").filter("done").max().over("sample").fill_null(0)
    undone = asked.with_columns(untried=untried).filter(~pl.col("done")).drop("done")
    failed = undone.filter(~pl.col("untried"), pl.col("sample").eq_missing(latest))
    return undone.filter("untried").drop("untried"), failed.drop("untried")


def _to_ask(draws: pl.DataFrame, frames: pl.DataFrame, pair: Sequence[str]) -> pl.DataFrame:
    return (
        DRAWS.conform(draws)
        .join(frames.select("sample", "round_id", "expected"), on=["sample", "round_id"])
        .with_columns(round_calls=pl.col("call").n_unique().over("sample", "round_id"))
        .join(pl.DataFrame({"summariser": pair}), how="cross")
        # Ids are digests, so this order tells nothing of the sentences.
        .sort(*_CALL, "item_id")
    )


def _questions(job: Audit, plan: _Plan) -> Iterable[tuple[Call, Question]]:
    return questions(job.store, plan.asked, job.masking, paired=len(pair_up(job.summarisers)) > 1)


def _save(job: Audit, judge: str, sample: Sample | None, waiting: list[tuple[Call, Answers]]) -> None:
    if not waiting:
        return
    columns = {name: LABELS.schema[name] for name in ("classes", "verdict")}
    labels = [call.draws.hstack(pl.DataFrame(answers.sentences, columns, orient="row")) for call, answers in waiting]
    claims = [
        call.claims.with_columns(invented=pl.Series(answers.invented, dtype=pl.Boolean))
        for call, answers in waiting
        if call.claims is not None
    ]
    waiting.clear()
    save(job.store, judge, sample, pl.concat(labels), pl.concat(claims) if claims else None, job.warn)
