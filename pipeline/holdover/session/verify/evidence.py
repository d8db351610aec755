"""Finds the passages that prove a claim. A wrong address is far worse than none, so every doubt counts against it."""

import polars as pl

from holdover import schema
from holdover.readers.model import TOOL_KINDS
from holdover.session.scored import HeldSession
from holdover.session.sentences import OF_EVENT, Prose, all_prose, having, placed_events
from holdover.session.stems import FRAMING_WORDS, content_stems, weighed
from holdover.session.verify.rewording import is_rewording
from holdover.slices import by_size
from holdover.text.negation import contradicts
from holdover.text.tokens import words

# A claim is compared with the sentences that hold this share of its words by weight.
MIN_COVERAGE = 0.35
# Two sentences hold more words by chance, and must hold this much more.
_SECOND_SENTENCE = 0.12
MIN_SHARED = 3
_MIN_WORDS, _MIN_WORDS_OF_TOOL = 3, 5
_CANDIDATES = 8
_TOOLS_AT_ONCE, _HITS_AT_ONCE = 500, 500_000
_FRAME = (
    r"(?i)^\W*(?:i (?:forgot|lost|dropped|no longer (?:have|remember))(?: track of)?(?: the fact| about)?(?: that)?"
    r"|(?:decision|rejected|reason|constraint|lost|dropped|forgotten)\W*:)\W+"
)


def find_evidence(asked: pl.DataFrame, alike: pl.DataFrame, session: HeldSession) -> pl.DataFrame:
    """A row for each `claim` that is `unframed` and each passage that says it, best first.

    A passage is the sentences from `first` to `last`, or a whole tool event. `coverage` is 1 if it is `verbatim`.
    """
    prose = all_prose(session)
    reworded = alike.filter(is_rewording(alike)).select("claim", "first", "last", "coverage", "text", verbatim=False)
    passages = pl.concat([_undenied(_verbatim(asked, prose), asked, prose), reworded], how="diagonal_relaxed")
    # Either of two sentences may be the option.
    first, last = prose.described(passages["first"]), prose.sentences[passages["last"]]
    standing = (first[name] | last[name] for name in ("offered", "is_option"))
    passages = passages.with_columns(*first.select("address", *OF_EVENT), *standing)
    found = pl.concat([passages, _in_tool_text(asked, session)], how="diagonal_relaxed")
    return found.sort("claim", ~pl.col("verbatim"), -pl.col("coverage"), pl.col("last") - pl.col("first"), "line")


def unframed(claims: list[str]) -> pl.DataFrame:
    """What each `claim` (its number) `said`, less an opening such as "I forgot that", and its `words`."""
    asked = pl.DataFrame({"said": claims}).with_row_index("claim").with_columns(pl.col("said").str.replace(_FRAME, ""))
    return asked.with_columns(words=words(pl.col("said")))


def _joined(passages: pl.DataFrame, prose: Prose) -> pl.Series:
    spans = passages.select(row=pl.int_range(pl.len()), sentence=pl.int_ranges("first", pl.col("last") + 1))
    spans = spans.explode("sentence", empty_as_null=False)
    texts = spans.with_columns(prose.texts(spans["sentence"]))
    return texts.group_by("row", maintain_order=True).agg(pl.col("text").str.join(" "))["text"]


def _spaced(listed: pl.Expr) -> pl.Expr:
    return pl.format(" {} ", listed.list.join(" "))


def _verbatim(asked: pl.DataFrame, prose: Prose) -> pl.DataFrame:
    """Where a claim's words stand in order in one event, whatever the punctuation and the sentence ends."""
    hits = _occurrences(asked.filter(pl.col("words").list.len() >= _MIN_WORDS), prose.blocks.select("block", "spaced"))
    starts = prose.sentences.select("block", "start").with_row_index("sentence")
    starts = starts.filter(pl.col("block").is_in(hits["block"].implode())).drop_nulls().sort("start")
    for name, at in (("first", "at"), ("last", "end")):
        hits = hits.sort(at).join_asof(starts, left_on=at, right_on="start", by="block", check_sortedness=False)
        hits = hits.drop("start").rename({"sentence": name})
    return hits.select("claim", "first", "last", coverage=1.0, verbatim=True)


def _undenied(passages: pl.DataFrame, asked: pl.DataFrame, prose: Prose) -> pl.DataFrame:
    """The passages, with their `text`, less those that hold a claim's words only to deny them."""
    said, text = asked["said"].gather(passages["claim"]), _joined(passages, prose)
    # Punctuation shapes a denial's reach, so a sentence that is given whole is not put to that test.
    whole = words(pl.lit(said)) == words(pl.lit(text))
    return passages.with_columns(text=text).filter(whole | ~contradicts(said, text, in_any_part=True))


