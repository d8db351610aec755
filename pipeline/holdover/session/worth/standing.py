"""What the shape of a conversation says of each sentence: whether it was only offered, guessed or pasted."""

import polars as pl

from holdover.text.negation import DENIES
from holdover.text.prose import split_prose

_QUESTION = r"(?i)[?？][^\w]*$|\?\s*\([^)]*\)\W*$|\b(?:let me know|your call|up to you|say the word|tell me which)\b"
_CHOOSING = r"(?i)\b(?:which|or|prefer\w*|options?|either|what do you|what would you|how (?:do|would) you|your call)\b"
_LABEL = r"(?i)^\W*(?:option|approach|alternative|solution|path|choice) #?([a-h1-9])\b"
_OPENS_OPTIONS = (
    r"(?i)\b(?:options?|alternatives?|alternatively|approaches|choices|ways|possib\w+|could|either|ideas|pros|cons"
    r"|trade-?offs?|candidates|(?:we|you|i) can|would you like|want me to|should (?:i|we))\b"
)
_PROPOSES = (
    r"(?i)\b(?:recommend\w*|suggest\w*|propos\w+|would|could|should|consider|lean\w*|if you|my (?:pick|vote|take)"
    r"|next steps?|(?:we|you|i) can)\b|\b(?:i|we|you)['’]d\b"
)
HEDGED = (
    r"(?i)\b(?:might|may|maybe|perhaps|probabl[ye]|likely|possibl[ye]|seems?|appears?|looks like|suspect\w*|guess"
    r"|i think|i bet|could be|must (?:be|have)|hypothes\w+|not sure|let(?: me|['’]s) (?:try|check|see|look|think))\b"
    r"|^\W*(?:(?:but|oh|no),? )?(?:wait|hmm|unless)\b"
)
_AGREES = (
    r"(?i)^\W*(?:y|yes|yeah?|yep|yup|ok(?:ay)?|sure|agreed?|approved?|lgtm|sgtm|go|do (?:it|that|this)|please do"
    r"|proceed|(?:sounds|looks) (?:good|great)|let['’]?s do (?:it|that|this))\b"
)
REFUSES = r"(?i)^\W*(?:no|nope|nah|not|neither|none|never|don['’]?t|do not|stop|wait|hold on|actually|revert|undo)\b"
RESERVED = rf"{DENIES}|\b(?:but|except|instead|rather|dont|skip|leave|keep)\b"
_PICKS = (
    r"(?i)\b(?:option|approach|alternative|solution) #?([a-h1-9])\b"
    r"|^\W*(?:(?:ok|yes|let['’]?s|go|with|do|use|try)\W+)*(?-i:([1-9A-H]|[b-h]))(?:\W*$|[,.:)] | please| is\b)"
)
_OUTPUT = r"^\W*(?:\d{4}[-/]\d\d|\d\d:\d\d|[$❯] |(?i:error|warning|info|debug|fatal)\b[\]:\[])|[⏺⎿│●✗✓]|\w+\.\w+:\d+"
# People seldom type more than this.
_TYPED_CHARS = 1200


def place_sentences(events: pl.DataFrame) -> pl.DataFrame:
    """Every sentence that was said, in order, with its event's columns and its `offset`.

    `lead` is the heading or lead-in that it stands under. It is `offered` if it is an option or a proposal that the
    user did not take up, `chosen` if it is the option that they named, and `pasted` if the user did not write it.
    """
    messages = _messages(events)
    found = split_prose(messages.select("block", "text"))
    sentences = _with_leads(found.with_columns(messages.rename({"text": "message"}).drop("block")[found["block"]]))
    return _with_pasted(_with_offers(sentences))


def _messages(events: pl.DataFrame) -> pl.DataFrame:
    """A `turn` starts at each of the user's messages. The assistant's last message in it is `closing`."""
    is_text, by_user, action = pl.col("kind") == "text", pl.col("speaker") == "user", pl.col("action")
    spoken = events.filter(pl.col("kind").is_in(["text", "tool_call"]), ~pl.col("aside")).sort("sequence")
    return (
        spoken.with_columns(turn=(is_text & by_user).cum_sum(), then_asks=action.shift(-1).eq_missing("ask"))
        .with_columns(
            closing=~by_user & (by_user.shift(-1, fill_value=True) | pl.col("then_asks")),
            edited=(action.eq_missing("edit") & pl.col("failed").ne_missing(True)).any().over("turn"),
            reply=pl.when(by_user).then(pl.struct(pl.col("text").str.head(400), "via")).shift(-1).backward_fill(),
        )
        .filter(is_text)
        .select(
            *("sequence", "speaker", "via", "question", "text", "turn", "closing", "then_asks", "edited"),
            reply=pl.col("reply").struct.field("text"),
            reply_via=pl.col("reply").struct.field("via"),
        )
        .with_row_index("block")
    )


