"""What became of statements in summaries, by both measures."""

import polars as pl

from holdover import schema
from holdover.settings import CONVEYED_FROM, Settings
from holdover.survival import why
from holdover.survival.conveyed import score_conveyed
from holdover.survival.encoding import encode
from holdover.survival.quoted import score_quoted
from holdover.text import languages


def is_conveyed(probability: str = "p_conveyed") -> pl.Expr:
    """A yes or a no for a single statement."""
    return pl.col(probability) >= CONVEYED_FROM


# Of a row of fates, by each of the SURVIVAL_RULES. What is quoted is conveyed too.
SURVIVED = {"quoted": pl.col("quoted"), "conveyed": pl.col("quoted") | is_conveyed()}
LOST = ~SURVIVED["conveyed"]


def measure(statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the MEASURES to each pair of a `statement` (a row of `statements`) and a `round_row` of the passages."""
    encoded = encode(statements, passages, languages.stop_words(settings.language) if settings.language else None)
    quoted = score_quoted(pairs, passages, encoded, settings)
    return pairs.hstack(quoted).hstack(score_conveyed(statements, passages, pairs, encoded))


def follow(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, rounds: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """The rows of `fates` for these pairs."""
    return describe_fates(measure_fates(statements, passages, pairs, settings), statements, rounds, settings)


def measure_fates(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """Add to these pairs all that a fate measures."""
    # The halves of "X because Y" are measured along with the statements, as each summary is then indexed once.
    halves = why.half_sentences(statements, pairs)
    columns = ("text", "words", "classes")
    half_pairs = halves.select("round_row").with_row_index("statement", statements.height)
    measured = measure(
        pl.concat([statements.select(columns), halves.select(columns)]),
        passages,
        pl.concat([pairs, half_pairs], how="diagonal"),
        settings,
    )
    halves = halves.with_columns(measured["p_conveyed"][pairs.height :])
    return why.with_what_and_why(measured.head(pairs.height), statements, halves)


def describe_fates(
    fates: pl.DataFrame, statements: pl.DataFrame, rounds: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    """The rows of `fates`, from the output of `measure_fates`."""
    of_statement = statements.select(
        "item_id",
        cut_round_id="round_id",
        class_bits=schema.class_bits(pl.col("classes")),
        said_by="speaker",
        is_repeat=pl.col("repeated") & (settings.extractor != "cues"),
        read_from="source_path",
        read_as="reading_id",
    )
    return fates.with_columns(*of_statement[fates["statement"]], rounds["round_id"].gather(fates["round_row"]))
