"""`kept`: whether a summary has a detail. Each kind has one rule, which `docs/details.md` states."""

import polars as pl

from holdover.text.literals import find_literals, plain_path
from holdover.text.tokens import words_of_lines

# One line of the summary must have this share of the words of an error or a task.
SHARE_OF_WORDS = 0.6
# Words are compared by this many letters, so that `migrate` finds `migration`.
_STEM = 5
_MAY_HOLD_PATH = r"[^ ]*(?:[./\\`]\S|[a-z]file|[A-Z]{4})[^ ]*"
_PATH_PART = r"""[^\s`'"*,;:<>|=#{}—–→，。：、（）]"""


def with_kept(details: pl.DataFrame, summaries: pl.DataFrame) -> pl.DataFrame:
    """Add `kept` to details (`kind`, `text`, `terms`), each against the `summary` of its `round_row`."""
    kind = pl.col("kind")
    wanted = details.select("round_row", "kind", "text", "terms").with_row_index("detail")
    known = summaries.select("round_row", "summary").drop_nulls()
    files, commands, values, worded = (
        wanted.filter(kind.is_in(kinds))
        for kinds in (["file_edited", "file_read"], ["command"], ["value"], ["error", "task"])
    )

    def summaries_of(*asked: pl.DataFrame) -> pl.DataFrame:
        return known.filter(pl.col("round_row").is_in(pl.concat(rows["round_row"] for rows in asked).implode()))

    lines = summaries_of(commands, worded).select("round_row", line=pl.col("summary").str.split("\n")).explode("line")
    lines = lines.filter(pl.col("line") != "").with_row_index("line_row")
    words = lines.select("round_row", "line_row", word=words_of_lines(lines["line"])).explode("word")
    kept = pl.concat(
        [
            _files(files, summaries_of(files)),
            _commands(commands, words, lines),
            _values(values, summaries_of(values)),
            _by_words(worded, words),
        ]
    )
    is_known = pl.col("round_row").is_in(known["round_row"].implode())
    return details.with_columns(kept=pl.when(is_known).then(wanted["detail"].is_in(kept.implode())))


def _files(files: pl.DataFrame, summaries: pl.DataFrame) -> pl.Series:
    """The summary has a path that ends in the file's own ending, and names no other folder above that."""
    path, named = pl.col("path"), pl.col("named")
    # A path with blanks in it is known by what follows the last of them.
    ours = files.lazy().select(
        "detail",
        "round_row",
        ending="/" + pl.col("terms").list.first().str.replace(r"^.*\s", ""),
        path="/" + plain_path(pl.col("text")).str.replace(r"^.*\s", ""),
    )
    tokens = pl.col("summary").str.replace_all("](", " ", literal=True).str.extract_all(_MAY_HOLD_PATH)
    theirs = (
        summaries.lazy()
        .select("round_row", token=tokens)
        .explode("token")
        .unique()
        .select("round_row", named=pl.col("token").str.extract_all(f"{_PATH_PART}+"))
        .explode("named")
        .select(
            "round_row",
            absolute=named.str.contains(r"^\(?[/\\~]"),
            named="/" + plain_path(named.str.strip_chars_end(".)!?").str.replace(r"^.*(?:…|\.\.\.)|^@", "")),
        )
    )

    def name(column: pl.Expr) -> pl.Expr:
        return column.str.split("/").list.last().alias("name")

    pairs = ours.with_columns(name(path)).join(theirs.with_columns(name(named)), on=["round_row", "name"])
    same_file = path.str.ends_with(named) | (pl.col("absolute") & named.str.ends_with(path))
    return pairs.filter(named.str.ends_with(pl.col("ending")), same_file).collect()["detail"]


def _commands(commands: pl.DataFrame, words: pl.DataFrame, lines: pl.DataFrame) -> pl.Series:
    """One line has the first term as it stands, and all the others."""
    terms = pl.col("terms")
    found = _in_one_line(commands.with_columns(terms.list.slice(1).list.unique()), words, 1)
    found = found.join(commands.select("detail", lead=terms.list.first()), on="detail")
    line = pl.lit(lines["line"].gather(found["line_row"])).str.to_lowercase()
    return found.filter(line.str.contains(pl.col("lead"), literal=True))["detail"]


def _values(values: pl.DataFrame, summaries: pl.DataFrame) -> pl.Series:
    """The summary has the value in any of its spellings."""
    found = find_literals(summaries["summary"])
    theirs = found.select("key", summaries["round_row"].gather(found["row"]))
    ours = values.with_columns(key=pl.col("terms").list.first())
    return ours.join(theirs, on=["round_row", "key"], how="semi")["detail"]


def _by_words(details: pl.DataFrame, words: pl.DataFrame) -> pl.Series:
    stems = details.with_columns(pl.col("terms").list.eval(_stem(pl.element())).list.unique())
    near = words.filter(pl.col("round_row").is_in(details["round_row"].implode()))
    return _in_one_line(stems, near.with_columns(_stem(pl.col("word"))), SHARE_OF_WORDS)["detail"]


def _stem(word: pl.Expr) -> pl.Expr:
    return word.str.strip_suffix("ing").str.strip_suffix("ed").str.strip_chars_end("es").str.head(_STEM)


def _in_one_line(details: pl.DataFrame, words: pl.DataFrame, share: float) -> pl.DataFrame:
    """Each `detail` and `line_row` where the line has this share of the detail's terms."""
    # A join on one number is several times as quick as one on a number and a string.
    key = pl.col("word").hash() + pl.col("round_row")
    terms = details.lazy().select("detail", "round_row", word="terms", size=pl.col("terms").list.len()).explode("word")
    terms = terms.drop_nulls("word").select("detail", "size", key=key)
    present = words.lazy().select("line_row", key=key).join(terms, on="key", how="semi").unique()
    counted = terms.join(present, on="key").group_by("detail", "line_row", "size").len()
    return counted.filter(pl.col("len") >= share * pl.col("size")).collect()
