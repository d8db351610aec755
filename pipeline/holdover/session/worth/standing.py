"""What the shape of a conversation says of each sentence: whether it was only offered, guessed or pasted."""

import polars as pl

from holdover.session.worth import wordings
from holdover.text.prose import split_prose
from holdover.text.tokens import STOP_WORDS, words

# People seldom type more than this.
_TYPED_CHARS, _TYPED_LINES = 1200, 15
_DENYING = "don t not no never instead rather than drop skip forget"
_COMMON = [*STOP_WORDS, *_DENYING.split(), "use", "add", "do", "any", "i", "we", "you", "s"]


def place_in_messages(messages: pl.DataFrame, later_turn: int) -> pl.DataFrame:
    """Each one's sentences, in order, with its columns and their `offset`. The next sentence is in the `later_turn`.

    `lead` is the heading or lead-in that it stands under, and `topic` the first sentence of its line. It is `offered`
    if it is an option or a proposal that the user did not take up, `chosen` if it is the option that they named,
    `accepted` if they said yes to its message, and `pasted` if it is in their message but not their own.
    """
    messages = _with_replies(messages).with_row_index("block")
    found = split_prose(messages.select("block", "text"))
    sentences = _with_leads(found.with_columns(messages.rename({"text": "message"}).drop("block")[found["block"]]))
    return _with_pasted(_with_offers(sentences, later_turn))


def messages_of(events: pl.DataFrame) -> pl.DataFrame:
    """A `turn` starts at each of the user's messages. The assistant's last message in it is `closing`."""
    is_text, by_user, action = pl.col("kind") == "text", pl.col("speaker") == "user", pl.col("action")
    spoken = events.lazy().filter(pl.col("kind").is_in(["text", "tool_call"]), ~pl.col("aside")).sort("sequence")
    return (
        spoken.with_columns(turn=(is_text & by_user).cum_sum(), next_kind=pl.col("kind").shift(-1))
        .with_columns(then_asks=~by_user & action.shift(-1).eq_missing("ask"))
        .with_columns(
            closing=~by_user & (by_user.shift(-1, fill_value=True) | pl.col("then_asks")),
            edited=(action.eq_missing("edit") & pl.col("failed").ne_missing(True)).any().over("turn"),
            reply=pl.when(by_user).then(pl.struct(pl.col("text").str.head(400), "via")).shift(-1).backward_fill(),
        )
        .filter(is_text)
        .select(
            *("sequence", "speaker", "via", "question", "text", "turn", "closing", "then_asks", "edited", "next_kind"),
            reply=pl.col("reply").struct.field("text"),
            reply_via=pl.col("reply").struct.field("via"),
        )
        .collect()
    )


def _with_replies(messages: pl.DataFrame) -> pl.DataFrame:
    """What the user's next message says: that it `agreed` or `refused`, its `pick`, and the words that it `denied`."""
    reply = pl.col("reply")
    unreserved = ~_says("reply", wordings.RESERVED)
    replies = (
        messages.lazy()
        .select(reply.unique())
        .with_columns(
            agreed=_says("reply", wordings.AGREES) & unreserved,
            refused=_says("reply", wordings.REFUSES),
            pick=pl.when(unreserved, reply.str.count_matches(wordings.PICKS) == 1).then(
                _either_group(reply, wordings.PICKS)
            ),
            denied=words(reply.str.extract_all(wordings.DENIED).list.join(" ")).list.set_difference(_COMMON),
        )
    )
    return messages.join(replies.collect(), on="reply", nulls_equal=True, maintain_order="left")


def _says(column: str, pattern: str, where: pl.Expr | None = None) -> pl.Expr:
    """Searching is most of the cost here, so it is done only `where` the answer counts."""
    text = pl.col(column) if where is None else pl.when(where).then(column)
    return wordings.says(text, pattern).fill_null(False)


def _with_leads(sentences: pl.DataFrame) -> pl.DataFrame:
    text, layout, opens_line = pl.col("text"), pl.col("layout"), pl.col("breaks") > 0
    opens_message = pl.col("block").ne_missing(pl.col("block").shift())
    is_bold = text.str.contains(r"^\*\*[^*]+\*\*[^.]{0,30}$") & opens_line.shift(-1, fill_value=True)
    is_heading = (layout == "heading") | (
        opens_line & (layout == "plain") & (is_bold | text.str.contains(wordings.LABEL))
    )
    is_item = layout.is_in(["bullet", "numbered", "table"])

    def carried(starts: pl.Expr, value: pl.Expr = text) -> pl.Expr:
        """The value at the last such sentence of the message."""
        return pl.when(starts).then(value).when(opens_message).then(pl.lit("")).forward_fill().replace("", None)

    # The heading before "Pros" and "Cons" says more than they do.
    is_aside = text.str.contains(r"(?i)^\W*(?:pros|cons|why|benefits|trade-?offs?)\W*$")
    number = pl.col("message").cast(pl.Binary).bin.slice((pl.col("offset").cast(pl.Int64) - 3).clip(0), 1)
    digit = number.replace_strict({str(n).encode(): str(n) for n in range(1, 10)}, default="", return_dtype=pl.String)
    label = _either_group(text, wordings.LABEL)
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
        pl.col("is_item") & pl.col("lead_in").str.contains(r"[:?]\W*$") & ~pl.col("lead_in").str.contains("^.{0,20}$")
    )
    labels = (_either_group(pl.col(name), wordings.LABEL) for name in ("heading", "title"))
    return placed.with_columns(
        label=pl.coalesce("label", *labels),
        lead=pl.when(introduced).then("lead_in").when(~pl.col("is_heading")).then("heading"),
        topic=pl.when(~opens_line).then(carried(opens_line)),
    )


