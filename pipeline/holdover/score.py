"""The recipe: events and rounds in; rounds, statements and fates out. One session and a fleet both come here."""

from typing import NamedTuple

import polars as pl

from holdover import extract, schema
from holdover.extract import cues, learned, links
from holdover.extract import redundancy as echoes
from holdover.extract.halves import halves
from holdover.schema import MEASURES
from holdover.settings import INJECTION_TAG, MAX_AGE, Settings
from holdover.survival import conveyed
from holdover.survival.fates import LOST, measure
from holdover.text import languages
from holdover.text.lemmas import english_stop_words
from holdover.text.tokens import words

# Raise this when a change to any stage changes results, so that stores are scored again and never mix methods.
RULES_VERSION = "3"


class Scored(NamedTuple):
    rounds: pl.DataFrame
    statements: pl.DataFrame
    fates: pl.DataFrame


def method(settings: Settings) -> dict[str, str]:
    """The versions of all that decides a result, beside the settings."""
    fitted = settings.extractor == "learned" and not settings.language
    return {"rules": RULES_VERSION, "conveyed": conveyed.MODEL_VERSION} | (
        {"extractor": learned.MODEL_VERSION} if fitted else {}
    )


def score(events: pl.DataFrame, rounds: pl.DataFrame, settings: Settings) -> Scored:
    """Score whole sessions. Each session's events are together and in order."""
    if rounds.is_empty():
        return Scored(schema.ROUNDS.empty(), schema.STATEMENTS.empty(), schema.FATES.empty())
    events, rounds = _number(events, rounds)
    is_cut = extract.is_read(settings) & pl.col("cut").is_not_null()
    blocks, summaries = events.filter(is_cut), _summaries(events, rounds)
    uncut = events.filter(echoes.IS_LATER, ~is_cut)
    sentences, uncut_sentences, passages = extract.split_all(blocks, uncut, summaries, settings)
    sentences = extract.classify(sentences, blocks, settings)
    sentences = sentences.with_columns(cut=events["cut"].gather(sentences["block"]))
    statements = _statements(sentences, events, rounds)
    statements = statements.with_columns(
        links.link_reasons(statements, events["text"]), echoes.redundancy(sentences, statements["sentence"])
    )

    fates = measure_with_links(statements, passages, _pairs(statements, summaries, rounds, events), settings)
    fates = fates.with_columns(
        *statements.select(
            "item_id",
            cut_round_id="round_id",
            class_bits=schema.class_bits(pl.col("classes")),
            said_by="speaker",
            read_from="source_path",
            read_as="reading_id",
        )[fates["statement"]],
        round_id=rounds["round_id"].gather(fates["summary"]),
    )

    lost = statements[fates.filter(pl.col("age") == 0, LOST)["statement"]]
    stop_words = languages.stop_words(settings.language) if settings.language else english_stop_words()
    again = echoes.said_again(lost, _said_later(lost, events, sentences, uncut_sentences), stop_words)
    statements = statements.join(
        again.with_columns(lost["statement"]), on="statement", how="left", maintain_order="left"
    )
    rounds = _describe_rounds(rounds, events, sentences, summaries, passages, settings)
    return Scored(schema.ROUNDS.conform(rounds), schema.STATEMENTS.conform(statements), schema.FATES.conform(fates))


