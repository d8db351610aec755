"""Checks an agent's own list of what it dropped against its log."""

from typing import Any

import polars as pl

from holdover.session.handoff.worth import by_worth
from holdover.session.scored import ScoredSession
from holdover.session.sentences import all_sentences, placed_events
from holdover.session.verify.evidence import find_evidence

VERDICTS = ("dropped", "still_in_context", "unknown")
_LEFT_OUT_SHOWN = 5


def verify(session: ScoredSession, claims: list[str], redact: bool = False) -> dict[str, Any]:
    events = placed_events(session)
    sentences = all_sentences(session, events)
    evidence = find_evidence(claims, sentences, events).drop_nulls("place")
    # What was cut and is also in context is not lost. But a looser likeness there does not undo a closer one.
    as_good = pl.col("coverage") >= pl.col("coverage").max().over("claim") - 0.15
    best = (
        evidence.filter(as_good)
        .sort("claim", pl.col("place") != "context", pl.col("kind") == "summary", maintain_order=True)
        .unique("claim", keep="first")
    )
    checked = (
        pl.DataFrame({"said": claims})
        .with_row_index("claim")
        .join(best, on="claim", how="left", maintain_order="left")
        .select(
            pl.col("said").alias("claim"),
            pl.col("place").replace({"context": "still_in_context"}).fill_null("unknown").alias("verdict"),
            *("address", "verbatim", "kind", "speaker", "line"),
            evidence="text",
            round="cut_round",
        )
    )
    proved = (
        evidence.drop_nulls("first").select(sentence=pl.int_ranges("first", pl.col("last") + 1)).explode("sentence")
    )
    named = sentences["item_id"].gather(proved["sentence"].drop_nulls())
    lost = by_worth(session).filter("lost")
    left_out = lost.filter(~pl.col("item_id").is_in(named.implode()))
    answer = {
        "receipt": session.receipt(redact),
        "claims": checked.to_dicts(),
        "totals": {verdict: int((checked["verdict"] == verdict).sum()) for verdict in VERDICTS},
        "lost_total": lost.height,
        "left_out_total": left_out.height,
        "left_out_share": left_out.height / lost.height if lost.height else None,
        "left_out": left_out.head(_LEFT_OUT_SHOWN).select("text", "classes", "round", "address").to_dicts(),
        "notes": session.rounds["unknown_reason"].drop_nulls().unique(maintain_order=True).to_list()
        + ["no_compactions_in_this_session"] * session.rounds.is_empty(),
    }
    return dict(session.redact(answer)) if redact else answer
