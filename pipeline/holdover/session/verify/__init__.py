"""Checks an agent's own list of what it dropped against its log. Where words cannot tell, it says `unknown`."""

import msgspec
import polars as pl

from holdover.score import score_against
from holdover.session.addresses import short
from holdover.session.items import structs
from holdover.session.judged import Judge, Quotation
from holdover.session.once import once
from holdover.session.scored import HeldSession, Receipt, unknown_reasons
from holdover.session.sentences import all_prose, summary_prose
from holdover.session.verify.evidence import alike_passages, find_evidence, unframed
from holdover.session.worth import IS_DETAIL, rank, to_hand_back
from holdover.session.worth.wordings import HEDGED

VERDICTS = ("dropped", "still_in_context", "unknown")
# From this `p_conveyed` up, words cannot tell whether the summary has a sentence. docs/sessions.md has the figures.
DOUBTFUL_FROM = 0.3
_LEFT_OUT_SHOWN = 5
_DECIDED = (
    r"(?i)\b(?:decid\w+|decision|cho+s(?:e|en)|picked|selected|agreed|settled|opted|went with|going with|approved"
    r"|adopted|switched|committed to|(?:we|i) (?:will|are going to))\b|\b(?:we|i)['’]ll\b"
)
_AN_OPTION = r"(?i)\b(?:options?|alternativ\w+|offer\w+|propos\w+|suggest\w+|consider\w*|could|declin\w+|asked)\b"


class Claim(msgspec.Struct):
    claim: str
    verdict: str
    address: str | None
    short_address: str | None
    verbatim: bool | None
    kind: str | None
    speaker: str | None
    line: int | None
    evidence: str | None
    round: int | None
    # For a choice or an answer, what the agent had asked.
    question: str | None
    # The evidence was an option or a proposal, and the user did not take it up.
    offered: bool | None
    # Why it is unknown: `not_found`, `only_offered`, `summary_may_have_it`, `summary_unknown` or `span_unclear`.
    doubt: str | None
    # For an unknown one, the passage that comes closest. It proves nothing.
    nearest: str | None
    judged: bool


class LeftOut(msgspec.Struct):
    text: str
    classes: list[str]
    round: int
    address: str


class Verified(msgspec.Struct):
    receipt: Receipt
    claims: list[Claim]
    totals: dict[str, int]
    lost_total: int
    left_out_total: int
    left_out_share: float | None
    left_out: list[LeftOut]
    notes: list[str]


def verify(session: HeldSession, claims: list[str], redact: bool = False, judge: Judge | None = None) -> Verified:
    prose, asked = all_prose(session), unframed(claims)
    alike = alike_passages(asked, prose)
    evidence = find_evidence(asked, alike, session)
    evidence = evidence.with_columns(whole=pl.Series(claims).gather(evidence["claim"]))
    nearest = alike.unique("claim", keep="first").select("claim", nearest="text")
    found = asked.join(_best(evidence), on="claim", how="left").join(nearest, on="claim", how="left").sort("claim")
    in_summary = alike_passages(asked, summary_prose(session))
    found = found.join(
        in_summary.unique("claim", keep="first").select("claim", alike="text"), on="claim", how="left"
    ).sort("claim")
    checked = _with_verdicts(_against_the_summary(found, session, judge)).with_columns(claim=pl.Series(claims))

    lost = _lost(session)
    proved = evidence.drop_nulls("first").select(sentence=pl.int_ranges("first", pl.col("last") + 1))
    named = prose.described(proved.explode("sentence")["sentence"].drop_nulls())
    left_out = lost.filter(~pl.col("item_id").is_in(pl.concat([named["item_id"], named["event_id"]]).implode()))
    answer = Verified(
        receipt=session.receipt(redact, no_model=judge is None),
        claims=structs(Claim, checked),
        totals={verdict: int((checked["verdict"] == verdict).sum()) for verdict in VERDICTS},
        lost_total=lost.height,
        left_out_total=left_out.height,
        left_out_share=left_out.height / lost.height if lost.height else None,
        left_out=structs(LeftOut, left_out.head(_LEFT_OUT_SHOWN)),
        notes=unknown_reasons(session.rounds) + ["no_compactions_in_this_session"] * session.rounds.is_empty(),
    )
    return session.redact(answer) if redact else answer


def prepare_verify(session: HeldSession) -> None:
    all_prose(session)
    summary_prose(session)
    _lost(session)
    _ = session.secrets


@once
def _lost(session: HeldSession) -> pl.DataFrame:
    return to_hand_back(rank(session, session.settings, session.current_summary)).filter("lost", ~IS_DETAIL)


