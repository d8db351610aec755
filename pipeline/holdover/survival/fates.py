"""What became of statements in summaries, by both measures."""

import polars as pl

from holdover import schema
from holdover.settings import CONVEYED_FROM, Settings
from holdover.slices import gathered
from holdover.survival import why
from holdover.survival.conveyed import score_conveyed
from holdover.survival.encoding import encode
from holdover.survival.quoted import score_quoted
from holdover.text import languages

# Pairs and passages take some 2 kB each while they are compared, so a long session's go through this many at a time.
SLICE_ROWS = 1 << 16
# What `measure_fates` gives.
MEASURED = pl.Schema(
    {"statement": pl.UInt32, "round_row": pl.UInt32}
    | {name: schema.FATES.schema[name] for name in ("age", *schema.MEASURES, "p_what", "p_why")}
)


def is_conveyed(probability: str = "p_conveyed") -> pl.Expr:
    """A yes or a no for a single statement."""
    return pl.col(probability) >= CONVEYED_FROM


# Of a row of fates, by each of the SURVIVAL_RULES. What is quoted is conveyed too.
SURVIVED = {"quoted": pl.col("quoted"), "conveyed": pl.col("quoted") | is_conveyed()}
LOST = ~SURVIVED["conveyed"]


def measure(statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """Add the MEASURES to each pair of a `statement` (a row of `statements`) and a `round_row` of the passages."""
    # An agent in a loop says one thing many times, and each would be compared with each of the summary's repeats.
    alike = ["text", *(pl.col(name).list.join(" ") for name in ("classes", "words")[: 2 if settings.language else 1])]
    rows = pairs["statement"].unique().sort()
    firsts = (
        statements.select("text", "classes", "words")[rows]
        .with_columns(rows)
        .select(pl.first("statement").over(alike))
        .to_series()
    )
    asked = pairs.select("round_row", statement=firsts.gather(rows.search_sorted(pairs["statement"])))
    distinct = asked.unique(maintain_order=True)
    measured = distinct.hstack(_in_slices(statements, passages, distinct, settings))
    return pairs.hstack(asked.join(measured, on=asked.columns, maintain_order="left").drop(asked.columns))


def _in_slices(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    if pairs.is_empty():
        return _measures(statements, passages, pairs, settings)
    ordered = pairs.with_row_index("pair").sort("round_row")
    rows_before = pl.int_range(pl.len()) + passages["round_row"].search_sorted(ordered["round_row"])
    measured = []
    for part in ordered.with_columns(slice=rows_before // SLICE_ROWS).partition_by("slice"):
        ours = part["statement"].unique().sort()
        theirs = passages.filter(pl.col("round_row").is_in(part["round_row"].implode()))
        renumbered = part.select("round_row", statement=ours.search_sorted(part["statement"]))
        measured.append(_measures(statements[ours], theirs, renumbered, settings))
    return gathered(pl.concat(measured), ordered["pair"].arg_sort())


def _measures(
    statements: pl.DataFrame, passages: pl.DataFrame, pairs: pl.DataFrame, settings: Settings
) -> pl.DataFrame:
    encoded = encode(statements, passages, languages.stop_words(settings.language) if settings.language else None)
    quoted = score_quoted(pairs, passages, encoded, settings)
    return quoted.hstack(score_conveyed(statements, passages, pairs, encoded))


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
