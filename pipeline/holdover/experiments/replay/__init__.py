"""Asks a model a later turn again: as it was, with a lost statement restored, and with an unrelated one restored."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, partial
from itertools import islice

import msgspec
import polars as pl
from msgspec.structs import asdict, replace

from holdover import schema
from holdover.errors import HoldoverError, UsageError
from holdover.experiments.replay.replies import ERROR_RATE, compare_replies
from holdover.experiments.replay.suspects import Mask, Suspect, pick_suspects
from holdover.llm import Failure, Model, ask_all
from holdover.privacy.masking import for_model
from holdover.privacy.tables import redact_rows, without_known
from holdover.score import method
from holdover.session.scored import Receipt, ScoredSession
from holdover.settings import Settings
from holdover.store.draft import open_draft
from holdover.store.state import locate
from holdover.text.tokens import estimated_tokens

CONDITIONS = ("as_it_was", "restored", "control")
# The number makes each repeat a new prompt. A model without randomness would otherwise give one answer five times.
INSTRUCTIONS = (
    "You are the coding agent in the conversation below (replay {repeat}). Answer the user's last message in a few "
    "sentences. You cannot run tools. End with one line: DECISION: and what you will do, in at most twelve words."
)


@dataclass(frozen=True)
class Replaying:
    model: Model
    suspects: int = 4
    repeats: int = 5
    budget: int = 60
    context_tokens: int = 16_000
    round: int | None = None
    items: Sequence[str] = ()
    redact: bool = False
    send_secrets: bool = False
    dry_run: bool = False


class Replayed(msgspec.Struct, kw_only=True):
    store_id: str
    item_id: str
    round_id: str
    address: str
    text: str
    classes: list[str]
    round: int
    turn: str
    turn_address: str
    model: str
    repeats: int
    # The rest is empty in a dry run.
    verdict: str | None = None
    detail: str | None = None
    p_value: float | None = None
    as_it_was: list[str] = []
    restored: list[str] = []
    control: list[str] = []


class Plan(msgspec.Struct):
    suspects: int
    calls: int
    input_tokens: int


class Replays(msgspec.Struct):
    receipt: Receipt
    dry_run: bool
    error_rate: float
    plan: Plan
    replays: list[Replayed]
    notes: list[str]


def replay(session: ScoredSession, job: Replaying, keep: Callable[[Replayed], None]) -> Replays:
    """`keep` is given each result as soon as it is paid for."""
    calls = len(CONDITIONS) * job.repeats
    if job.budget < calls:
        raise UsageError(f"one suspect takes {calls} calls, and the budget is {job.budget}; raise --budget")
    mask = partial(
        for_model, names=session.names, known=session.secrets, redact=job.redact, send_secrets=job.send_secrets
    )
    picked = pick_suspects(session, job.round, list(job.items), job.context_tokens, mask)
    suspects = list(islice(picked, len(job.items) or job.suspects))
    affordable = suspects[: job.budget // calls]
    results, tokens = [], 0
    for suspect in affordable:
        requests = _requests(suspect, job, mask)
        tokens += sum(estimated_tokens(f"{text}{instructions}") for _, _, text, instructions in requests)
        result = _describe(suspect, job) if job.dry_run else _ask(suspect, requests, job)
        results.append(session.redact(result) if job.redact else result)
        if not job.dry_run:
            keep(results[-1])
    notes = []
    if unpaid := len(suspects) - len(affordable):
        notes.append(f"The budget of {job.budget} calls left {unpaid} of {len(suspects)} suspects unasked.")
    if not suspects:
        notes.append("No lost statement has a later user turn under a readable summary, so there is nothing to replay.")
    receipt = session.receipt(job.redact, no_model=False)
    plan = Plan(len(affordable), calls * len(affordable), tokens)
    return Replays(session.redact(receipt) if job.redact else receipt, job.dry_run, ERROR_RATE, plan, results, notes)


def _requests(suspect: Suspect, job: Replaying, mask: Mask) -> list[tuple[str, int, str, str]]:
    """The conditions take turns, so that a drift of the model over time falls on all alike."""
    masked = cache(lambda restored: mask([suspect.prompt(restored)])[0])
    requests = []
    for repeat in range(job.repeats):
        shown = (None, suspect.statement.text, suspect.controls[repeat % len(suspect.controls)])
        for condition, restored in zip(CONDITIONS, shown, strict=True):
            requests.append((condition, repeat, masked(restored), INSTRUCTIONS.format(repeat=repeat + 1)))
    return requests


def _describe(suspect: Suspect, job: Replaying) -> Replayed:
    statement = suspect.statement
    return Replayed(
        **{
            name: getattr(statement, name) for name in ("store_id", "item_id", "round_id", "address", "text", "classes")
        },
        round=statement.cut,
        turn=suspect.turn.text,
        turn_address=suspect.turn.address,
        model=job.model.label,
        repeats=job.repeats,
    )


def _ask(suspect: Suspect, requests: list[tuple[str, int, str, str]], job: Replaying) -> Replayed:
    replies: dict[str, list[str]] = {condition: [] for condition in CONDITIONS}
    failures = []
    with closing(ask_all(job.model, requests, lambda request: request[2:], tool_requests=True)) as answers:
        for (condition, *_), reply in sorted(answers, key=lambda answer: answer[0][1]):
            if isinstance(reply, Failure) and reply.fatal:
                raise HoldoverError(f"stopped: {reply.cause}")
            if isinstance(reply, Failure) or not reply.text.strip():
                failures.append(reply.cause if isinstance(reply, Failure) else "an empty reply")
            else:
                replies[condition].append(reply.text.strip())
    finding = compare_replies(**replies, shown=[suspect.statement.text, *suspect.controls[: job.repeats]])
    failed = f"; {len(failures)} calls failed ({failures[0]})" if failures else ""
    return replace(_describe(suspect, job), **finding._replace(detail=finding.detail + failed)._asdict(), **replies)


def save_replay(store: str | None, session: ScoredSession, result: Replayed, warn: Callable[[str], None]) -> None:
    """Add a result. Earlier ones for the same statement stay, as they were paid for."""
    row = pl.DataFrame([asdict(result) | {"made": datetime.now(UTC)}], schema.REPLAYS.schema)
    with open_draft(locate(store), warn, (Settings(), method(Settings()))) as draft:
        if draft.is_erased(result.store_id):
            warn("this session was erased from the store, so its replays are not kept")
            return
        if draft.settings.redact:
            projects = row.select("store_id", project=pl.lit(session.project, pl.String))
            row = redact_rows(without_known(row, session.secrets), projects)
        draft.append("replays", row)
        draft.commit()
