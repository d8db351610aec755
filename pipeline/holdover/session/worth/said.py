"""What was said that is worth handing back: the statements, and the user's corrections and answers."""

from functools import partial

import polars as pl

from holdover import schema
from holdover.schema.derived import STATEMENT_OFFSET
from holdover.session.history import History
from holdover.session.worth import wordings
from holdover.session.worth.placed import Placed, nearest_sentences
from holdover.settings import CLASSES

# A message up to this long is given whole, as its sentences lean on each other.
_WHOLE_CHARS = 400
# Anything shorter, such as "stop" or "Right.", explains nothing.
_TELLING_CHARS = 20


def said_items(history: History, placed: Placed) -> pl.DataFrame:
    """A row for each statement and each of the user's short messages that corrects or answers, with its `role`."""
    beside_statements = placed.with_texts(pl.col("sequence").is_in(history.statements["sequence"].implode()))
    statements = _with_roles(_placed(history, beside_statements))
    rules = statements.filter(role="rule")["sequence"].implode()
    # A message stands for its statements, but a rule stands alone.
    replies = _replies(history, placed).filter(~pl.col("sequence").is_in(rules))
    classes = statements.group_by("sequence").agg(pl.col("classes").explode().unique(maintain_order=True))
    replies = replies.join(classes, on="sequence", how="left").with_columns(
        pl.col("classes").fill_null([]), folded=False
    )
    statements = statements.with_columns(folded=pl.col("sequence").is_in(replies["sequence"].implode()))
    return pl.concat([statements, replies], how="diagonal_relaxed")


def _placed(history: History, sentences: pl.DataFrame) -> pl.DataFrame:
    """The statements, with what is known of their sentences."""
    placed = sentences.select(
        *("sequence", "turn", "closing", "edited", "offered", "is_option", "chosen", "accepted"),
        *("pasted", "is_output", "typed", "is_heading", "layout", "lead", "topic", "sure", "surely_decides"),
        *("offset", "before"),
        sentence="text",
    )
    return (
        history.statements.select(
            *("item_id", "address", "sequence", "line", "speaker", "text", "classes", "explains", "via", "question"),
            "round_id",
            offset=STATEMENT_OFFSET,
        )
        .join(history.rounds.select("round_id", "round"), on="round_id")
        .sort("sequence", "offset")
        .pipe(nearest_sentences, placed)
        .with_columns(
            hedged=pl.any_horizontal(wordings.says(pl.col(name), wordings.HEDGED) for name in ("sentence", "before"))
        )
        .with_columns(pl.col(pl.Boolean).fill_null(False), pl.col("offset").cast(pl.Int64))
        .drop("sentence")
    )


