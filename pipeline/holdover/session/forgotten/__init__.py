"""What one session's compactions dropped and its summaries did not keep."""

from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
import polars as pl

from holdover import extract
from holdover.errors import UsageError
from holdover.schema import unjudged_share, with_summaries
from holdover.schema.details import KINDS
from holdover.session.forgotten.answer import (
    Detail,
    Faded,
    Forgotten,
    Measured,
    RoundCounts,
    RuledReceipt,
    Unverifiable,
)
from holdover.session.forgotten.headline import headline, notes
from holdover.session.items import T, items_of, structs
from holdover.session.judged import Judge, checked
from holdover.session.once import once
from holdover.session.scored import ScoredSession, iso
from holdover.session.worth import IS_DETAIL, UNSETTLED, rank_by_round
from holdover.settings import CLASSES, DEFAULT_LIMIT, MAX_LIMIT, ORDERS, SURVIVAL_RULES, check_choice
from holdover.slices import PROSE_BYTES, by_size
from holdover.survival.fates import LOST, SURVIVED

ACTIONS_WITHIN = 8
# The judge reads this many times as many as are listed, so that the list stays full when it strikes some out.
_JUDGED_PER_LISTED = 2


@dataclass(frozen=True)
class Question:
    classes: Sequence[str] = ()
    round: int | None = None
    limit: int = DEFAULT_LIMIT
    survival: str = "quoted"
    order: str = "worth"
    redact: bool = False
    kinds: Sequence[str] = ()

    def __post_init__(self) -> None:
        for field, what, choices in (("classes", "class", CLASSES), ("kinds", "kind", KINDS)):
            given = getattr(self, field)
            names = [name.lower() for name in ([given] if isinstance(given, str) else given)]
            for name in names:
                check_choice(what, name, choices)
            object.__setattr__(self, field, names)
        check_choice("survival rule", self.survival, SURVIVAL_RULES)
        check_choice("order", self.order, ORDERS)
        if self.limit < 1:
            raise UsageError(f"the limit must be at least 1, not {self.limit}")
        if self.round is not None and self.round < 1:
            raise UsageError(f"rounds count from 1, so there is no round {self.round}")


def forgotten(session: ScoredSession, question: Question, judge: Judge | None = None) -> Forgotten:
    """The limit shortens the lists, never the totals. The judge bears only on the shortlist."""
    limit = min(question.limit, MAX_LIMIT)
    rounds = session.rounds if question.round is None else session.rounds.filter(round=question.round)
    ranked = _ranked(session).filter(pl.col("round").is_in(rounds["round"].implode()))
    # Only the few that are listed get all their columns.
    statements = (
        session.statements.select("item_id", "round_id", "sequence", "shown", "classes")
        .filter(_has_class(question.classes))
        .join(rounds.select("round_id", "round", "status", "unknown_reason"), on="round_id")
        .drop("round_id", "classes")
        .join(ranked.select("item_id", "worth", "offset", "in_context"), on="item_id")
    )
    fates = session.fates.drop("round_id").with_columns(survived=SURVIVED[question.survival])
    dropped = statements.join(fates.filter(age=0), on="item_id")
    lost, faded = dropped.filter(~pl.col("survived")), _faded(dropped, fates)
    unverifiable = statements.filter(status="unknown")
    checked_lost = _shortlist(session, ranked, question, judge)
    is_listed = pl.col("lost") & ~UNSETTLED if question.order == "worth" else pl.col("lost")
    lacking, listed = checked_lost.select(pl.sum("lost"), is_listed.sum().alias("listed")).row(0)
    details = _lost_rows(ranked, pl.col("kind").is_in(list(question.kinds or KINDS)), question.order)

    def in_full(kind: type[T], rows: pl.DataFrame) -> list[T]:
        return _listed(kind, session, ranked, rows[_in_order(rows, question.order).head(limit)])

    receipt = msgspec.structs.asdict(session.receipt(question.redact, no_model=judge is None))
    answer = Forgotten(
        receipt=RuledReceipt(**receipt, survival=question.survival),
        headline=headline(session.rounds.height, rounds, dropped, lost.height, question.round, question.survival),
        compactions=session.rounds.height,
        rounds=_rounds(session, rounds, dropped, question.classes),
        dropped_total=dropped.height,
        survived_in_summary=dropped.height - lost.height,
        forgotten_total=lost.height,
        quoted=dropped.select(pl.mean("quoted")).item(),
        conveyed=dropped.select(pl.mean("p_conveyed")).item(),
        returned=min(lost.height, limit),
        truncated=lost.height > limit,
        forgotten=in_full(Measured, lost),
        faded_total=faded.height,
        faded=in_full(Faded, faded),
        unverifiable_total=unverifiable.height,
        unverifiable=in_full(Unverifiable, unverifiable.with_columns(p_conveyed=0.0)),
        shortlist_total=listed,
        shortlist=items_of(checked_lost[checked_lost.select(is_listed.arg_true().head(limit)).to_series()]),
        unsettled_total=lacking - listed,
        paraphrased_total=dropped.filter(~pl.col("quoted"), ~LOST).height,
        in_context_total=dropped.filter(LOST, "in_context").height,
        judged_kept_total=checked_lost.height - lacking if judge else None,
        never_shown_total=dropped.filter(~pl.col("shown")).height if dropped["shown"].count() else None,
        details_total=len(details),
        details=structs(Detail, _with_needed(ranked[details.head(limit)], session)),
        unjudged_text=unjudged_share(rounds),
        notes=notes(session.rounds.height, rounds, dropped.height, lost.height, question.round),
    )
    return session.redact(answer) if question.redact else answer


