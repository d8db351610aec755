"""Build the package's table of English lemmas and stop words from spaCy.

usage: python fitting/build_lemmas.py      (needs the `fit` extra)
"""

from importlib.resources import files

import polars as pl
from spacy.lang.en import English
from spacy.util import load_language_data, registry

from holdover.text.lemmas import TABLE
from holdover.text.tokens import words


def build_table() -> pl.DataFrame:
    """A row for each word that has another lemma or is a stop word."""
    lookup = load_language_data(registry.lookups.get("en")["lemma_lookup"])
    lemmas = pl.DataFrame({"word": list(lookup), "lemma": list(lookup.values())}).filter(
        pl.col("word").str.contains(r"^[a-z]+$"), pl.col("word") != pl.col("lemma")
    )
    # spaCy lists "n't" and "'ll", which reach us as the words "t" and "ll".
    stop_words = pl.DataFrame({"word": list(English.Defaults.stop_words)}).select(
        words(pl.col("word")).explode().unique(), stop=True
    )
    return (
        lemmas.join(stop_words, on="word", how="full", coalesce=True)
        .with_columns(pl.col("lemma").str.to_lowercase().fill_null(pl.col("word")), pl.col("stop").fill_null(False))
        .sort("word")
    )


if __name__ == "__main__":
    build_table().write_parquet(TABLE, compression_level=19, statistics=False)
    notice = files("spacy_lookups_data").joinpath("data/en_license.txt").read_text(encoding="utf-8")
    TABLE.with_suffix(".LICENSE").write_text(
        "lemmas.parquet is built from spaCy and spacy-lookups-data (MIT, copyright ExplosionAI GmbH),\n"
        f"whose English data comes with this notice. It also covers synonyms.parquet, built from WordNet.\n\n{notice}",
        encoding="utf-8",
    )
