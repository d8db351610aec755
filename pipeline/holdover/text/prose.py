"""Markdown prose cut into lines and sentences, word for word, without its code fences."""

import re

import numpy as np
import numpy.typing as npt
import polars as pl

LAYOUTS = pl.Enum(["plain", "bullet", "numbered", "heading", "table", "quote"])

# What opens a list item, a quotation or a heading.
ITEM_MARK = r"(?:[-*+•>]|#{1,6}|[0-9]{1,3}[.)])"
_MARKER = rf"(?:{ITEM_MARK}|\[[ xX]\])"
# After a backtick fence no backtick may follow on the line: that would be inline code.
_FENCE = re.compile(r"(`{3,}(?=[^`]*$)|~{3,})\s*(\w*)")

# Polars' regular expressions have no look-around, so a sentence is a run of these pieces, earlier ones first.
# The matches tile the line, so their lengths give the offsets.
_PIECES = [
    r"`[^`\r]*`",
    r"(?-u:\b)(?i-u:e\.g|i\.e|eg|ie|vs|cf|viz|approx|incl|excl|esp|resp|a\.k\.a|w\.r\.t|et al|mrs?|dr|fig)\.[ \xa0]",
    # These may also end a sentence, so they hold only ahead of a small letter or a number.
    r"(?-u:\b)(?:(?:[A-Za-z]\.){2,}|(?i-u:inc|ltd|corp|min|max|avg|sec|ver|misc)\.) [a-z0-9]",
    r"(?-u:\b)(?:No|pp?)\. [0-9]",
    # A mark that stands alone is code: `git add .`, `cd ..`, the `??` operator.
    r"(?:(?-u:\b)(?:add|cd|in|to|from|at) \.\.?|(?-u:\b)the [!?][!?.]?) [a-z(]",
    r"""(?:(?-u:\b)etc\.|\.\.\.|[.!?]["”')\]]) +[a-z(—–-]""",
    r"(?:^[*_(]*(?:(?:Step|Phase|Option) )?|[:;] )[0-9]{1,2}\. ",
    r"(?:,|,? (?:and|or)) [0-9]\. [a-z]",
    r"[^.!?。！？｡\r]",
    # A stop inside a name or a number. After `.**` a bold lead-in stays with the sentence that it introduces.
    r"""[.!?][.!?"”’')\]]*(?:`[^`\r]*`|[^.!?。！？｡"”’')\]\s])""",
]
_SENTENCE = rf"""(?:{"|".join(_PIECES)})*(?:[.!?。！？｡]+["”’')\]」』）]*)*\s*"""
# Most lines are one sentence, and this tells so far sooner than cutting them would.
# It is kept short, so that the engine can look for its few beginnings as plain strings.
MAY_HOLD_SEVERAL = r"""[.!?][\s"”’')\]]|[。！？｡\r]"""


def split_prose(blocks: pl.DataFrame, *, with_code: bool | pl.Expr = False) -> pl.DataFrame:
    """One row for each sentence, in order. Code fences are left out, unless `with_code` holds for that `block`.

    `offset` counts UTF-8 bytes into the block's text. `layout` is the kind of Markdown line that the sentence is on,
    and `breaks` what comes before it: 0 another sentence of that line, 1 a line break, 2 a new paragraph.
    """
    piece, size = pl.col("piece"), pl.col("piece").str.len_bytes().cast(pl.Int64)
    several = pl.col("text").str.contains(MAY_HOLD_SEVERAL)
    first = pl.col("row").ne_missing(pl.col("row").shift())
    return (
        prose_lines(blocks, with_code=with_code)
        .lazy()
        .with_row_index("row")
        .with_columns(
            piece=pl.coalesce(pl.when(several).then("text").str.extract_all(_SENTENCE), pl.concat_list("text"))
        )
        .drop("text")
        .explode("piece")
        .select(
            "block",
            offset=(pl.col("offset") + _sum_before(size, first)).cast(pl.UInt32),
            text=piece.str.strip_chars_end(),
            layout="layout",
            breaks=pl.col("breaks") * first.cast(pl.UInt8),
        )
        .filter(pl.col("text").str.contains(r"[^\s[:punct:]\u2000-\u2bff\u3000-\u3004]"))
        .collect()
    )


def prose_lines(blocks: pl.DataFrame, *, with_code: bool | pl.Expr = False) -> pl.DataFrame:
    """The lines outside code fences, less indents, bullets, list numbers and heading marks, as `split_prose`."""
    raw, text = pl.col("raw"), pl.col("text")
    size = raw.str.len_bytes().cast(pl.Int64)
    first = pl.col("block").ne_missing(pl.col("block").shift())
    lines = (
        blocks.lazy()
        .select("block", raw=text.cast(pl.String).fill_null("").str.split("\n"))
        .explode("raw")
        .with_columns(text=raw.str.replace(rf"^(?:{_MARKER}?\s+)+", ""))
        .select(
            "block",
            offset=(_sum_before(size + 1, first) + size - text.str.len_bytes()).cast(pl.UInt32),
            text=text,
            layout=_layout(raw.str.strip_chars_start().str.head(1), text.str.len_bytes() < _unindented_size(raw)),
            breaks=(first | (text.shift() == "")).cast(pl.UInt8) + 1,
        )
        .collect()
    )
    if with_code is not True:
        lines = lines.filter(~pl.lit(_fenced(lines)) | with_code)
    return lines.filter(text != "")


def _unindented_size(line: pl.Expr) -> pl.Expr:
    return line.str.strip_chars_start().str.len_bytes()


def _layout(opening: pl.Expr, marked: pl.Expr) -> pl.Expr:
    by_mark = {"#": "heading", ">": "quote", **dict.fromkeys("0123456789", "numbered")}
    return (
        pl.when(marked)
        .then(opening.replace_strict(by_mark, default=pl.lit("bullet", LAYOUTS), return_dtype=LAYOUTS))
        .when(opening == "|")
        .then(pl.lit("table", LAYOUTS))
        .otherwise(pl.lit("plain", LAYOUTS))
    )


def _sum_before(size: pl.Expr, first: pl.Expr) -> pl.Expr:
    """The sum of the earlier sizes in each run of rows, where `first` marks the start of a run."""
    total = size.cum_sum() - size
    return total - pl.when(first).then(total).forward_fill()


def _fenced(lines: pl.DataFrame) -> npt.NDArray[np.bool_]:
    """Which lines are fences or lie between them. As in CommonMark, an unclosed fence runs to the end of its block."""
    marks = lines.with_row_index("row").filter(pl.col("text").str.contains("```|~~~"))
    ends = np.searchsorted(lines["block"].to_numpy(), marks["block"].to_numpy(), side="right").tolist()
    steps = np.zeros(lines.height + 1, np.int8)
    opened: list[tuple[str, str]] = []
    block_end = 0
    for row, text, end in zip(marks["row"], marks["text"].str.strip_chars_end(), ends, strict=True):
        if end != block_end:
            opened, block_end = [], end
        found = _FENCE.match(text)
        # Models nest fences of equal length inside a Markdown sample, which CommonMark would read as its end.
        if found and (not opened or (found[2] and opened[-1][1] in ("markdown", "md"))):
            if not opened:
                steps[row] += 1
                steps[end] -= 1
            opened.append((found[1], found[2]))
        # People often close a fence at the end of the last line that they pasted.
        elif opened and text.endswith(opened[-1][0]) and (found or text.endswith("`")):
            opened.pop()
            if not opened:
                steps[row + 1] -= 1
                steps[end] += 1
    return steps[:-1].cumsum() > 0
