"""What was said that is worth handing back: the statements, and the user's corrections and answers."""

import polars as pl

from holdover import schema
from holdover.session.history import History
from holdover.session.worth.standing import HEDGED, REFUSES

# A message up to this long is given whole, as its sentences lean on each other.
_WHOLE_CHARS = 400
_CORRECTS = (
    rf"{REFUSES}|\b(?:don['’]?t|do not|shouldn['’]?t|should not|never|instead|rather|no need|i (?:meant|said|prefer)"
    r"|(?:that|this|it)(?:['’]s| is) (?:wrong|not))\b"
)
_STANDS = (
    r"(?i)\b(?:never|always|must|don['’]?t|do not|avoid|only|prefer|every|whenever|from now on|going forward"
    r"|in (?:the )?future|make sure|remember|no \w+ing|should(?:n['’]t| not)?|keep)\b"
)
# It points at something that came before it.
_LEANS = r"(?i)^\W*(?:it|its|this|that|these|those|they|so|but|and|also|then|because|since|which|instead|both|same)\b"


def said_items(history: History, sentences: pl.DataFrame) -> pl.DataFrame:
    """A row for each statement and each of the user's short messages that corrects or answers, with its `role`."""
    statements = _statements(history, sentences)
    replies = _replies(history, sentences)
    # Such a message stands for its statements.
    inside = statements.join(replies, on="sequence", how="semi").group_by("sequence")
    of_reply = inside.agg(
        pl.col("classes").explode().unique(maintain_order=True), rule=(pl.col("role") == "rule").any()
    )
    replies = replies.join(of_reply, on="sequence", how="left").with_columns(
        pl.col("classes").fill_null([]), role=pl.when("rule").then(pl.lit("rule")).otherwise("role")
    )
    statements = statements.with_columns(folded=pl.col("sequence").is_in(replies["sequence"].implode()))
    return pl.concat([statements, replies.drop("rule").with_columns(folded=False)], how="diagonal_relaxed")


def _statements(history: History, sentences: pl.DataFrame) -> pl.DataFrame:
    text, classes, by_user = pl.col("text"), pl.col("classes"), pl.col("speaker") == "user"
    same_paragraph = pl.col("breaks") == 0
    placed = sentences.select(
        *("sequence", "turn", "closing", "edited", "offered", "is_option", "chosen", "pasted", "is_output", "typed"),
        *("is_heading", "layout", "lead"),
        offset=pl.col("offset").cast(pl.Int64),
        before=pl.when(same_paragraph).then(text.shift()),
        hedged=text.str.contains(HEDGED) | (same_paragraph & text.shift().str.contains(HEDGED)).fill_null(False),
    )
    offset = pl.col("item_id").str.extract(r"\.([0-9]+)$").cast(pl.Int64)
    statements = (
        history.statements.select(
            *("item_id", "address", "sequence", "line", "speaker", "text", "classes", "explains", "via", "question"),
            "round_id",
            offset=offset,
        )
        .join(history.rounds.select("round_id", "round"), on="round_id")
        .sort("sequence", "offset")
        # The cue extractor leaves a list's marker in its sentence, which so starts a little earlier.
        .join_asof(placed, on="offset", by="sequence", strategy="nearest", check_sortedness=False)
        .with_columns(pl.col(pl.Boolean).fill_null(False))
    )
    decides, rejects, explains = (classes.list.contains(name) for name in ("decision", "rejected", "reason"))
    # Of a turn's diagnoses, only the last was not followed by another.
    diagnosed_last = pl.when(explains & ~by_user).then("sequence").max().over("turn")
    in_mid_turn = ~by_user & ~pl.col("closing") & pl.col("via").is_null()
    rules = classes.list.contains("constraint") & text.str.contains(_STANDS) & ~pl.col("is_output")
    role = {
        "answer": pl.col("via").is_in(["choice", "answer"]),
        "offered": pl.col("is_option") | (pl.col("offered") & (decides | rejects | by_user)),
        "rule": rules & pl.col("via").ne_missing("plan"),
        "pasted": pl.col("pasted"),
        "plan": pl.col("via") == "plan",
        "guess": (pl.col("hedged") & ~by_user) | (in_mid_turn & (pl.col("sequence") < diagnosed_last) & ~decides),
        "rejected": rejects & ~decides,
        "decision": decides,
        "reason": explains,
    }
    roles = pl.coalesce(*(pl.when(holds).then(pl.lit(name)) for name, holds in role.items()), pl.lit("request"))
    leans = text.str.contains(_LEANS)
    is_fragment = leans | (pl.col("layout") != "plain") | (text.str.len_chars() < 60)
    return statements.with_columns(role=roles, in_mid_turn=in_mid_turn, leans=leans).with_columns(
        lead=pl.coalesce("question", pl.when(leans).then("before"), pl.when(is_fragment).then("lead"))
    )


def _replies(history: History, sentences: pl.DataFrame) -> pl.DataFrame:
    """`lead` is the question that the message answers, or the option that it names."""
    text, via = pl.col("message"), pl.col("via")
    asked = (
        sentences.filter(pl.col("asks") | pl.col("chosen"))
        .sort("chosen", maintain_order=True)
        .group_by(turn=pl.col("turn") + 1)
        .agg(
            asked=pl.coalesce(pl.col("text").filter("chosen").first(), pl.col("text").last()),
            was_choice=pl.col("chosen").any() | (pl.col("choosing") & ~pl.col("agreed")).any(),
            named=pl.col("chosen").any(),
        )
    )
    messages = (
        sentences.filter(pl.col("typed") | via.is_in(["choice", "answer", "refusal"]))
        .group_by("sequence")
        .agg(pl.col("message", "via", "question", "turn", "speaker").first(), only_asks=pl.col("offered").all())
        .filter(text.str.len_chars() <= _WHOLE_CHARS)
        .join(asked, on="turn", how="left")
    )
    answers = via.is_in(["choice", "answer"]) | pl.col("named")
    corrects = (via == "refusal") | (text.str.contains(_CORRECTS) & ~pl.col("only_asks") & (pl.col("turn") > 1))
    role = (
        pl.when(answers)
        .then(pl.lit("answer"))
        .when(corrects)
        .then(pl.lit("correction"))
        .when(pl.col("was_choice") & ~pl.col("only_asks"))
        .then(pl.lit("answer"))
    )
    cut = history.events.drop_nulls("cut_round").select(
        "sequence", "item_id", "line", address=schema.address(), round="cut_round"
    )
    return (
        messages.select(
            *("sequence", "speaker", "via", "question"),
            role=role,
            text=text.str.strip_chars(),
            lead=pl.coalesce("question", "asked"),
            offset=0,
            typed=True,
            loose=~(answers | corrects).fill_null(False),
        )
        .drop_nulls("role")
        .join(cut, on="sequence")
    )