def prepare_forgotten(session: ScoredSession) -> None:
    _ranked(session)
    _summary_passages(session)


@once
def _ranked(session: ScoredSession) -> pl.DataFrame:
    return rank_by_round(session, session.settings)


@once
def _summary_passages(session: ScoredSession) -> pl.DataFrame:
    texts = with_summaries(session.rounds, session.events).with_columns(round_row=pl.col("round").cast(pl.UInt32))
    parts = by_size(texts, pl.col("summary").str.len_bytes(), PROSE_BYTES)
    return pl.concat(
        extract.classify_summaries(part, session.settings).select("round_row", "classes") for part in parts
    )


def _has_class(classes: Sequence[str]) -> pl.Expr:
    return pl.any_horizontal(pl.col("classes").list.contains(name) for name in classes or CLASSES)


def _shortlist(session: ScoredSession, ranked: pl.DataFrame, question: Question, judge: Judge | None) -> pl.DataFrame:
    """What is lost by both measures, in order. A row is no longer `lost` if the judge finds it kept."""
    wanted = _has_class(question.classes) if question.classes else ~IS_DETAIL
    # A reason that is asked for by its class is listed by itself, and not as the why of a choice.
    is_why = pl.col("address").is_in(ranked["why_address"].drop_nulls().implode())
    apart = ~pl.col("folded") | (is_why & bool(question.classes))
    found = ranked[_lost_rows(ranked, wanted & apart, question.order)]
    if judge:
        summaries = dict(with_summaries(session.rounds, session.events).select("round", "summary").iter_rows())
        found = checked(found, summaries.get, judge, _JUDGED_PER_LISTED * min(question.limit, MAX_LIMIT))
    return found


def _lost_rows(ranked: pl.DataFrame, wanted: pl.Expr, order: str) -> pl.Series:
    """The numbers, in order, of the `wanted` rows that the agent no longer has."""
    rows = ranked.select((wanted & pl.col("lost") & ~pl.col("in_context")).arg_true()).to_series()
    return rows.gather(_in_order(ranked.select("sequence", "offset", "worth", "p_conveyed")[rows], order))