def _with_roles(statements: pl.DataFrame) -> pl.DataFrame:
    """The first role that fits."""
    text, via, by_user = pl.col("text"), pl.col("via"), pl.col("speaker") == "user"
    decides, rejects, explains, constrains = (pl.col("classes").list.contains(name) for name in CLASSES)
    says = partial(wordings.says, text)
    # Polars would search for a wording as often as it is named.
    statements = statements.with_columns(
        settles=says(wordings.SETTLES),
        muses=pl.when(by_user | constrains).then(text).str.contains(wordings.MUSES),
        leans=says(wordings.LEANS),
    )
    settles, muses, leans, chooses = pl.col("settles"), pl.col("muses"), pl.col("leans"), decides | rejects
    in_mid_turn = ~by_user & ~pl.col("closing") & via.is_null()
    # Of a turn's diagnoses, only the last was not followed by another.
    outdated = pl.col("sequence") < pl.when(explains & ~by_user).then("sequence").max().over("turn")
    unsure = pl.col("hedged") | (in_mid_turn & (pl.col("offered") | (outdated & ~chooses)))
    # The extractor also takes advice and description for a choice. One that was made left some trace.
    acted_on = ((pl.col("edited") | in_mid_turn) & ~says(wordings.URGES)) | pl.col("accepted")
    made = by_user | settles | pl.col("chosen") | (acted_on & (pl.col("surely_decides") | rejects))
    stands = constrains & (
        pl.when(constrains).then(text).str.contains(wordings.STANDS)
        | (text.str.len_chars() < 80) & text.str.contains(r"^\p{Lu}") & ~says(wordings.REMARKS)
    )
    # Between two tool calls, the agent mostly says what it is about to do.
    narrates = text.str.contains(r":\W*$") | (
        says(wordings.NARRATES) & ~settles & ~(rejects & says(wordings.GIVES_WHY))
    )
    role = (
        ("pasted", pl.col("is_output")),
        ("offered", pl.col("is_option")),
        ("plan", via == "plan"),
        ("rule", stands & ~muses & ~says(wordings.PASSING)),
        ("answer", via.is_in(["choice", "answer"])),
        ("pasted", pl.col("pasted")),
        ("guess", pl.when(by_user).then(muses).otherwise(unsure & ~settles)),
        ("offered", pl.col("offered") & chooses),
        ("step", in_mid_turn & narrates),
        ("rejected", rejects & ~decides),
        ("decision", decides & made),
        ("reason", explains),
        ("advice", decides),
    )
    roles = pl.coalesce(*(pl.when(holds).then(pl.lit(name)) for name, holds in role), pl.lit("request"))

    def telling(name: str) -> pl.Expr:
        return pl.when(pl.col(name).str.len_chars() >= _TELLING_CHARS).then(name)

    # A whole sentence that names its subject in code needs nothing beside it.
    is_fragment = leans | (pl.col("layout") != "plain") | (text.str.len_chars() < 60) | ~text.str.contains("`")
    context = pl.coalesce(
        pl.when(leans).then(telling("before")), pl.when(~by_user & ~settles).then(telling("topic")), "lead"
    )
    lead = pl.coalesce("question", pl.when(is_fragment).then(context))
    return statements.with_columns(role=roles, in_mid_turn=in_mid_turn, lead=lead)


def _replies(history: History, placed: Placed) -> pl.DataFrame:
    """`lead` is the question that the message answers, or the option that it names."""
    text, via = pl.col("message"), pl.col("via")
    questions = pl.col("text").filter(pl.col("text").str.len_chars() >= _TELLING_CHARS)
    asked = (
        placed.with_texts(pl.col("asks") | pl.col("chosen"))
        .filter(speaker="assistant")
        .group_by(turn=pl.col("turn") + 1)
        .agg(
            asked=pl.coalesce(
                pl.col("text").filter("chosen", pl.col("text").str.len_chars() > len("Option A.")).first(),
                pl.col("text").filter("chosen").first(),
                questions.last(),
            ),
            was_choice=(pl.col("choosing") & ~pl.col("agreed")).any(),
            named=pl.col("chosen").any(),
        )
    )
    messages = (
        placed.messages.rename({"text": "message"})
        .join(placed.sentences.group_by("sequence").agg(pl.col("typed").any()), on="sequence")
        .filter(pl.col("typed") | via.is_in(["choice", "answer", "refusal"]))
        .select("sequence", "message", "via", "question", "turn", "speaker")
        .filter(text.str.len_chars() <= _WHOLE_CHARS)
        .join(asked, on="turn", how="left")
    )
    answers = via.is_in(["choice", "answer"]) | pl.col("named")
    firm = ~text.str.contains(wordings.MUSES) & (text.str.len_chars() >= _TELLING_CHARS)
    corrects = (via == "refusal") | (firm & text.str.contains(wordings.CORRECTS) & (pl.col("turn") > 1))
    loose = pl.col("was_choice") & firm & ~pl.col("asked").str.contains(wordings.ROUTINE)
    role = (
        pl.when(answers)
        .then(pl.lit("answer"))
        .when(corrects)
        .then(pl.lit("correction"))
        .when(loose)
        .then(pl.lit("answer"))
    )
    cut = history.events.filter(pl.col("cut_round").is_not_null(), speaker="user").select(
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
