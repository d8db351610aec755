"""What one session's compactions dropped and its summaries did not keep."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from holdover import extract
from holdover.errors import UsageError
from holdover.schema import unjudged_share, with_summaries
from holdover.session.scored import ScoredSession, iso
from holdover.settings import CLASSES, DEFAULT_LIMIT, MAX_LIMIT, ORDERS, SURVIVAL_RULES, check_choice
from holdover.survival.fates import SURVIVED

ACTIONS_WITHIN = 8
_ITEM_KEYS = ("classes", "round", "text", "event_id", "sequence", "timestamp", "model", "address", "speaker", "line")
_FATE_KEYS = ("p_conveyed", "passage")


@dataclass(frozen=True)
class Question:
    classes: Sequence[str] = ()
    round: int | None = None
    limit: int = DEFAULT_LIMIT
    survival: str = "quoted"
    order: str = "lost"
    redact: bool = False

    def __post_init__(self) -> None:
        for name in self.classes:
            check_choice("class", name, CLASSES)
        check_choice("survival rule", self.survival, SURVIVAL_RULES)
        check_choice("order", self.order, ORDERS)
        if self.limit < 1:
            raise UsageError(f"the limit must be at least 1, not {self.limit}")
        if self.round is not None and self.round < 1:
            raise UsageError(f"rounds count from 1, so there is no round {self.round}")


def forgotten(session: ScoredSession, question: Question) -> dict[str, Any]:
    """The answer as a JSON-like document. The limit shortens the lists, never the totals."""
    limit = min(question.limit, MAX_LIMIT)
    rounds = session.rounds if question.round is None else session.rounds.filter(pl.col("round") == question.round)
    statements = session.statements.filter(_has_class(question.classes)).join(
        rounds.select("round_id", "round", "status", "unknown_reason"), on="round_id"
    )
    fates = session.fates.drop("round_id").with_columns(survived=SURVIVED[question.survival])
    dropped = statements.join(fates.filter(pl.col("age") == 0), on="item_id")
    lost = dropped.filter(~pl.col("survived"))
    faded = _faded(dropped, fates)
    unverifiable = statements.filter(pl.col("status") == "unknown")

    totals = {
        "dropped_total": dropped.height,
        "survived_in_summary": dropped.height - lost.height,
        "forgotten_total": lost.height,
    }
    answer = {
        "receipt": session.receipt(question.redact) | {"survival": question.survival},
        "headline": _headline(session.rounds.height, rounds, dropped, lost.height, question),
        "compactions": session.rounds.height,
        "rounds": _rounds(session, rounds, dropped, question.classes),
        **totals,
        "quoted": dropped["quoted"].mean(),
        "conveyed": dropped["p_conveyed"].mean(),
        "returned": min(lost.height, limit),
        "truncated": lost.height > limit,
        "forgotten": _items(session, _ordered(lost, question.order).head(limit), _FATE_KEYS),
        "faded_total": faded.height,
        "faded": _items(session, _ordered(faded, question.order).head(limit), (*_FATE_KEYS, "faded_in_round")),
        "unverifiable_total": unverifiable.height,
        "unverifiable": _items(session, _ordered(unverifiable, "newest").head(limit), ("unknown_reason",)),
        "unjudged_text": unjudged_share(rounds),
        "notes": _notes(session.rounds.height, rounds, dropped.height, lost.height, question),
    }
    return dict(session.redact(answer)) if question.redact else answer


def _has_class(classes: Sequence[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col("classes").list.contains(name) for name in classes or CLASSES)


def _faded(dropped: pl.DataFrame, fates: pl.DataFrame) -> pl.DataFrame:
    """Statements that survived their own round and are gone from the last summary that they were followed to."""
    held = fates.filter("survived").group_by("item_id").agg(held_to=pl.col("age").max())
    fading = (
        fates.join(held, on="item_id")
        .filter(pl.col("age") > pl.col("held_to"))
        .sort("age")
        .unique("item_id", keep="first")
    )
    return (
        dropped.filter("survived")
        .drop("age", "p_conveyed", "passage")
        .join(fading.select("item_id", "age", "p_conveyed", "passage"), on="item_id")
        .with_columns(faded_in_round=pl.col("round") + pl.col("age"))
    )


def _ordered(statements: pl.DataFrame, order: str) -> pl.DataFrame:
    newest = statements.sort("sequence", "position", descending=True)
    return newest if order == "newest" else newest.sort("p_conveyed", maintain_order=True)


def _items(session: ScoredSession, statements: pl.DataFrame, more: Sequence[str]) -> list[dict[str, Any]]:
    if statements.is_empty():
        return []
    events = session.events
    said = events.select(iso(pl.col("timestamp")), "model")[statements["sequence"] - 1]
    actions = (
        statements.select(
            "item_id", sequence=pl.int_ranges(pl.col("sequence") + 1, pl.col("sequence") + 1 + ACTIONS_WITHIN)
        )
        .explode("sequence")
        .join(
            events.filter((pl.col("kind") == "tool_call") & ~pl.col("aside")).select("sequence", "tool", "target"),
            on="sequence",
        )
        .sort("sequence")
        .group_by("item_id")
        .agg(
            followed_by=pl.struct(
                what=pl.concat_str("tool", "target", separator=" ", ignore_nulls=True), sequence="sequence"
            )
        )
    )
    return (
        statements.with_columns(*said)
        .join(actions, on="item_id", how="left", maintain_order="left")
        .select(*_ITEM_KEYS, *more, pl.col("followed_by").fill_null([]))
        .to_dicts()
    )


def _rounds(
    session: ScoredSession, rounds: pl.DataFrame, dropped: pl.DataFrame, classes: Sequence[str]
) -> list[dict[str, Any]]:
    if rounds.is_empty():
        return []
    events, sequence = session.events, pl.col("sequence")
    spans = events.group_by(round="cut_round").agg(start_seq=sequence.min(), end_seq=sequence.max())
    summaries = events.filter(kind="summary").group_by(round="epoch").agg(summary_seq=sequence.min())
    texts = with_summaries(rounds, events).with_columns(round_row=pl.col("round").cast(pl.UInt32))
    passages = extract.classify_summaries(texts, session.settings)
    held = passages.group_by(round=pl.col("round_row").cast(pl.Int64)).agg(summary_total=_has_class(classes).sum())
    counts = dropped.group_by("round").agg(dropped_total=pl.len(), forgotten_total=(~pl.col("survived")).sum())
    for described in (spans, summaries, held, counts):
        rounds = rounds.join(described, on="round", how="left", maintain_order="left")
    return rounds.select(
        *("round", "start_seq", "end_seq", "summary_seq", "tokens_before", "summary_tokens"),
        pl.col("dropped_total").fill_null(0),
        pl.when(pl.col("status") == "scored").then(pl.col("summary_total").fill_null(0)),
        pl.col("forgotten_total").fill_null(0),
        *("status", "unknown_reason", "trigger"),
        iso(pl.col("timestamp")),
    ).to_dicts()


def _notes(compactions: int, rounds: pl.DataFrame, dropped: int, lost: int, question: Question) -> list[str]:
    notes = []
    if not compactions:
        notes.append("no_compactions_in_this_session")
    if question.round is not None and rounds.is_empty():
        notes.append("requested_round_does_not_exist")
    if (rounds["status"] == "scored").any() and not lost:
        notes.append(
            "every_dropped_decision_survived_in_a_summary" if dropped else "nothing_decision_shaped_was_dropped"
        )
    return notes + rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list()


def _headline(compactions: int, rounds: pl.DataFrame, dropped: pl.DataFrame, lost: int, question: Question) -> str:
    if not compactions:
        return "This session has not been compacted, so it has forgotten nothing that way."
    if rounds.is_empty():
        return f"There is no round {question.round}: this session has {_count(compactions, 'compaction')}."
    unknown = (rounds["status"] == "unknown").sum()
    caveat = f" {unknown} of {_count(rounds.height, 'round')} could not be measured." if unknown else ""
    if unknown == rounds.height:
        return f"What was forgotten is unknown.{caveat}"
    if unjudged_share(rounds) > 0.5:
        caveat += " Most of the text is not English, so what it held is unknown."
    scope = f"Round {question.round}" if question.round else _count(rounds.height - int(unknown), "compaction")
    if dropped.is_empty():
        return f"{scope} dropped no statement.{caveat}"
    quoted, conveyed = dropped.select(pl.col("quoted", "p_conveyed").mean()).row(0)
    return (
        f"{scope} dropped {_count(dropped.height, 'statement')}: {quoted:.0%} quoted in the summary, "
        f"about {conveyed:.0%} conveyed in any words. {lost} not {question.survival}.{caveat}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