def _number(events: pl.DataFrame, rounds: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Give integer keys to the sessions that have rounds (`session`), their events (`block`) and their rounds (`cut`).

    `block` and `cut` are row numbers. An event's `cut` is that of the round that cut it.
    """
    opens = pl.col("sequence") == 1
    sessions = events.filter(opens).select(*schema.READING).with_row_index("session")
    rounds = (
        rounds.select(pl.exclude("^(span|prose|unjudged|summary)_.*$"))
        .join(sessions, on=schema.READING)
        .sort("session", "round")
        .with_row_index("cut")
    )
    first_cuts = sessions.join(
        rounds.group_by("session").agg(first_cut=pl.col("cut").min()), on="session", how="left", maintain_order="left"
    )["first_cut"]
    goes_on = ~opens.shift(-1, fill_value=True)
    return (
        events.with_columns(session=opens.cum_sum() - 1)
        .with_columns(first_cut=pl.lit(first_cuts).gather(pl.col("session")))
        .filter(pl.col("first_cut").is_not_null())
        .with_row_index("block")
        .with_columns(
            cut=(pl.col("first_cut") + pl.col("cut_round") - 1).cast(pl.UInt32),
            next_kind=pl.when(goes_on).then(pl.col("kind").shift(-1)),
            next_speaker=pl.when(goes_on).then(pl.col("speaker").shift(-1)),
        )
    ), rounds


def _statements(sentences: pl.DataFrame, events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """The sentences that have a class, with their ids and places. `statement` is the row number."""
    found = sentences.with_row_index("sentence").filter(pl.col("classes").list.len() > 0).with_row_index("statement")
    size = pl.col("size")
    of_event = events.select(
        *("store_id", "epoch", "session_id", "line", "speaker", "sequence", "digest", "session", "cut"),
        *schema.READING,
        event_id="item_id",
        chars_before=(size.cum_sum() - size).over("cut"),
        chars_per_byte=size / pl.col("text").str.len_bytes(),
        span_chars=size.sum().over("cut"),
    )[found["block"]]
    return (
        found.with_columns(*of_event, round_id=rounds["round_id"].gather(of_event["cut"]))
        .with_columns(
            item_id=pl.format("{}.{}", "event_id", "offset"),
            position=(pl.col("chars_before") + pl.col("offset") * pl.col("chars_per_byte")) / pl.col("span_chars"),
        )
        .with_columns(address=schema.address())
    )


def _summaries(events: pl.DataFrame, rounds: pl.DataFrame) -> pl.DataFrame:
    """The `text` of each scored round's summary, whose number `summary` is the round's `cut`."""
    scored = rounds.filter(pl.col("status") == "scored")["cut"]
    return (
        events.filter((pl.col("kind") == "summary") & (pl.col("epoch") > 0))
        .select("text", summary=(pl.col("first_cut") + pl.col("epoch") - 1).cast(pl.UInt32))
        .filter(pl.col("summary").is_in(scored.implode()))
        .group_by("summary", maintain_order=True)
        .agg(pl.col("text").str.join("\n\n"))
    )


def _pairs(
    statements: pl.DataFrame, summaries: pl.DataFrame, rounds: pl.DataFrame, events: pl.DataFrame
) -> pl.DataFrame:
    """Each statement of a scored round with that round's summary, and with the session's next few."""
    readable = pl.lit(summaries["summary"].implode())
    followed = (
        rounds.lazy()
        .filter(pl.col("cut").is_in(readable))
        .select("cut", "session", "round", age=pl.int_ranges(0, MAX_AGE + 1))
        .explode("age")
        .with_columns(summary=(pl.col("cut") + pl.col("age")).cast(pl.UInt32))
        .join(rounds.lazy().select("session", summary="cut"), on=["session", "summary"], how="semi")
        .filter(pl.col("summary").is_in(readable))
    )
    # A summary that repeats what the hook handed back shows the hook's work, not the summariser's.
    handed_back = (
        events.lazy()
        .filter((pl.col("kind") == "injected") & pl.col("text").str.contains(f"<{INJECTION_TAG}", literal=True))
        .select("session", "epoch", item_id=pl.col("text").str.extract_all(r"[0-9a-f]{16}\.\d+"))
        .explode("item_id")
        .group_by("session", "item_id")
        .agg(handed_back=pl.col("epoch").min())
    )
    return (
        statements.lazy()
        .select("statement", "cut", "item_id")
        .join(followed, on="cut")
        .join(handed_back, on=["session", "item_id"], how="left")
        .filter((pl.col("age") == 0) | (pl.col("round") + pl.col("age") <= pl.col("handed_back")).fill_null(True))
        .select("statement", "summary", "age")
        .sort("statement", "age")
        .collect()
    )


def _said_later(lost: pl.DataFrame, events: pl.DataFrame, *sentences: pl.DataFrame) -> pl.DataFrame:
    """Those sentences in which a lost statement may be said again, each with the `cut` that came last before it."""
    last_cut = (pl.col("first_cut") + pl.col("epoch") - 1).cast(pl.UInt32)
    later = events.filter(echoes.IS_LATER).select("block", "speaker", "item_id", cut=last_cut)
    return (
        pl.concat(side.select("block", "words") for side in sentences)
        .join(later.filter(echoes.may_repeat(lost)), on="block", maintain_order="left")
        .sort("block", maintain_order=True)
    )


def _describe_rounds(
    rounds: pl.DataFrame,
    events: pl.DataFrame,
    sentences: pl.DataFrame,
    summaries: pl.DataFrame,
    passages: pl.DataFrame,
    settings: Settings,
) -> pl.DataFrame:
    """Add the sizes of each round's span and summary."""
    chars = pl.col("text").str.len_chars().cast(pl.Int64)
    spans = events.group_by("cut").agg(span_events=pl.len(), span_chars=pl.col("size").sum())
    prose = (
        sentences.select("cut", chars=chars, unjudged="unjudged")
        .group_by("cut")
        .agg(prose_chars=pl.col("chars").sum(), unjudged_chars=(pl.col("chars") * pl.col("unjudged")).sum())
    )
    sizes = summaries.select(cut="summary", summary_chars=chars, summary_tokens=schema.estimated_tokens(pl.col("text")))
    for described in (spans, prose, sizes):
        rounds = rounds.join(described, on="cut", how="left", maintain_order="left")
    rounds = rounds.with_columns(pl.col("^(span|prose|unjudged)_.*$").fill_null(0))
    if settings.extractor != "cues":
        return rounds.with_columns(pl.lit(None).alias(f"summary_{name}") for name in cues.CUES)
    counts = (
        passages.select(cut="summary", classes=cues.cue_classes(pl.col("text")))
        .group_by("cut")
        .agg(pl.col("classes").list.contains(name).sum().alias(f"summary_{name}") for name in cues.CUES)
    )
    return rounds.join(counts, on="cut", how="left", maintain_order="left")


def score_against(statements: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Score stored statements against any summaries, exactly as against their own.

    `statements` has `text`, `classes`, `speaker` and `summary`, an integer that names a row of `summaries`, which has
    `summary` and `text`. Gives the statements with the MEASURES added.
    """
    numbered = statements.select("text", "classes", "speaker", pl.col("summary").cast(pl.UInt32)).with_row_index(
        "statement"
    )
    if settings.language:
        found = extract.split(numbered.select(block="statement", text="text"), settings)
        listed = found.explode("words").drop_nulls("words").group_by(statement="block").agg("words")
        numbered = numbered.join(listed, on="statement", how="left", maintain_order="left")
        numbered = numbered.with_columns(pl.col("words").fill_null([]))
    else:
        numbered = numbered.with_columns(words=words(pl.col("text")))
    passages = extract.split_summaries(
        summaries.with_columns(pl.col("summary").cast(pl.UInt32)).sort("summary"), settings
    )
    measured = measure(numbered, passages, numbered.select("statement", "summary"), settings)
    return statements.with_columns(measured.select(MEASURES))


def measure_with_links(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """`measure`, with `p_what` and `p_why` added to the first fates of the reasons that explain something."""
    first = pairs.filter(age=0)
    first = first.hstack(statements.select("item_id", "explains", "text")[first["statement"]])
    itself = pl.col("explains") == pl.col("item_id")
    whole = first.filter(itself)
    whole = whole.hstack(halves(whole["text"])).drop_nulls("why")
    # The halves of "X because Y" are scored along with the statements, as each summary is then indexed once.
    parts = pl.concat(
        whole.select("summary", text=half, words=words(pl.col(half)), classes=pl.lit([name]))
        for half, name in (("what", "decision"), ("why", "reason"))
    )
    measured = measure(
        pl.concat([statements.select("text", "words", "classes"), parts.drop("summary")]),
        passages,
        pl.concat([pairs, parts.select("summary").with_row_index("statement", statements.height)], how="diagonal"),
        settings,
    )
    fates, p = measured.head(pairs.height), measured["p_conveyed"][pairs.height :]

    first = first.with_columns(fates.filter(age=0)["p_conveyed"])
    apart = first.filter(~itself).join(
        first.select("summary", explains="item_id", p_what="p_conveyed"), on=["summary", "explains"]
    )
    weighed = pl.concat(
        [
            apart.select("statement", "p_what", p_why="p_conveyed"),
            whole.select("statement", p_what=p[: whole.height], p_why=p[whole.height :]),
        ]
    )
    return fates.join(
        weighed.with_columns(age=pl.lit(0, fates["age"].dtype)),
        on=["statement", "age"],
        how="left",
        maintain_order="left",
    )
