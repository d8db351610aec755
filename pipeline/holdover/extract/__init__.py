"""Text to sentences and their classes, by whichever extractor the settings name."""

import polars as pl

from holdover.extract import cues, learned
from holdover.settings import Settings
from holdover.text import languages
from holdover.text.prose import split_prose
from holdover.text.sentences import split_sentences
from holdover.text.tokens import words_of_lines


def is_read(settings: Settings) -> pl.Expr:
    """Which events the extractor reads."""
    if settings.extractor == "cues":
        return (pl.col("kind") == "text") & (pl.col("speaker") == "assistant")
    return pl.col("kind").is_in(["text", "thinking"] if settings.thinking else ["text"])


def split(blocks: pl.DataFrame, settings: Settings, *, with_code: bool | pl.Expr = False) -> pl.DataFrame:
    """The sentences of these blocks, in order: `block`, `offset`, `text` and `words`."""
    if settings.language:
        return languages.split_language(blocks, settings.language, with_code=with_code)
    sentences = split_sentences(blocks) if settings.extractor == "cues" else split_prose(blocks, with_code=with_code)
    return sentences.with_columns(words_of_lines(sentences["text"]))


def split_summaries(summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The passages of each `summary`: its sentences, those in code fences too, as all of it is in context."""
    return split(summaries.select(block="summary", text="text"), settings, with_code=True).rename({"block": "summary"})


def split_all(
    blocks: pl.DataFrame, others: pl.DataFrame, summaries: pl.DataFrame, settings: Settings
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """`split` of two sets of blocks, and `split_summaries`. One pass does all, as each has a large fixed cost."""
    block, sides = pl.col("block"), [blocks, others, summaries.rename({"summary": "block"})]
    texts = pl.concat(side.select(block, "text") for side in sides)
    starts = [blocks.height, blocks.height + others.height]
    found = split(texts.select("text").with_row_index("block"), settings, with_code=block >= starts[1])
    second, third = found["block"].search_sorted(pl.Series(starts, dtype=pl.UInt32))
    found = found.with_columns(texts["block"].gather(found["block"]))
    return found[:second], found[second:third], found[third:].rename({"block": "summary"})


def classify(sentences: pl.DataFrame, blocks: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add `classes`, and `unjudged` for sentences in a language that the extractor does not know."""
    text = pl.col("text")
    if settings.language:
        from_user = pl.col("block").is_in(blocks.filter(pl.col("speaker") == "user")["block"].implode())
        found = cues.cue_classes(text, settings.cue_words, cues.MIN_CHARS_ANY_LANGUAGE)
        classes = pl.when(from_user).then(found).otherwise(found.list.filter(pl.element() != "constraint"))
        return sentences.with_columns(classes=classes, unjudged=False)
    sentences = sentences.with_columns(languages.unjudged(sentences))
    if settings.extractor == "cues":
        return sentences.with_columns(classes=cues.cue_classes(text))
    return learned.classify(sentences, blocks)


def classify_summaries(passages: pl.DataFrame, summaries: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The passages with their `classes`, read as if the assistant had said them."""
    nothing = pl.lit(None, pl.String)
    blocks = summaries.select(
        block="summary",
        text="text",
        session="summary",
        speaker=pl.lit("assistant"),
        kind=pl.lit("text"),
        next_kind=nothing,
        next_speaker=nothing,
    )
    return classify(passages.rename({"summary": "block"}), blocks, settings).rename({"block": "summary"})
