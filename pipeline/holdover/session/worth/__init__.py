"""The one ranking of what a session's cuts took, by how much an agent would want it back.

`standing` reads the conversation's shape, `said` and `work` give each item its role, and `overruled` lets the later
of two win. docs/carry-over.md describes the roles.
"""

import polars as pl

from holdover import schema
from holdover.memory import give_back
from holdover.schema.derived import wording
from holdover.score import kept_against, score_against
from holdover.session.addresses import short
from holdover.session.history import History
from holdover.session.once import once
from holdover.session.scored import HeldSession
from holdover.session.worth import wordings
from holdover.session.worth.overruled import overruled
from holdover.session.worth.placed import Placed, placed_sentences, sessions_sentences
from holdover.session.worth.said import said_items
from holdover.session.worth.work import work_items
from holdover.settings import Settings
from holdover.slices import gathered
from holdover.survival.fates import LOST

# These are never handed back. Only a judge finds a thing `minor`.
_UNSETTLED = ["offered", "guess", "step", "pasted", "overruled", "minor"]
UNSETTLED = pl.col("role").is_in(_UNSETTLED)
ROLE_WORTH = {"rule": 13.0, "correction": 8.0, "answer": 8.0, "task": 8.0, "request": 3.0, "rejected": 3.0, "fix": 3.0}
ROLE_WORTH |= {"plan": 2.0, "decision": 2.0, "reason": 1.0, "advice": 0.8} | dict.fromkeys(_UNSETTLED, 0.02)
IS_DETAIL = pl.col("kind").is_not_null()
COLUMNS = (
    *("role", "text", "lead", "why", "classes", "kind", "outcome", "speaker", "round", "sequence", "offset", "line"),
    *("item_id", "address", "short_address", "why_address", "lost", "p_conveyed", "passage", "in_context", "folded"),
    "worth",
)


def rank(history: History, settings: Settings, summary: str | None) -> pl.DataFrame:
    """All that the rounds cut, best first, each held against this summary. Without one, `lost` is null.

    A row is a statement, a short message of the user's, or a detail, which alone has a `kind`. `lead` is the heading,
    question or error that explains it. It is `folded` if another row gives it too: as its `why`, as part of a message,
    or in the same words. It is `in_context` if the agent has it again, as after a rewind.
    """
    summaries = pl.DataFrame({"round_row": [0], "summary": [summary]}, schema_overrides={"summary": pl.String})
    return _ranked(history, settings, summaries, pl.lit(0))


def rank_by_round(history: History, settings: Settings) -> pl.DataFrame:
    """The same, with each held against the summary of the round that cut it."""
    summaries = schema.with_summaries(history.rounds, history.events).select("summary", round_row="round")
    return _ranked(history, settings, summaries, pl.col("round"))


def to_hand_back(ranked: pl.DataFrame) -> pl.DataFrame:
    """The rows that were settled, and that the agent is not known to have."""
    return ranked.filter(~UNSETTLED, ~pl.col("folded"), ~pl.col("in_context"), pl.col("lost").ne_missing(False))


def _ranked(history: History, settings: Settings, summaries: pl.DataFrame, round_row: pl.Expr) -> pl.DataFrame:
    if isinstance(history, HeldSession) and settings == history.settings:
        found = _sessions_items(history)
    else:
        found = _items(history, placed_sentences(history, settings))
    said, work = (rows.with_columns(round_row=round_row) for rows in found)
    said, work = _with_whys(_measured(said, summaries.drop_nulls("summary"), settings)), kept_against(work, summaries)
    give_back(history.events)
    said = said.with_columns(worth=_worth_of_words()).with_columns(worth=_spread(pl.col("worth")))
    work = work.with_columns(lost=~pl.col("kept"), worth=_worth_of_work())
    needed = pl.selectors.by_name(*COLUMNS, "question", require_all=False)
    items = pl.concat([said.select(needed), work.select(needed)], how="diagonal_relaxed")
    held = history.events.select(pl.col("sequence").filter(schema.IN_CONTEXT).implode()).to_series()
    # Later statements overrule earlier ones more often than words can show.
    recency = (
        pl.when(IS_DETAIL | (pl.col("role") == "rule")).then(1).otherwise(0.5 + pl.col("sequence") / pl.max("sequence"))
    )
    saying = pl.when(IS_DETAIL).then("text").otherwise(wording(pl.col("text")))
    repeat = ~pl.struct(saying, pl.col("question"), pl.col("folded").fill_null(False)).is_first_distinct()
    order = (
        items.select("role", "sequence", "offset", "text", "kind", "question", "folded", pl.col("worth") * recency)
        .with_row_index("row")
        .sort(UNSETTLED, -pl.col("sequence"), "offset", "text")
        .select("row", "worth", folded=pl.col("folded").fill_null(False) | repeat)
        .sort("worth", descending=True, maintain_order=True)
    )
    items = items.with_columns(
        pl.col("classes").fill_null([]),
        in_context=pl.col("sequence").is_in(held),
        short_address=short(pl.col("address")),
    )
    return gathered(items.select(COLUMNS), order["row"]).with_columns(order.drop("row"))


@once
def _sessions_items(session: HeldSession) -> tuple[pl.DataFrame, pl.DataFrame]:
    return _items(session, sessions_sentences(session))


