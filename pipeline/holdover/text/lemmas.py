"""Stems, stop words and synonyms, from tables that scripts in fitting/ build from spaCy and WordNet."""

from collections.abc import Collection
from functools import cache

import polars as pl

from holdover.weights import FOLDER

TABLE = FOLDER / "lemmas.parquet"
SYNONYMS = TABLE.with_name("synonyms.parquet")
STEM_LETTERS = 6


@cache
def _english() -> pl.DataFrame:
    return pl.read_parquet(TABLE)


def describe_words(vocabulary: pl.Series, stop_words: Collection[str] | None = None) -> pl.DataFrame:
    """Each `word` in order, with its `stem` and whether it is a `stop` word.

    The words are taken for English unless another language's stop words are given.
    """
    word = pl.col("word")
    described = vocabulary.to_frame("word")
    if stop_words is None:
        # A join would hash the whole table, which is far longer than a batch's vocabulary.
        known = _english().filter(word.is_in(vocabulary.implode()))
        described = described.join(known, on="word", how="left", maintain_order="left")
    else:
        described = described.with_columns(
            lemma=word, stop=word.is_in(pl.Series(list(stop_words), dtype=pl.String).implode())
        )
    # A lemma's first letters join "migrate" to "migration". Numbers, ids and unspaced scripts have no endings to drop.
    lemma = pl.coalesce("lemma", word)
    whole = lemma.str.contains(r"[\p{N}\p{Lo}]")
    return described.select(
        word,
        stem=pl.when(whole).then(lemma).otherwise(lemma.str.head(STEM_LETTERS)),
        stop=pl.col("stop").fill_null(False),
    )


@cache
def english_stop_words() -> frozenset[str]:
    return frozenset(_english().filter("stop")["word"])


@cache
def english_words() -> pl.Series:
    """Every word that inflects, in each of its forms, and every stop word. Most names are not among them."""
    return pl.concat([_english()["word"], _english()["lemma"], _english()["lemma"] + "ly"]).unique()


@cache
def synonym_stems() -> pl.DataFrame:
    """Each `stem` with each `kin` that can stand for it: a synonym, or a wider, narrower or derived word."""
    pairs = pl.read_parquet(SYNONYMS)
    return pl.concat([pairs, pairs.select(stem="kin", kin="stem")])
