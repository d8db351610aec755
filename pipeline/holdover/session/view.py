"""Each round's span beside its summary, with what was kept and lost marked in it. From a log, or from a store."""

from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.privacy.known import KnownSecrets, messages
from holdover.privacy.masking import redact
from holdover.readers.locate import choose_id
from holdover.session.scored import ScoredSession, iso
from holdover.settings import ORIGINAL
from holdover.store.tables import Tables
from holdover.survival.fates import LOST

_MASKED = {"rounds": ["summary"], "entries": ["text", "question", "tool"], "marks": ["text", "passage", "judge"]}


class Rows(NamedTuple):
    """One session's rows of the tables."""

    events: pl.DataFrame
    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame
    details: pl.DataFrame


class SessionView(NamedTuple):
    store_id: str
    redacted: bool
    # Each has its `summary`.
    rounds: pl.DataFrame
    # The events of the spans, each with the `round_id` that cut it and the `anchor` that a link lands on.
    entries: pl.DataFrame
    # The statements and details, each with the `sequence` of its event and the `anchor` that a link lands on.
    marks: pl.DataFrame


def logged_rows(session: ScoredSession) -> Rows:
    return Rows(session.events, session.rounds, session.statements, session.fates, session.details)


def stored_rounds(store: Tables, wanted: str) -> pl.DataFrame:
    """The rounds of the session with this id, start of an id, or log."""
    sessions = store.scan("sessions").select("store_id", "source_path").collect()
    by_path = sessions.filter(source_path=wanted)["store_id"].unique()
    store_id = by_path.item() if len(by_path) == 1 else choose_id(set(sessions["store_id"]), wanted, store.path)
    rounds = store.scan("rounds").filter(store_id=store_id).collect()
    if rounds.is_empty():
        raise UsageError(f"{store.path} has no round of {store_id}: it never compacted, or a fork holds its rounds")
    return rounds


def stored_rows(store: Tables, rounds: pl.DataFrame) -> Rows:
    """What the store has of these rounds, with all the events of their sessions."""
    ids = rounds["round_id"].implode()
    events = store.scan_around("events", rounds).join(rounds.lazy(), on=schema.READING, how="semi")
    theirs = (store.scan_around(name, rounds).filter(pl.col("round_id").is_in(ids)) for name in Rows._fields[2:])
    found = pl.collect_all([events, *theirs])
    return Rows(found[0], rounds.select(schema.ROUNDS.schema.names()), *found[1:])


def of_round(rows: Rows, round_id: str) -> Rows:
    """One round's rows. Its events are its span and its summary."""
    theirs = Rows(rows.events, *(table.filter(round_id=round_id) for table in rows[1:]))
    number = theirs.rounds["round"].item()
    is_summary = (pl.col("kind") == "summary") & (pl.col("epoch") == number)
    events = rows.events.filter(pl.col("cut_round").eq_missing(number) | is_summary)
    return theirs._replace(events=events.join(theirs.rounds, on=schema.READING, how="semi", maintain_order="left"))


def detail_anchor() -> pl.Expr:
    """What follows the `#` in a link to a row of `details`, which must not give its text away.

    A link to a statement or a message has its `item_id`.
    """
    number = pl.col("text").rank("ordinal").over("round_id", "address", "kind")
    return pl.format("{}-{}-{}", pl.col("address").str.extract(r"/([0-9a-f]{16})~"), "kind", number)


def view(rows: Rows, store: Tables | None = None, judge: str | None = None) -> SessionView:
    """The `store` gives the labels: this judge's, or else each sentence's newest."""
    rounds = schema.with_summaries(rows.rounds, rows.events).sort("round", "timestamp")
    key = [*schema.READING, "cut_round"]
    entries = (
        rows.events.join(rounds.select(*schema.READING, "round_id", cut_round="round"), on=key)
        .filter(pl.col("kind") != "tool_result")
        .sort("sequence")
        .select(
            *("round_id", "sequence", "speaker", "kind", "tool", "via", "question", "failed"),
            anchor="item_id",
            text=pl.coalesce("text", pl.concat_str("target", "error", "tasks", separator="\n", ignore_nulls=True)),
        )
    )
    marks = pl.concat([_statements(rows, _labels(store, rows.rounds, judge)), _details(rows)], how="diagonal_relaxed")
    shown = rounds.select(
        *("round_id", "round", "unknown_reason", "trigger", "model", "span_chars", "summary_chars", "summary"),
        iso(pl.col("timestamp")),
    )
    store_id = rows.events["store_id"].first() if rows.events.height else ""
    return SessionView(str(store_id), False, shown, entries, marks)