def _with_needed(listed: pl.DataFrame, session: ScoredSession) -> pl.DataFrame:
    same = ["address", "kind", "text"]
    theirs = session.details.select(*same, "needed").filter(pl.col("address").is_in(listed["address"].implode()))
    return listed.join(theirs.unique(same), on=same, maintain_order="left")


def _faded(dropped: pl.DataFrame, fates: pl.DataFrame) -> pl.DataFrame:
    """Statements that survived their own round and are gone from the last summary that they were followed to."""
    dropped = dropped.filter("survived")
    fates = fates.filter(pl.col("item_id").is_in(dropped["item_id"].implode()))
    held = fates.select("item_id", "age", "survived").filter("survived").group_by("item_id").agg(pl.max("age"))
    held_to = fates["item_id"].replace_strict(held["item_id"], held["age"], default=None, return_dtype=pl.Int64)
    fading = fates.filter(pl.col("age") > held_to).sort("age").unique("item_id", keep="first")
    return (
        dropped.drop("age", "p_conveyed", "passage")
        .join(fading.select("item_id", "age", "p_conveyed", "passage"), on="item_id")
        .with_columns(faded_in_round=pl.col("round") + pl.col("age"))
    )


def _in_order(rows: pl.DataFrame, order: str) -> pl.Series:
    """The numbers of the rows. Of those that are equal by this order, the newest come first."""
    keys = {"worth": [-pl.col("worth")], "lost": [pl.col("p_conveyed")]}.get(order, [])
    by = pl.arg_sort_by(*keys, "sequence", "offset", descending=[False] * len(keys) + [True, True], maintain_order=True)
    return rows.select(by).to_series()


def _listed(kind: type[T], session: ScoredSession, ranked: pl.DataFrame, statements: pl.DataFrame) -> list[T]:
    if statements.is_empty():
        return []
    for table in (session.statements, ranked.select("item_id", "role", "short_address")):
        theirs = table.filter(pl.col("item_id").is_in(statements["item_id"].implode())).unique("item_id")
        others = theirs.select("item_id", pl.exclude(statements.columns))
        statements = statements.join(others, on="item_id", maintain_order="left")
    events = session.events
    said = events[statements["sequence"] - 1].select(iso(pl.col("timestamp")), "model")
    actions = (
        statements.select(
            "item_id", sequence=pl.int_ranges(pl.col("sequence") + 1, pl.col("sequence") + 1 + ACTIONS_WITHIN)
        )
        .explode("sequence")
        .join(
            events.select(pl.col("sequence", "tool", "target").filter(~pl.col("aside"), kind="tool_call")),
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
    joined = statements.with_columns(*said).join(actions, on="item_id", how="left", maintain_order="left")
    return structs(kind, joined.with_columns(pl.col("followed_by").fill_null([])))


def _rounds(
    session: ScoredSession, rounds: pl.DataFrame, dropped: pl.DataFrame, classes: Sequence[str]
) -> list[RoundCounts]:
    if rounds.is_empty():
        return []
    events, sequence = session.events, pl.col("sequence")
    spans = events.group_by(round="cut_round").agg(start_seq=sequence.min(), end_seq=sequence.max())
    summaries = events.filter(kind="summary").group_by(round="epoch").agg(summary_seq=sequence.min())
    passages = _summary_passages(session)
    held = passages.group_by(round=pl.col("round_row").cast(pl.Int64)).agg(summary_total=_has_class(classes).sum())
    counts = dropped.group_by("round").agg(dropped_total=pl.len(), forgotten_total=(~pl.col("survived")).sum())
    for described in (spans, summaries, held, counts):
        rounds = rounds.join(described, on="round", how="left", maintain_order="left")
    counted = rounds.with_columns(
        pl.col("dropped_total", "forgotten_total").fill_null(0),
        pl.when(pl.col("status") == "scored").then(pl.col("summary_total").fill_null(0)),
        iso(pl.col("timestamp")),
    )
    return structs(RoundCounts, counted)
