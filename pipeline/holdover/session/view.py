"""Each round's span beside its summary, with what was kept and lost marked in it. From a log, or from a store."""

from typing import NamedTuple

import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.privacy.masking import redact, repository_names
from holdover.readers.locate import choose_id
from holdover.session.scored import ScoredSession, iso
from holdover.settings import ORIGINAL
from holdover.store.tables import Tables
from holdover.survival.fates import LOST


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
    # The events of the spans, each with the `round` that cut it.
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
    """What the store has of these rounds, which are of one session."""
    ids = rounds["round_id"].implode()
    events = store.scan_around("events", rounds).join(rounds.lazy(), on=schema.READING, how="semi")
    theirs = (store.scan_around(name, rounds).filter(pl.col("round_id").is_in(ids)) for name in Rows._fields[2:])
    found = pl.collect_all([events, *theirs])
    return Rows(found[0], rounds.select(schema.ROUNDS.schema.names()), *found[1:])


def statement_anchor() -> pl.Expr:
    """Of a row of `statements`: what follows the `#` in a link to it."""
    return pl.col("item_id")


def detail_anchor() -> pl.Expr:
    """The same of a row of `details`. One event can have several, and the link must not give their text away."""
    number = pl.col("text").rank("ordinal").over("round_id", "address", "kind")
    return pl.format("{}-{}-{}", pl.col("address").str.extract(r"/([0-9a-f]{16})~"), "kind", number)


def view(rows: Rows, store: Tables | None = None, *, masked: bool = False) -> SessionView:
    """The `store` gives the judge's labels."""
    rounds = schema.with_summaries(rows.rounds, rows.events).sort("timestamp", "round")
    key = [*schema.READING, "cut_round"]
    entries = (
        rows.events.join(rounds.select(*schema.READING, "round_id", cut_round="round"), on=key)
        .filter(pl.col("kind") != "tool_result")
        .sort("sequence")
        .select(
            *("round_id", "sequence", "speaker", "kind", "tool", "via", "question", "failed"),
            text=pl.coalesce("text", pl.concat_str("target", "error", "tasks", separator="\n", ignore_nulls=True)),
        )
    )
    marks = pl.concat([_statements(rows, store), _details(rows)], how="diagonal_relaxed")
    shown = rounds.select(
        *("round_id", "round", "unknown_reason", "trigger", "model", "span_chars", "summary_chars", "summary"),
        iso(pl.col("timestamp")),
    )
    if masked:
        shown, entries, marks = _masked(shown, entries, marks, repository_names(rounds["project"]))
    store_id = rows.events["store_id"].first() if rows.events.height else ""
    return SessionView(str(store_id), masked, shown, entries, marks)


def _statements(rows: Rows, store: Tables | None) -> pl.DataFrame:
    fates = rows.fates.filter(age=0).select("item_id", "quoted", "p_conveyed", "passage")
    return (
        rows.statements.join(fates, on="item_id", how="left")
        .join(_labels(store, rows.rounds), on="item_id", how="left")
        .sort("sequence", "position")
        .select(
            *("round_id", "sequence", "text", "classes", "address", "quoted", "passage", "judge", "judged_as"),
            pl.col("p_conveyed").round(2),
            anchor=statement_anchor(),
            kept=~LOST,
        )
    )


def _labels(store: Tables | None, rounds: pl.DataFrame) -> pl.DataFrame:
    """Each sentence's newest label, with the judge who gave it."""
    labels = store.scan("labels") if store else schema.LABELS.empty().lazy()
    return (
        labels.filter(pl.col("round_id").is_in(rounds["round_id"].implode()), summariser=ORIGINAL)
        .sort("made")
        .select("judge", item_id=pl.col("address").str.extract(r"/([^/~]+)~"), judged_as="verdict")
        .unique("item_id", keep="last")
        .collect()
    )


def _details(rows: Rows) -> pl.DataFrame:
    return rows.details.select(
        *("round_id", "sequence", "text", "address", "kept", "needed"),
        classes=pl.concat_list("kind"),
        anchor=detail_anchor(),
        is_detail=True,
    )


def _masked(
    rounds: pl.DataFrame, entries: pl.DataFrame, marks: pl.DataFrame, names: list[str]
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """A secret is often known only by what stands around it. So a piece is shown only if its masked whole has it."""

    def mask(*columns: str) -> list[pl.Expr]:
        return [redact(pl.col(name), names) for name in columns]

    rounds, entries = rounds.with_columns(mask("summary")), entries.with_columns(mask("text", "question"))
    return (
        rounds,
        entries,
        marks.with_columns(mask("text", "passage", "judge"))
        .join(
            entries.select("round_id", "sequence", whole="text"),
            on=["round_id", "sequence"],
            how="left",
            maintain_order="left",
        )
        .join(rounds.select("round_id", "summary"), on="round_id", maintain_order="left")
        .with_columns(
            pl.when(pl.col(whole).str.contains(pl.col(piece), literal=True)).then(piece)
            for piece, whole in (("text", "whole"), ("passage", "summary"))
        )
        .drop("whole", "summary"),
    )