def _with_leads(sentences: pl.DataFrame) -> pl.DataFrame:
    text, layout, opens_line = pl.col("text"), pl.col("layout"), pl.col("breaks") > 0
    opens_message = pl.col("block").ne_missing(pl.col("block").shift())
    is_bold = text.str.contains(r"^\*\*[^*]+\*\*[^.]{0,30}$") & opens_line.shift(-1, fill_value=True)
    is_heading = (layout == "heading") | (opens_line & (layout == "plain") & (is_bold | text.str.contains(_LABEL)))
    is_item = layout.is_in(["bullet", "numbered", "table"])

    def carried(starts: pl.Expr, value: pl.Expr = text) -> pl.Expr:
        """The value at the last such sentence of the message."""
        return pl.when(starts).then(value).when(opens_message).then(pl.lit("")).forward_fill().replace("", None)

    # The heading before "Pros" and "Cons" says more than they do.
    is_aside = text.str.contains(r"(?i)^\W*(?:pros|cons|why|benefits|trade-?offs?)\W*$")
    number = pl.col("message").cast(pl.Binary).bin.slice((pl.col("offset").cast(pl.Int64) - 3).clip(0), 1)
    digit = number.replace_strict({str(n).encode(): str(n) for n in range(1, 10)}, default="", return_dtype=pl.String)
    label = text.str.extract(_LABEL).str.to_lowercase()
    placed = sentences.with_columns(is_heading=is_heading, is_item=is_item).with_columns(
        heading=carried(pl.col("is_heading") & ~is_aside),
        title=carried(layout == "heading"),
        lead_in=carried(~pl.col("is_item")),
        label=carried(
            label.is_not_null() | (pl.col("is_heading") & ~is_aside) | (~pl.col("is_item") & (pl.col("breaks") == 2)),
            pl.coalesce(label, pl.lit("")),
        ),
        number=carried(
            opens_line & (layout != "bullet"), pl.when(layout == "numbered").then(digit).otherwise(pl.lit(""))
        ),
    )
    introduced = (
        pl.col("is_item") & pl.col("lead_in").str.contains(r"[:?]\W*$") & ~pl.col("lead_in").str.contains("^.{0,12}$")
    )
    labels = (pl.col(name).str.extract(_LABEL).str.to_lowercase() for name in ("heading", "title"))
    return placed.with_columns(
        label=pl.coalesce("label", *labels),
        lead=pl.when(introduced).then("lead_in").when(~pl.col("is_heading")).then("heading"),
    )


def _with_offers(sentences: pl.DataFrame) -> pl.DataFrame:
    text, reply, is_item, closing = pl.col("text"), pl.col("reply"), pl.col("is_item"), pl.col("closing")

    def says(column: str, pattern: str) -> pl.Expr:
        return pl.col(column).str.contains(pattern).fill_null(False)

    # A question may have its options, or a last remark, after it.
    prose_after = (~is_item).cum_sum(reverse=True).over("block") - (~is_item)
    asked = sentences.with_columns(prose_after=prose_after).with_columns(
        asks=closing & says("text", _QUESTION) & (pl.col("prose_after") <= 2)
    )
    asked = asked.with_columns(
        asking=pl.col("asks").any().over("block") | pl.col("then_asks"),
        choosing=(pl.col("asks") & says("text", _CHOOSING)).any().over("block") | pl.col("then_asks"),
        agreed=says("reply", _AGREES) & ~says("reply", RESERVED),
        pick=pl.when(~says("reply", RESERVED), reply.str.count_matches(_PICKS) == 1).then(
            pl.coalesce(reply.str.extract(_PICKS, 1), reply.str.extract(_PICKS, 2)).str.to_lowercase()
        ),
    )
    asking, agreed = pl.col("asking"), pl.col("agreed")
    listed_last = is_item & (pl.col("prose_after") <= 3)
    is_option = (
        pl.col("label").is_not_null()
        | says("text", r"(?i)^\W*(?:or|alternatively|(?:an|the )?other (?:option|way)|one (?:option|way))\b")
        | (is_item & says("lead_in", rf"{_OPENS_OPTIONS}|\?\W*$"))
        | says("heading", _OPENS_OPTIONS)
        | (pl.col("choosing") & (listed_last | ~pl.col("edited") & (is_item | pl.col("heading").is_not_null())))
    )
    proposes = says("text", _PROPOSES) | says("lead", _PROPOSES) | (asking & (listed_last | ~pl.col("edited")))
    # The user's word came straight after it, or stopped the call that it announced.
    last_said = pl.col("block") == pl.col("block").max().over("turn")
    declined = last_said & (says("reply", REFUSES) | pl.col("reply_via").eq_missing("refusal"))
    key = pl.when(pl.col("label").is_not_null().any().over("block")).then("label").otherwise("number")
    by_agent = (pl.col("speaker") == "assistant") & pl.col("via").ne_missing("plan")
    named = asked.with_columns(named=closing & (key == pl.col("pick")).fill_null(False))
    # Two numbered lists in one message leave open which was meant.
    opens = pl.col("named") & ~pl.col("named").shift(fill_value=False)
    chosen = pl.col("named") & (opens.sum().over("block") == 1)
    return named.with_columns(chosen=by_agent & chosen).with_columns(
        is_option=by_agent & is_option & ~pl.col("chosen"),
        offered=~pl.col("chosen")
        & (
            text.str.contains(r"[?？]\W*$")
            | by_agent & (is_option | declined | (proposes & ~(last_said & agreed & ~pl.col("choosing"))))
        ),
    )


def _with_pasted(sentences: pl.DataFrame) -> pl.DataFrame:
    """`typed` is for a message that is short enough to be all the user's own."""
    by_user = (pl.col("speaker") == "user") & pl.col("via").ne_missing("plan")
    is_output = pl.col("text").str.contains(_OUTPUT) | pl.col("layout").is_in(["quote", "table"])
    is_long = pl.col("message").str.len_chars() > _TYPED_CHARS
    laid_out = (is_output | pl.col("is_heading")).any().over("block")
    # What a person says of a paste stands before it or after it.
    at_an_end = (pl.col("breaks") == 2).cum_sum().over("block").is_in([1]) & ~pl.col("is_heading")
    after_output = is_output.cum_sum().over("block") > 0
    last_line = (pl.col("breaks") > 0).cum_sum(reverse=True).over("block") - (pl.col("breaks") > 0) == 0
    return sentences.with_columns(
        typed=by_user & ~is_long & ~laid_out,
        is_output=by_user & (is_output | (after_output & ~last_line)),
    ).with_columns(pasted=pl.col("is_output") | (by_user & is_long & laid_out & ~at_an_end))
