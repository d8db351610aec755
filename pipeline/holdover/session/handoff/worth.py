"""Which of a session's statements are most worth handing back, given the summary that is in context now."""

import polars as pl

from holdover import schema
from holdover.score import score_against
from holdover.session.scored import ScoredSession
from holdover.survival.fates import LOST

# A rule binds all later work, and a rejection stops a repeat. A bare reason helps least without what it explains.
CLASS_WORTH = {"constraint": 4.0, "rejected": 2.0, "decision": 1.5, "reason": 0.75}
# How likely a statement is taken to be gone where no summary can be checked.
_P_LOST_UNKNOWN = 0.7


def by_worth(session: ScoredSession) -> pl.DataFrame:
    """The statements, best first and each wording once.

    `lost` says whether the newest summary lacks it, and is null where that summary is unknown. `why` and `why_address`
    give the reason that stands beside a decision or rejection, and `why_lost` is its own `lost`.
    """
    rounds = session.rounds
    statements = session.statements.join(rounds.select("round_id", "round"), on="round_id", maintain_order="left")
    if statements.is_empty() or rounds["status"][-1] != "scored":
        measured = statements.with_columns(lost=pl.lit(None, pl.Boolean), p_lost=_P_LOST_UNKNOWN)
    else:
        newest = schema.with_summaries(rounds.tail(1), session.events).with_columns(round_row=0)
        judged = score_against(statements.with_columns(round_row=0), newest, session.settings)
        measured = judged.with_columns(lost=LOST, p_lost=(1 - pl.col("p_conveyed")) * ~pl.col("quoted"))

    apart = measured.filter(pl.col("explains") != pl.col("item_id")).unique("explains", keep="first")
    whys = apart.select(item_id="explains", why="text", why_address="address", why_lost="lost", why_p_lost="p_lost")
    worth = (
        pl.sum_horizontal(pl.col("classes").list.contains(name) * value for name, value in CLASS_WORTH.items())
        + (pl.col("speaker") == "user")
        + pl.col("why").is_not_null()
    )
    # Later statements overrule earlier ones more often than the reverse, and a fragment says little alone.
    recency = 1 + pl.col("sequence") / session.events.height / 2
    readable = pl.when(pl.col("text").str.contains(r"^\||[:?]\W*$") | (pl.col("text").str.len_chars() < 25)).then(0.4)
    return (
        measured.join(whys, on="item_id", how="left")
        .with_columns(worth=worth * recency * readable.otherwise(1) * pl.max_horizontal("p_lost", "why_p_lost"))
        .sort("worth", "sequence", "position", descending=True)
        .unique("text", keep="first", maintain_order=True)
    )


def without_shown_whys(ranked: pl.DataFrame) -> pl.DataFrame:
    """Less the reasons that come along as another row's `why`."""
    return ranked.filter(~pl.col("address").is_in(ranked["why_address"].drop_nulls().implode()))
