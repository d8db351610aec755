"""What a summary must have to keep each detail. `survival.details` looks for it."""

import polars as pl

from holdover.extract.details.paths import shortest_endings
from holdover.text.tokens import tokens, words

# A command's program with its first operands, less long options and what they are given: `cargo test parser`.
HEAD = pl.col("key").str.replace_all(r" -[^\s=]+(?:=\S*| [^-\s]\S*)?", "").str.extract(r"^\S+(?: \S+){0,3}", 0)
# Its program, and the word that follows where that is a subcommand.
_LEAD = pl.col("key").str.extract(r"^\S+(?: [a-z]+(?: |$))?", 0).str.strip_chars_end().str.to_lowercase()
_FOLDERS = r"\S*[/\\]([^\s/\\]*[0-9A-Za-z])"
_FRAMING = r"^(?:\S+\.\w+: |\S*sh: (?:line \d+: )?|\(eval\):|e )|\b(?:error|err|fatal|fail|failed)\b"


def with_terms(details: pl.DataFrame) -> pl.DataFrame:
    """Add `terms` to details that have `round_row`, `kind`, `text` and `key`. The rows change their order."""
    kind, text = pl.col("kind"), pl.col("text")
    files = details.filter(kind.is_in(["file_edited", "file_read"]))
    # Nobody repeats where an error was reported, its folders, or the word "error".
    message = (
        pl.when(kind == "error")
        .then(pl.col("key").str.replace_all(_FRAMING, "").str.replace_all(_FOLDERS, "${1}"))
        .otherwise(text)
    )
    return pl.concat(
        [
            files.with_columns(terms=pl.concat_list(shortest_endings(files))),
            _commands(details.filter(kind == "command")),
            details.filter(kind == "value").with_columns(terms=pl.concat_list("key")),
            details.filter(kind.is_in(["error", "task"])).with_columns(terms=tokens(words(message)).list.sort()),
        ]
    )


def _commands(commands: pl.DataFrame) -> pl.DataFrame:
    """The lead, the words of the head, and the other words that some command of the round with that head lacks."""

    def words_of(text: pl.Expr) -> pl.Expr:
        return words(text.str.replace_all(_FOLDERS, "${1}")).list.unique(maintain_order=True)

    numbered = commands.lazy().with_row_index("command").with_columns(head=HEAD)
    alike = ("round_row", "head")
    apart = (
        numbered.select("command", *alike, variants=pl.len().over(alike), word=words_of(pl.col("key")))
        .explode("word")
        .filter(pl.len().over(*alike, "word") < pl.col("variants"))
        .group_by("command")
        .agg(apart="word")
    )
    joined = numbered.join(apart, on="command", how="left")
    terms = pl.concat_list(_LEAD, words_of(pl.col("head")), pl.col("apart").fill_null([]))
    return joined.select(*commands.columns, terms=terms).collect()
