"""Text to sentences and their classes, by whichever extractor the settings name."""

import polars as pl

from holdover.extract import cues, learned
from holdover.settings import Settings
from holdover.slices import by_size
from holdover.text import languages
from holdover.text.prose import split_prose
from holdover.text.sentences import MAX_SENTENCE_BYTES, split_sentences
from holdover.text.tokens import words, words_of_lines

# Splitting takes ten times the memory of its text, so a long session's blocks go through this much at a time.
SLICE_BYTES = 8 << 20


def is_read(settings: Settings) -> pl.Expr:
    """Which events the extractor reads."""
    if settings.extractor == "cues":
        return (pl.col("kind") == "text") & (pl.col("speaker") == "assistant")
    return pl.col("kind").is_in(["text", "thinking"] if settings.thinking else ["text"])


def split(blocks: pl.DataFrame, settings: Settings, *, with_code: bool | pl.Expr = False) -> pl.DataFrame:
    """The sentences of these blocks, in order: `block`, `offset`, `text` and `words`."""
    parts = by_size(blocks, pl.col("text").cast(pl.String).str.len_bytes(), SLICE_BYTES)
    return pl.concat(_split(part, settings, with_code) for part in parts)


def _split(blocks: pl.DataFrame, settings: Settings, with_code: bool | pl.Expr) -> pl.DataFrame:
    if settings.language:
        return languages.split_language(blocks, settings.language, with_code=with_code)
    sentences = split_sentences(blocks) if settings.extractor == "cues" else split_prose(blocks, with_code=with_code)
    return sentences.with_columns(words_of_lines(sentences["text"]))


def split_summaries(rounds: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The passages of each `round_row`'s `summary`: its sentences, in code fences too, as all of it is in context."""
    return _bounded(split(_as_blocks(rounds), settings, with_code=True).rename({"block": "round_row"}), settings)


def split_all(blocks: pl.DataFrame, rounds: pl.DataFrame, settings: Settings) -> tuple[pl.DataFrame, pl.DataFrame]:
    """`split` of the blocks, with their `round_row`, and `split_summaries`. One pass does both, at one fixed cost."""
    summaries = _as_blocks(rounds).with_columns(round_row="block")
    texts = pl.concat(side.select("block", "round_row", "text") for side in (blocks, summaries))
    found = split(texts.select("text").with_row_index("block"), settings, with_code=pl.col("block") >= blocks.height)
    first_passage = found["block"].search_sorted(blocks.height)
    found = found.with_columns(texts.drop("text")[found["block"]])
    return found[:first_passage], _bounded(found[first_passage:], settings)


def _bounded(passages: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """A summary may have no stops at all. As each fate holds its closest passage, a long one is cut into pieces."""
    passages, text = passages.select("round_row", "text", "words"), pl.col("text")
    is_long = text.str.len_bytes() > MAX_SENTENCE_BYTES
    if passages.filter(is_long).is_empty():
        return passages
    numbered = passages.with_row_index()
    size = text.str.len_bytes().cast(pl.Int64)
    count = (size.sum() // (MAX_SENTENCE_BYTES // 2)).over("index")
    pieces = (
        numbered.filter(is_long)
        .select("index", "round_row", text.str.extract_all(r"\S{1,100}\s*"))
        .explode("text")
        .group_by(
            "index",
            "round_row",
            piece=((size.cum_sum() - size).over("index") * count) // size.sum().over("index"),
            maintain_order=True,
        )
        .agg(text.str.join().str.strip_chars_end())
        .drop("piece")
    )
    return (
        pl.concat([numbered.filter(~is_long), with_words(pieces, settings)])
        .sort("index", maintain_order=True)
        .drop("index")
    )


def _as_blocks(rounds: pl.DataFrame) -> pl.DataFrame:
    return rounds.select(block="round_row", text="summary").drop_nulls()


def with_words(sentences: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add `words` to sentences that are split already."""
    if not settings.language:
        return sentences.with_columns(words=words(pl.col("text")))
    numbered = sentences.with_row_index("block")
    found = split(numbered.select("block", "text"), settings)
    listed = found.explode("words").drop_nulls("words").group_by("block").agg("words")
    joined = numbered.join(listed, on="block", how="left", maintain_order="left")
    return joined.with_columns(pl.col("words").fill_null([])).drop("block")


def classify(sentences: pl.DataFrame, blocks: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add `classes`, and `unjudged` for sentences in a language that the extractor does not know."""
    found = _classify(sentences, blocks, settings)
    if settings.extractor == "cues" or not (choices := blocks.filter(via="choice")["block"]).len():
        return found
    # To pick one of the agent's options is to decide, however few words its label has.
    chosen, classes = pl.col("block").is_in(choices.implode()), pl.col("classes")
    decided = pl.concat_list(pl.lit("decision"), classes).list.unique(maintain_order=True)
    return found.with_columns(classes=pl.when(chosen).then(decided).otherwise(classes))


def _classify(sentences: pl.DataFrame, blocks: pl.DataFrame, settings: Settings) -> pl.DataFrame:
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


def classify_summaries(rounds: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The passages of each `round_row`'s `summary` with their `classes`, read as if the assistant had said them."""
    blocks = _as_blocks(rounds).with_columns(speaker=pl.lit("assistant"), next_kind=pl.lit(None, pl.String))
    return _classify(split(blocks, settings, with_code=True), blocks, settings).rename({"block": "round_row"})