def _items(history: History, placed: Placed) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What was said and what was done, with their roles, which no summary bears on."""
    give_back(history.events)
    said = said_items(history, placed).drop("turn", "via", "round_id", "topic", "before")
    return _less_the_overruled(said, placed), work_items(history)


def _less_the_overruled(said: pl.DataFrame, placed: Placed) -> pl.DataFrame:
    columns, worded = ("sequence", "speaker", "text", "question"), placed.with_texts(pl.col("overrules"))
    later = pl.concat([said.filter(~UNSETTLED).select(columns), worded.select(columns)]).unique(maintain_order=True)
    is_overruled = pl.lit(overruled(said, later)) & ~UNSETTLED
    return said.with_columns(role=pl.when(is_overruled).then(pl.lit("overruled")).otherwise("role"))


def _measured(said: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    known = pl.col("round_row").is_in(summaries["round_row"].cast(pl.Int64).implode())
    said = said.with_columns(pl.col("round_row").cast(pl.Int64))
    if (checked := said.filter(known)).is_empty():
        return said.with_columns(
            lost=pl.lit(None, pl.Boolean), p_conveyed=pl.lit(None, pl.Float64), passage=pl.lit(None, pl.String)
        )
    # "Yes" and "B" are in a summary only with their question.
    is_bare = (pl.col("role") == "answer") & (pl.col("text").str.len_chars() < 20)
    text = pl.when(is_bare).then(pl.concat_str("lead", "text", separator=" ", ignore_nulls=True)).otherwise("text")
    flat = checked.select("classes", "round_row", text=text.str.replace_all(r"\s+", " "))
    found = score_against(flat, summaries, settings).select("p_conveyed", "passage", lost=LOST)
    # A summary often has the user's few words as they stand, inside a longer line of its own.
    reply = wording(pl.col("text").str.replace(r"\s*\(Recommended\)$", ""))
    theirs = summaries.select(pl.col("round_row").cast(pl.Int64), summary=wording(pl.col("summary")))
    replies = checked.with_row_index().filter("typed", reply.str.len_chars() >= 8).join(theirs, on="round_row")
    repeated = replies.filter(pl.col("summary").str.contains(reply, literal=True))["index"]
    found = found.with_columns(found["lost"].scatter(repeated, False))
    return pl.concat([checked.hstack(found), said.filter(~known)], how="diagonal_relaxed")


def _with_whys(said: pl.DataFrame) -> pl.DataFrame:
    """A choice comes with the reason that explains it, and is lost if either is."""
    apart = (
        said.filter(pl.col("explains") != pl.col("item_id"), ~UNSETTLED).sort("offset").unique("explains", keep="first")
    )
    whys = apart.select(item_id="explains", why="text", why_address="address", why_lost="lost")
    said = said.hstack(
        said.select("item_id").join(whys, on="item_id", how="left", maintain_order="left").drop("item_id")
    )
    given = said.filter(pl.col("lost").ne_missing(False), ~UNSETTLED)["why_address"].drop_nulls().implode()
    return said.with_columns(folded=pl.col("folded") | pl.col("address").is_in(given))


def _worth_of_words() -> pl.Expr:
    text, classes = pl.col("text"), pl.col("classes")
    choice = pl.col("role").is_in(["decision", "rejected", "plan"])
    has_why = wordings.says(text, wordings.GIVES_WHY) | pl.col("why").is_not_null()
    factors = (
        (has_why, 1.5),
        (choice & classes.list.contains("reason"), 1.2),
        ((pl.col("role") == "decision") & classes.list.contains("rejected"), 1.3),
        (pl.col("typed") & (choice | (pl.col("role") == "reason")), 1.5),
        (pl.col("pasted"), 0.4),
        (pl.col("loose"), 0.4),
        (pl.col("in_mid_turn") & ~pl.col("settles"), 0.4),
        ((pl.col("role") != "rule") & wordings.says(text, wordings.ROUTINE), 0.6),
        (pl.col("is_heading") | (pl.col("layout") == "table") | text.str.contains(r":\W*$"), 0.3),
        (pl.col("leans"), 0.6),
        (pl.col("lead").is_null() & (text.str.len_chars() < 25), 0.3),
    )
    absent = 1 - 0.8 * pl.col("p_conveyed").fill_null(0.3)
    sure = pl.when(pl.col("role") != "rule").then("sure").fill_null(1)
    worth = pl.col("role").replace_strict(ROLE_WORTH, return_dtype=pl.Float64) * absent * sure
    for holds, factor in factors:
        worth *= pl.when(holds).then(factor).otherwise(1)
    return worth


def _spread(worth: pl.Expr) -> pl.Expr:
    """A long message should not fill the list. The user's rules often come all in one."""
    place = pl.when(pl.col("role") != "rule").then(worth).rank("ordinal", descending=True).over("sequence", "lost")
    return worth / place.fill_null(1).sqrt()


def _worth_of_work() -> pl.Expr:
    fixed = pl.col("role").replace_strict(ROLE_WORTH, default=0.0, return_dtype=pl.Float64)
    return pl.when(role="fix").then(fixed * pl.col("in_use")).when(fixed > 0).then(fixed).otherwise("in_use")
