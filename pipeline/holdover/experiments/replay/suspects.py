"""Picks what to replay: a lost statement, the later turn where it could have mattered, and the context of that turn."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial
from typing import NamedTuple

import msgspec
import polars as pl

from holdover import schema
from holdover.errors import UsageError
from holdover.experiments.replay.pairs import likeliest_first
from holdover.llm import transcript
from holdover.session.addresses import Address
from holdover.session.items import structs
from holdover.session.scored import ScoredSession
from holdover.session.stems import stem_type, stems_of_many, weighed
from holdover.session.worth import ROLE_WORTH, rank
from holdover.survival.fates import LOST
from holdover.text.tokens import words

_EVENT_CHARS, _CONTEXTS_KEPT = 2000, 256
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
    worth = rank(session, session.settings, None).select(
        "item_id", worth=pl.col("role").replace_strict(ROLE_WORTH, default=0.0)
    )
    cut = pl.col("round_id").replace_strict(*session.rounds["round_id", "round"], default=None)
    statements = session.statements.with_columns(cut=cut).with_row_index("statement")
    named = [_item_id(name, statements["item_id"]) for name in only]
    turns = session.events.filter(pl.col("epoch") > 0, ~pl.col("aside"), kind="text", speaker="user")
    turns = turns.select("text", "epoch", "sequence", address=schema.address())
    its_words, stem = words(pl.col("text")), stem_type()
    stems = pl.concat(stems_of_many(statements, "statement", its_words, stem))
    asked = weighed(pl.concat(stems_of_many(turns, "sequence", its_words, stem)), stems, statements.height)

    # A statement is a suspect at a turn if the summary that was in context then lacked it.
    ours = statements.select("statement", "item_id", "cut").join(worth, on="item_id")
    ours = ours.filter(True if round_ is None else pl.col("cut") == round_).sort("item_id").with_row_index("by_id")
    absent = (
        session.fates.lazy()
        .filter(pl.col("item_id").is_in(named) if named else LOST)
        .join(ours.lazy(), on="item_id")
        .select("statement", "by_id", "worth", epoch=pl.col("cut") + pl.col("age"))
        .collect()
    )

    in_context = cache(partial(_in_context, session.events))

    @lru_cache(_CONTEXTS_KEPT)
    def at(sequence: int) -> tuple[Turn, str, list[str]]:
        [turn] = structs(Turn, turns.filter(sequence=sequence))
        return turn, *_context(session, in_context(turn.epoch), turn, context_tokens, mask)

    seen = set[int]()
    for row, sequence in likeliest_first(absent, stems, turns, asked, seen):
        turn, summary, recent = at(sequence)
        text = statements["text"][row]
        # Nothing can be restored to a turn that still had it, or that says it again.
        if not any(text in entry for entry in (*recent, turn.text)):
            [statement] = structs(Statement, statements[row])
            seen.add(row)
            related = pl.concat([stems.filter(statement=row)["stem"], asked.filter(sequence=sequence)["stem"]])
            sharing = stems.filter(pl.col("stem").is_in(related.implode()))["statement"].implode()
            unrelated = statements.lazy().filter(~pl.col("statement").is_in(sharing), pl.col("cut") <= turn.epoch)
            yield Suspect(statement, turn, _controls(unrelated, statement), summary, recent)


def _item_id(name: str, known: pl.Series) -> str:
    if "/" in name:
        wanted = Address.parse(name)
        found = known.filter(known.str.starts_with(wanted.event_id) & known.str.ends_with(f".{wanted.offset or 0}"))
    else:
        found = known.filter(known == name)
    if found.is_empty():
        raise UsageError(f"this session cut no statement {name}; `session forgotten --json` lists their addresses")
    return str(found[0])


def _controls(unrelated: pl.LazyFrame, statement: Statement) -> list[str]:
    length = pl.col("text").str.len_chars().cast(pl.Int64)
    closest = unrelated.sort((length - len(statement.text)).abs(), "item_id").select(
        pl.col("text").unique(maintain_order=True)
    )
    return closest.head(20).collect().to_series().to_list() or [_NEUTRAL]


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