def _occurrences(asked: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """Each `claim` and `block` whose `spaced` words hold it, with the byte it starts `at` and one near its `end`."""
    patterns = asked.select("claim", pattern=_spaced(pl.col("words")))
    listed = patterns["pattern"].unique().implode()
    found = texts.with_columns(
        pattern=pl.col("spaced").str.extract_many(pl.lit(listed), overlapping=True).list.unique()
    )
    at = pl.col("spaced").str.find(pl.col("pattern"), literal=True).cast(pl.Int64)
    return (
        found.explode("pattern", empty_as_null=False)
        .select("block", "pattern", at=at, end=at + pl.col("pattern").str.len_bytes() - 3)
        .join(patterns, on="pattern")
    )


def _in_tool_text(asked: pl.DataFrame, session: HeldSession) -> pl.DataFrame:
    """Tool output is long and says all sorts of things, so only a word-for-word claim counts there."""
    asked = asked.filter(pl.col("words").list.len() >= _MIN_WORDS_OF_TOOL)
    tools = placed_events(session, TOOL_KINDS).select("sequence", "kind", "place").collect()
    # Each step copies the text, so they take a little of it at a time, and only what has a claim's opening.
    tools = session.with_tool_text(tools).filter(pl.col("text").str.contains(_openings(asked))).with_row_index("block")
    parts = (_spaced_tools(part) for part in (tools[:0], *tools.iter_slices(_TOOLS_AT_ONCE)))
    hits = pl.concat(_occurrences(asked, part) for part in parts)
    # A question's options and a plan stand in a call whether or not the user took them up.
    proposes = pl.col("action").is_in(["ask", "plan"]).fill_null(False)
    found = session.events[tools["sequence"].gather(hits["block"]) - 1].with_columns(
        tools["place"].gather(hits["block"])
    )
    found = found.select(schema.address().alias("address"), *OF_EVENT, offered=proposes, is_option=proposes)
    return found.with_columns(hits["claim"], coverage=1.0, verbatim=True)


def _openings(asked: pl.DataFrame) -> str:
    """A pattern for each claim's first runs of ASCII letters and digits. A dotted capital I is none of them."""
    runs = pl.col("words").list.join(" ").str.replace_all("i\u0307", " ").str.extract_all("[0-9a-z]+")
    openings = asked.select(runs.list.head(3).list.join(r"(?:(?-i:[^0-9A-Za-z])|\\[nrt]|i\u0307)+")).to_series()
    return "(?i)" + "|".join(openings) if asked.height else r"[^\s\S]"


def _spaced_tools(tools: pl.DataFrame) -> pl.DataFrame:
    # A call's input is JSON, in which a line break is spelled with a letter.
    text = pl.when(kind="tool_call").then(pl.col("text").str.replace_all(r"\\[nrt]", " ")).otherwise("text")
    spaced = pl.format(" {} ", text.str.to_lowercase().str.replace_all(r"[^\p{L}\p{N}\p{M}]+", " "))
    return tools.select("block", spaced=spaced)


def alike_passages(asked: pl.DataFrame, prose: Prose) -> pl.DataFrame:
    """For each `claim`, the passages of one or two sentences that are most like what it `said`, with their `text`."""
    wanted = content_stems(asked, "claim").filter(~pl.col("word").is_in(FRAMING_WORDS))
    wanted = weighed(wanted, prose.stems, prose.sentences.height)
    wanted = wanted.with_columns(share=pl.col("weight") / pl.col("weight").sum().over("claim"))
    parts = by_size(wanted, pl.col("uses"), _HITS_AT_ONCE, together="claim")
    found = pl.concat(_best_windows(part.select("claim", "stem", "share"), prose) for part in parts)
    return found.with_columns(said=asked["said"].gather(found["claim"]), text=_joined(found, prose))


def _best_windows(wanted: pl.DataFrame, prose: Prose) -> pl.DataFrame:
    sentences = prose.sentences
    hits = wanted.join(having(prose.stems, wanted), on="stem").with_columns(pl.col("sentence").cast(pl.Int64))
    here, block = pl.col("sentence"), pl.lit(sentences["block"])
    # Of two sentences that hold enough, one holds half of it. Most hits are in neither such a one nor its neighbour.
    strong = hits.group_by("claim", "sentence").agg(pl.sum("share")).filter(pl.col("share") >= MIN_COVERAGE / 2)
    near = pl.concat(strong.select("claim", here + step) for step in (-1, 0, 1))
    hits = hits.join(near, on=["claim", "sentence"], how="semi", maintain_order="left")
    windows = pl.concat(
        hits.with_columns(first=here + low, last=here + high) for low, high in ((0, 0), (0, 1), (-1, 0))
    )
    return (
        windows.filter(pl.col("first") >= 0, pl.col("last") < sentences.height)
        .filter(block.gather(pl.col("first")) == block.gather(pl.col("last")))
        .unique(["claim", "first", "last", "stem"])
        .group_by("claim", "first", "last")
        .agg(coverage=pl.col("share").sum().round(9), shared=pl.len())
        .filter(pl.col("coverage") >= MIN_COVERAGE + _SECOND_SENTENCE * (pl.col("last") - pl.col("first")))
        .filter(pl.col("shared") >= MIN_SHARED)
        .sort(-pl.col("coverage"), pl.col("last") - pl.col("first"), -pl.col("first"))
        .group_by("claim", maintain_order=True)
        .head(_CANDIDATES)
    )