def _statements(rows: Rows, labels: pl.DataFrame) -> pl.DataFrame:
    """With those that only the judge found. A label decides `kept`, which is null if it gives no class."""
    fates = rows.fates.filter(age=0).select("item_id", "quoted", "p_conveyed", "passage")
    found = rows.statements.join(fates, on="item_id", how="left").join(
        labels.select("item_id", "judge", "judged_as"), on="item_id", how="left"
    )
    missed = (
        labels.drop_nulls("judged_as")
        .join(rows.statements, on="item_id", how="anti")
        .join(rows.events.select("sequence", event_id="item_id").unique("event_id"), on="event_id")
    )
    return (
        pl.concat([found, missed], how="diagonal_relaxed")
        .sort("sequence", "position", "item_id")
        .select(
            *("round_id", "sequence", "text", "classes", "address", "quoted", "passage", "judge", "judged_as"),
            pl.col("p_conveyed").round(2),
            anchor="item_id",
            kept=pl.when(pl.col("judge").is_null()).then(~LOST).otherwise(pl.col("judged_as") == "kept"),
        )
    )


def _labels(store: Tables | None, rounds: pl.DataFrame, judge: str | None) -> pl.DataFrame:
    theirs = pl.col("round_id").is_in(rounds["round_id"].implode())
    labels, draws = (
        (store.scan(name) if store else schema.TABLES[name].empty().lazy()).filter(theirs)
        for name in ("labels", "draws")
    )
    return (
        labels.filter(pl.col("judge") == judge if judge else True, summariser=ORIGINAL)
        .join(draws.select("sample", "address", "item_id", "event_id", "text", "position"), on=["sample", "address"])
        .sort("made")
        .unique("item_id", keep="last")
        .select(
            "round_id", "item_id", "event_id", "text", "position", "classes", "address", "judge", judged_as="verdict"
        )
        .collect()
    )


def _details(rows: Rows) -> pl.DataFrame:
    return rows.details.select(
        *("round_id", "sequence", "text", "address", "kept", "needed"),
        classes=pl.concat_list("kind"),
        anchor=detail_anchor(),
        is_detail=True,
    )


def masked(views: list[SessionView], events: pl.DataFrame, names: list[str]) -> list[SessionView]:
    """Without these names, or any secret: those too that only others of the sessions' `events` give away."""
    known = KnownSecrets(messages(events))
    texts = pl.concat(getattr(one, table)[name] for one in views for table, named in _MASKED.items() for name in named)
    texts = texts.drop_nulls().unique()
    left = known.hide(texts, lambda text: redact(text, names))
    old, new = texts.filter(texts != left), left.filter(texts != left)
    changed = (
        one._replace(
            **{
                table: getattr(one, table).with_columns(pl.col(named).replace(old, new))
                for table, named in _MASKED.items()
            }
        )
        for one in views
    )
    return [one._replace(redacted=True, marks=_in_masked_wholes(one)) for one in changed]


def _in_masked_wholes(session: SessionView) -> pl.DataFrame:
    """A secret is often known only by what stands around it. So a piece is shown only if its masked whole has it."""
    wholes = session.entries.select("round_id", "sequence", whole="text")
    pieces = (
        session.marks.select("round_id", "sequence", "text", "passage")
        .join(wholes, on=["round_id", "sequence"], how="left", maintain_order="left")
        .join(session.rounds.select("round_id", "summary"), on="round_id", how="left", maintain_order="left")
        .select(
            pl.when(pl.col(whole).str.contains(pl.col(piece), literal=True)).then(piece)
            for piece, whole in (("text", "whole"), ("passage", "summary"))
        )
    )
    return session.marks.with_columns(pieces)
