"""Picks what to replay: a lost statement, the later turn where it could have mattered, and the context of that turn."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

import msgspec
import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.llm import transcript
from holdover.session.addresses import Address
from holdover.session.items import structs
from holdover.session.scored import ScoredSession
from holdover.session.stems import content_stems, weighed
from holdover.session.worth import ROLE_WORTH, rank
from holdover.survival.fates import LOST
from holdover.text.tokens import words

_EVENT_CHARS, _CONTEXTS_KEPT, _ABSENT_AT_ONCE = 2000, 256, 20_000
# The control where a session has nothing else to offer.
_NEUTRAL = "The office plants are watered on Fridays, and the kettle is descaled once a month."


Mask = Callable[[list[str]], list[str]]


class Statement(msgspec.Struct):
    store_id: str
    item_id: str
    round_id: str
    address: str
    text: str
    classes: list[str]
    speaker: str
    cut: int


class Turn(msgspec.Struct):
    text: str
    epoch: int
    sequence: int
    address: str


class Suspect(NamedTuple):
    statement: Statement
    turn: Turn
    # Statements that share no word with the suspect or the turn.
    controls: list[str]
    summary: str
    recent: list[str]

    def prompt(self, restored: str | None) -> str:
        """The context as it was at the turn, with one statement put back after the summary."""
        back = [f"[said earlier by the {self.statement.speaker}]\n{restored}"] if restored else []
        return "\n\n".join([self.summary, *back, *self.recent, f"[user]\n{self.turn.text}"])


def pick_suspects(
    session: ScoredSession, round_: int | None, only: list[str], context_tokens: int, mask: Mask
) -> Iterator[Suspect]:
    """The likeliest first. `only` names statements by address or `item_id`."""
    if round_ is not None and round_ > session.rounds.height:
        raise UsageError(f"there is no round {round_}: this session has {session.rounds.height}")
    statements = session.statements.join(session.rounds.select("round_id", cut="round"), on="round_id")
    statements = statements.with_columns(words=words(pl.col("text")))
    named = [_item_id(name, statements["item_id"]) for name in only]
    turns = session.events.filter(pl.col("epoch") > 0, ~pl.col("aside"), kind="text", speaker="user")
    turns = turns.select("text", "epoch", "sequence", address=schema.address(), words=words(pl.col("text")))
    stems, asked = content_stems(statements, "item_id"), content_stems(turns, "sequence")
    asked = weighed(asked, stems, statements.height)

    # A statement is a suspect at a turn if the summary that was in context then lacked it.
    absent = session.fates.filter(pl.col("item_id").is_in(named) if named else LOST).select("item_id", "age")
    worth = rank(session, session.settings, None).select(
        "item_id", worth=pl.col("role").replace_strict(ROLE_WORTH, default=0.0)
    )
    absent = (
        absent.join(statements.select("item_id", "cut", "text"), on="item_id")
        .join(worth, on="item_id")
        .filter(True if round_ is None else pl.col("cut") == round_)
        .select("item_id", "text", "worth", epoch=pl.col("cut") + pl.col("age"))
    )

    in_context = cache(partial(_in_context, session.events))

    @lru_cache(_CONTEXTS_KEPT)
    def at(sequence: int) -> tuple[Turn, str, list[str]]:
        [turn] = structs(Turn, turns.filter(sequence=sequence))
        return turn, *_context(session, in_context(turn.epoch), turn, context_tokens, mask)

    seen = set()
    for item_id, text, sequence in _likeliest_first(absent, stems, turns, asked):
        if item_id in seen:
            continue
        turn, summary, recent = at(sequence)
        # Nothing can be restored to a turn that still had it, or that says it again.
        if not any(text in entry for entry in (*recent, turn.text)):
            [statement] = structs(Statement, statements.filter(item_id=item_id))
            seen.add(item_id)
            related = pl.concat([stems.filter(item_id=item_id)["stem"], asked.filter(sequence=sequence)["stem"]])
            unrelated = statements.join(stems.filter(pl.col("stem").is_in(related.implode())), on="item_id", how="anti")
            yield Suspect(
                statement, turn, _controls(unrelated.filter(pl.col("cut") <= turn.epoch), statement), summary, recent
            )


def _likeliest_first(
    absent: pl.DataFrame, stems: pl.DataFrame, turns: pl.DataFrame, asked: pl.DataFrame
) -> Iterator[tuple[str, str, int]]:
    """Each absent statement's `item_id` and `text`, with the `sequence` of each turn of the epoch that lacked it."""
    turns = turns.select("epoch", "sequence")
    # There is a pair for each statement and each turn of several rounds, so pairs are made of numbers alone.
    absent = absent.sort("item_id").with_row_index("absent")
    # A long prompt shares words with everything.
    asked = asked.select("sequence", "stem", "weight", length=pl.len().over("sequence").clip(20).sqrt())
    asked = asked.join(turns, on="sequence")

    def pairs(some: pl.DataFrame) -> pl.DataFrame:
        ours = some.lazy().select("absent", "item_id", "epoch").join(stems.lazy(), on="item_id")
        # Joining on the epoch too keeps the work in step with the number of rounds.
        theirs = asked.lazy().filter(pl.col("epoch").is_in(some["epoch"].unique().implode()))
        shared = theirs.join(ours, on=["epoch", "stem"]).group_by("absent", "sequence")
        likeness = shared.agg(likeness=pl.col("weight").sum() / pl.col("length").first())
        return (
            some.lazy()
            .join(turns.lazy(), on="epoch")
            .join(likeness, on=["absent", "sequence"], how="left")
            .select("absent", "sequence", "worth", promise=pl.col("likeness").fill_null(0) * pl.col("worth").sqrt())
            .collect()
        )

    found = pl.concat(map(pairs, [*absent.sort("epoch").iter_slices(_ABSENT_AT_ONCE)] or [absent]))
    # The first few are nearly always enough.
    is_likely = pl.col("promise") >= pl.col("promise").quantile(0.99)
    for part in (is_likely, ~is_likely):
        ordered = found.filter(part).sort(
            "promise", "sequence", "worth", "absent", descending=[True, False, True, False]
        )
        for some in ordered.iter_slices():
            yield from absent.select("item_id", "text")[some["absent"]].with_columns(some["sequence"]).iter_rows()