def _with_offers(sentences: pl.DataFrame, later_turn: int) -> pl.DataFrame:
    text, is_item, closing = pl.col("text"), pl.col("is_item"), pl.col("closing")
    by_user = pl.col("speaker") == "user"
    by_agent = (pl.col("speaker") == "assistant") & pl.col("via").ne_missing("plan")
    # A question may have its options, or a last remark, after it.
    prose_after = (~is_item).cum_sum(reverse=True).over("block") - (~is_item)
    asked = sentences.with_columns(prose_after=prose_after).with_columns(
        asks=_says("text", wordings.QUESTION, (closing | by_user) & (pl.col("prose_after") <= 2))
    )
    asked = asked.with_columns(
        asking=pl.col("asks").any().over("block") | pl.col("then_asks"),
        choosing=_says("text", wordings.CHOOSING, pl.col("asks")).any().over("block") | pl.col("then_asks"),
        # The user's word came straight after it, or stopped the call that it announced.
        last_said=(pl.col("block") == pl.col("block").max().over("turn")) & (pl.col("turn") != later_turn),
    )
    asking, agreed = pl.col("asking"), pl.col("agreed")
    near_the_end = pl.col("prose_after") <= 3
    listed_last = is_item & near_the_end
    is_option = (
        pl.col("label").is_not_null()
        | _says("text", wordings.ANOTHER_OPTION)
        | _says("lead_in", rf"{wordings.OPENS_OPTIONS}|\?\W*$", is_item)
        | _says("heading", wordings.OPENS_OPTIONS)
        | (pl.col("choosing") & (listed_last | ~pl.col("edited") & (is_item | pl.col("heading").is_not_null())))
    )
    # A message that follows edits is a report, but for its end.
    put_to_the_user = asking & (near_the_end | ~pl.col("edited"))
    proposes = _says("text", wordings.PROPOSES, by_agent) | _says("lead", wordings.PROPOSES, by_agent) | put_to_the_user
    last_said, refused = pl.col("last_said"), pl.col("refused") | pl.col("reply_via").eq_missing("refusal")
    asked = asked.with_columns(proposes=proposes).with_columns(
        settles=_says("text", wordings.SETTLES, pl.col("proposes") | (last_said & refused))
    )
    proposes = pl.col("proposes") & (~pl.col("settles") | _says("text", r"(?i)['’]ll\b|\b(?:will|let)\b", asking))
    denied = pl.col("denied")
    its_words = words(pl.when(last_said, denied.list.len() > 0).then(text))
    named_to_refuse = denied.list.set_intersection(its_words).list.len().fill_null(0) > 0
    declined = last_said & (named_to_refuse | (refused & (near_the_end | ~pl.col("settles"))))
    key = pl.when(pl.col("label").is_not_null().any().over("block")).then("label").otherwise("number")
    named = asked.with_columns(named=closing & (key == pl.col("pick")).fill_null(False))
    # Two numbered lists in one message leave open which was meant.
    opens = pl.col("named") & ~pl.col("named").shift(fill_value=False)
    chosen = pl.col("named") & (opens.sum().over("block") == 1)
    passed_over = key.is_not_null() & pl.col("named").any().over("block")
    wondered = by_user & pl.col("choosing") & listed_last
    return (
        named.with_columns(chosen=by_agent & chosen, accepted=by_agent & last_said & agreed & ~pl.col("choosing"))
        .with_columns(is_option=(by_agent & (is_option | passed_over | declined) | wondered) & ~pl.col("chosen"))
        .with_columns(
            offered=pl.col("is_option")
            | ~pl.col("chosen") & (text.str.contains(r"[?？]\W*$") | by_agent & proposes & ~pl.col("accepted"))
        )
    )


def _either_group(text: pl.Expr, pattern: str) -> pl.Expr:
    return pl.coalesce(text.str.extract(pattern, 1), text.str.extract(pattern, 2)).str.to_lowercase()


def _with_pasted(sentences: pl.DataFrame) -> pl.DataFrame:
    """`typed` is for a message that is short enough to be all the user's own."""
    by_user = (pl.col("speaker") == "user") & pl.col("via").ne_missing("plan")
    is_output = pl.col("is_output")
    sentences = sentences.with_columns(
        is_output=_says("text", wordings.OUTPUT, by_user) | pl.col("layout").is_in(["quote", "table"])
    )
    is_long = pl.col("message").str.len_bytes() > _TYPED_CHARS
    laid_out = (is_output | pl.col("is_heading")).any().over("block")
    line = (pl.col("breaks") > 0).cum_sum().over("block")
    lines = line.max().over("block")
    # What a person says of a paste stands before it or after it.
    at_an_end = (line == 1) | (line == lines)
    after_output = is_output.cum_sum().over("block") > 0
    return sentences.with_columns(
        typed=by_user & ~is_long & ~laid_out,
        is_output=by_user & (is_output | (after_output & (line < lines))),
    ).with_columns(pasted=pl.col("is_output") | (by_user & is_long & (laid_out | (lines > _TYPED_LINES)) & ~at_an_end))
