"""What the original summariser saw: the previous summary and the span, with tool output where the log still exists."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from holdover import files, schema
from holdover.fleet.compare.batches import batches, rows_of
from holdover.fleet.compare.cuts import cut_events
from holdover.llm import transcript
from holdover.memory import give_back
from holdover.privacy.known import KnownSecrets, messages
from holdover.privacy.masking import for_model, repository_names
from holdover.readers import read_log
from holdover.readers.frames import to_frames
from holdover.readers.model import TOOL_KINDS, Session
from holdover.schema import READING
from holdover.slices import by_size
from holdover.store.tables import Tables
from holdover.text.tokens import estimated_tokens

# With its digest, so that only what is unchanged is taken from a log.
_ITEM = ["store_id", "item_id", "digest"]
_COLUMNS = [*READING, "sequence", "epoch", "cut_round", "aside", "speaker", "kind", "tool", "target", "size"]
_COLUMNS += ["question", "tasks"]
# Whole sessions of about this much are in memory at a time, with their tool output.
EVENTS_AT_ONCE, ROUNDS_AT_ONCE = 10_000, 500
# Making and masking spans copies them many times, so a long session's are made this much at a time.
CHARS_AT_ONCE = 4 << 20


class Masking(NamedTuple):
    redact: bool = False
    send_secrets: bool = False


class Span(NamedTuple):
    round_id: str
    store_id: str
    previous_id: str | None
    # The previous summary and the span, as they are sent.
    previous: str
    body: str
    tool_output: bool
    # Never sent: what else was in context at the cut, which a summary may name without inventing, and its own summary.
    context: str
    original: str | None

    @property
    def text(self) -> str:
        return f"{self.previous}\n\n{self.body}" if self.previous else self.body

    @property
    def tokens(self) -> int:
        return estimated_tokens(self.text)


def as_previous(summaries: list[str]) -> list[str]:
    """Summaries as the next input has them."""
    rows = pl.DataFrame({"text": summaries}, {"text": pl.String}).with_columns(kind=pl.lit("summary"))
    return pl.concat([schema.EVENTS.empty(), rows], how="diagonal").select(transcript.entry()).to_series().to_list()


def spans(store: Tables, rounds: pl.DataFrame, masking: Masking) -> Iterator[Span]:
    for batch in batches(store, rounds, EVENTS_AT_ONCE, ROUNDS_AT_ONCE):
        for some in read_spans(store, batch, masking):
            yield from some


def read_spans(store: Tables, rounds: pl.DataFrame, masking: Masking) -> Iterator[list[Span]]:
    """Of rounds of a few sessions, or of artificial cuts of one size. They come some at a time."""
    tool_texts, projects = _tool_texts(rounds)
    give_back(tool_texts)
    events = cut_events(store, rounds) if "cut_every" in rounds.columns else rows_of(store, "events", rounds).collect()
    logged = events.select(_ITEM).join(tool_texts.unique(_ITEM), on=_ITEM, how="left", maintain_order="left")
    events = events.select(*_COLUMNS, pl.col("text").fill_null(logged["text"]))
    del tool_texts, logged
    # Tool output is masked where it stands. What is odd in it is mostly code, which a summariser needs elsewhere.
    said = events.filter(~pl.col("kind").is_in(TOOL_KINDS))
    known = KnownSecrets(() if masking.send_secrets and not masking.redact else messages(said))

    # A session that was erased or read anew since its rounds were chosen waits for the next time.
    rounds = rounds.join(events, on=READING, how="semi", maintain_order="left")
    sizes = events.group_by(*READING, round="cut_round").agg(pl.sum("size"))
    sizes = rounds.select(*READING, "round").join(sizes, on=[*READING, "round"], how="left", maintain_order="left")
    for some in by_size(rounds, sizes["size"], CHARS_AT_ONCE) if rounds.height else ():
        yield _masked(_texts(some, events, store.settings.thinking), known, projects, masking)


def _texts(rounds: pl.DataFrame, events: pl.DataFrame, thinking: bool) -> pl.DataFrame:
    """Add the texts of a `Span`, as they were logged."""
    numbers = rounds["round"].unique().implode()
    epoch = pl.col("epoch")
    near = (number.is_in(numbers) for number in (pl.col("cut_round"), epoch + 1, pl.when(kind="summary").then(epoch)))
    events = events.filter(pl.col("reading_id").is_in(rounds["reading_id"].implode()), pl.any_horizontal(near))
    is_sent = pl.col("kind").is_in(["text", *TOOL_KINDS, *["thinking"] * thinking])
    next_round, text = epoch + 1, pl.col("entry").str.join("\n\n")
    elsewhere = (pl.col("cut_round").ne_missing(next_round) | ~is_sent) & ~pl.col("aside")
    pieces = (
        (pl.col("kind") == "summary", next_round, {"previous": text}),
        (is_sent, pl.col("cut_round"), {"body": text, "tool_output": pl.col("text").null_count() == 0}),
        (elsewhere, next_round, {"context": text}),
    )
    entries = events.select(*READING, "kind", "epoch", "cut_round", "aside", "text", transcript.entry())
    found = schema.with_summaries(rounds.with_columns(status=pl.lit("scored")), events)
    for wanted, number, columns in pieces:
        joined = entries.filter(wanted).group_by(*READING, round=number).agg(**columns)
        found = found.join(joined, on=[*READING, "round"], how="left", maintain_order="left")
    return found.with_columns(pl.col("previous", "body", "context").fill_null(""), pl.col("tool_output") | False)


def _masked(found: pl.DataFrame, known: KnownSecrets, projects: dict[str, str | None], masking: Masking) -> list[Span]:
    read = []
    for _, group in found.group_by(*(["store_id"] if masking.redact else [pl.lit(0)]), maintain_order=True):
        names = repository_names([*group["project"], projects.get(group["store_id"][0])]) if masking.redact else []
        previous, bodies = (
            known.without_repeats(pl.Series(for_model(group[part].to_list(), names, **masking._asdict())))
            for part in ("previous", "body")
        )
        for row, before, body in zip(group.iter_rows(named=True), previous, bodies, strict=True):
            # The harness's summariser saw the text unmasked.
            context = row["context"] if body == row["body"] else f"{row['context']}\n{row['body']}"
            ids = (row["round_id"], row["store_id"], row.get("previous_id"))
            original = None if "cut_every" in row else row["summary"]
            read.append(Span(*ids, before, body, bool(row["tool_output"]), context, original))
    return read


def _tool_texts(rounds: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, str | None]]:
    """The tool input and output that these rounds' logs still have, and each session's project."""
    projects = {}

    def logged() -> Iterator[tuple[str, Session]]:
        for path, wanted in rounds.group_by("source_path").agg(pl.col("store_id").unique()).iter_rows():
            for session in read_log(path, keep_tool_text=True).sessions if files.exists(path) else ():
                if session.store_id in wanted:
                    projects[session.store_id] = session.project
                    yield path, session

    events = to_frames(logged()).events.select(*_ITEM, "reading_id", "size", "kind", "text")
    return events.filter(pl.col("kind").is_in(TOOL_KINDS)), projects