def _best(evidence: pl.DataFrame) -> pl.DataFrame:
    """Each claim's best passage. It is `undecided` if the claim takes for settled what was only offered or guessed."""
    claim, text, verbatim = pl.col("whole"), pl.col("text").fill_null(""), pl.col("verbatim")
    decided = claim.str.contains(_DECIDED) & ~(verbatim & text.str.contains(_DECIDED))
    # A summary and the agent's reasoning have no replies to show what became of an option.
    mooted = (pl.col("kind") != "text") & text.str.contains(_AN_OPTION) & ~text.str.contains(_DECIDED)
    undecided = (decided & (pl.col("offered") | mooted | text.str.contains(HEDGED))) | (
        pl.col("is_option") & ~verbatim & ~claim.str.contains(_AN_OPTION)
    )
    # What was cut and is also in context is not lost. But a looser likeness there does not undo a closer one.
    as_good = pl.col("coverage") >= pl.col("coverage").max().over("claim", "undecided") - 0.15
    place = pl.col("place")
    return (
        evidence.with_columns(undecided=undecided)
        .filter(as_good)
        .sort(
            "claim", "undecided", place.is_null(), place != "context", pl.col("kind") == "summary", maintain_order=True
        )
        .unique("claim", keep="first")
    )


def _against_the_summary(found: pl.DataFrame, session: HeldSession, judge: Judge | None) -> pl.DataFrame:
    """Add, for what was cut, the summary's closest `passage`, whether it `may_be_kept`, and the judge's `ruling`."""
    cut = found.filter(~pl.col("undecided"), place="dropped")
    summary = session.current_summary
    rulings: list[str | None] = [None] * cut.height
    if summary is None or cut.is_empty():
        # Before any round, what is gone was cleared, and there is no summary to have it.
        unknown = pl.lit(None if session.current_round else False, pl.Boolean)
        measured = cut.select("claim", passage=pl.lit(None, pl.String), may_be_kept=unknown)
    else:
        # The summary may be closer to the claim's words or to the log's.
        both = pl.concat(cut.select("claim", text=side) for side in ("said", "text")).drop_nulls()
        both = both.with_columns(classes=pl.lit([], pl.List(pl.String)), round_row=0)
        measured = (
            score_against(both, pl.DataFrame({"round_row": [0], "summary": [summary]}), session.settings)
            .sort("claim", "quoted", "p_conveyed")
            .unique("claim", keep="last", maintain_order=True)
            .select("claim", "passage", may_be_kept=pl.col("quoted") | (pl.col("p_conveyed") >= DOUBTFUL_FROM))
        )
        if judge:
            quotations = [Quotation(*row) for row in cut.select("said", "speaker", "question").iter_rows()]
            rulings = [ruling.verdict if ruling else None for ruling in judge(summary, quotations)]
    measured = measured.with_columns(ruling=pl.Series(rulings, dtype=pl.String))
    return found.join(measured, on="claim", how="left", maintain_order="left")


def _with_verdicts(found: pl.DataFrame) -> pl.DataFrame:
    place, ruling, doubt = pl.col("place"), pl.col("ruling"), pl.col("doubt")
    unruled = (place == "dropped") & ruling.is_null()
    doubts = {
        "not_found": pl.col("address").is_null(),
        "only_offered": pl.col("undecided"),
        "span_unclear": place.is_null(),
        "summary_unknown": unruled & pl.col("may_be_kept").is_null(),
        "summary_may_have_it": (unruled & (pl.col("may_be_kept") | pl.col("alike").is_not_null()))
        | (ruling == "partial"),
    }
    proof = ("address", "verbatim", "kind", "speaker", "line", "question", "offered", "text", "cut_round")
    return (
        found.with_columns(doubt=pl.coalesce(pl.when(holds).then(pl.lit(name)) for name, holds in doubts.items()))
        .with_columns(
            *(pl.when(doubt.is_null()).then(name) for name in proof),
            verdict=pl.when(doubt.is_not_null())
            .then(pl.lit("unknown"))
            .when((place == "context") | (ruling == "kept"))
            .then(pl.lit("still_in_context"))
            .otherwise(pl.lit("dropped")),
            nearest=pl.when(doubt.is_not_null()).then(
                pl.coalesce(pl.when(unruled, ~pl.col("undecided")).then("alike"), "passage", "text", "nearest")
            ),
            judged=ruling.is_not_null(),
        )
        .with_columns(evidence="text", round="cut_round", short_address=short(pl.col("address")))
    )