def _item_id(name: str, known: pl.Series) -> str:
    if "/" in name:
        wanted = Address.parse(name)
        found = known.filter(known.str.starts_with(wanted.event_id) & known.str.ends_with(f".{wanted.offset or 0}"))
    else:
        found = known.filter(known == name)
    if found.is_empty():
        raise UsageError(f"this session cut no statement {name}; `session forgotten --json` lists their addresses")
    return str(found[0])


def _controls(unrelated: pl.DataFrame, statement: Statement) -> list[str]:
    length = pl.col("text").str.len_chars().cast(pl.Int64)
    closest = unrelated.sort((length - len(statement.text)).abs(), "item_id")["text"].unique(maintain_order=True)
    return closest.head(20).to_list() or [_NEUTRAL]


def _in_context(events: pl.DataFrame, epoch: int) -> pl.Series:
    """The rows of this epoch's summary, and of the messages and calls that no round before it had cut."""
    kind, cut_round = pl.col("kind"), pl.col("cut_round")
    held = kind.is_in(["text", "tool_call", "tool_result"]) & ~pl.col("aside") & (cut_round > epoch).fill_null(True)
    is_its_own = pl.when(kind="summary").then(pl.col("epoch") == epoch).otherwise(held & (pl.col("epoch") <= epoch))
    return events.select(is_its_own.arg_true()).to_series()


def _context(session: ScoredSession, rows: pl.Series, turn: Turn, tokens: int, mask: Mask) -> tuple[str, list[str]]:
    """The summary, and as much as fits of the kept tail and the turns since, from the newest back."""
    events = session.events[rows]
    summary = "\n\n".join(events.filter(kind="summary").select(transcript.entry()).to_series())
    held = events.filter(pl.col("sequence") < turn.sequence, pl.col("kind") != "summary")
    is_prose, entry = pl.col("kind") == "text", pl.col("entry")
    room = 4 * tokens - len(summary) - len(turn.text)
    size = pl.when(is_prose).then("size").otherwise(pl.col("size").clip(upper_bound=_EVENT_CHARS))
    held = held.filter(size.cum_sum(reverse=True) <= room)
    held = session.with_tool_text(held).select("kind", entry=transcript.entry())
    # A secret that is cut in two would no longer be known as one.
    held = held.with_columns(pl.Series("entry", mask(held["entry"].to_list()), pl.String))
    entries = held.select(pl.when(is_prose).then(entry).otherwise(entry.str.head(_EVENT_CHARS)))
    return summary, entries.filter(entry.str.len_bytes().cum_sum(reverse=True) <= room)["entry"].to_list()
