"""The literal things in a text: numbers with units, URLs, ids, paths and names in code, each with one spelling."""

import polars as pl

_UNITS = {
    "ms": "ms msec millisecond",
    "s": "s sec second",
    "min": "min minute",
    "h": "h hr hour",
    "b": "byte",
    "kb": "kb kib kilobyte",
    "mb": "mb mib megabyte",
    "gb": "gb gib gigabyte",
    "tb": "tb tib terabyte",
    "%": "% percent",
    "px": "px pixel",
    "char": "char character",
    "retry": "retry retries",
    "$": "$ usd dollar",
    "€": "€ eur euro",
    "£": "£ gbp",
}
_OTHER_UNITS = "ns day week month year bit hz khz mhz ghz fps rpm rps qps mbps gbps dpi rem mm cm km kg"
_COUNTED = "token attempt worker thread core connection request row"
_UNIT_OF = {
    spelling + plural: unit
    for unit, spellings in (_UNITS | {unit: unit for unit in f"{_OTHER_UNITS} {_COUNTED}".split()}).items()
    for spelling in spellings.split()
    for plural in ("", "s" * (len(spelling) > 1))
}
_EXTENSIONS = (
    "c|cc|cfg|cjs|conf|cpp|cs|csproj|css|csv|go|h|hpp|html|ini|ipynb|java|js|json|jsonl|jsx|kt|lock|md|mdx|mjs|pdf|php"
    "|png|ps1|py|rb|rs|scss|sh|sql|svg|swift|tf|toml|ts|tsx|txt|vue|xml|yaml|yml"
)
# ASCII classes and boundaries keep the regular expressions on their fast engine.
_EDGE, _WORD, _PART = r"(?-u:\b)", "[0-9A-Za-z_]", "[0-9A-Za-z_.@+~-]"
_DIGITS = r"[0-9]+(?:,[0-9]{3})*(?:\.[0-9]+)?"
_SPELLED = "|".join(sorted((unit for unit in _UNIT_OF if unit[-1].isalpha()), key=len, reverse=True))
_HEX = "[0-9a-f]"
# Where two shapes start at one place, the earlier wins.
_SHAPES = {
    "url": r"""https?://[0-9A-Za-z][^\s<>"'`()\[\]{}|*\\]*[0-9A-Za-z/=_]""",
    "path": rf"(?:{_PART}*[/\\])*{_PART}*{_WORD}\.(?:{_EXTENSIONS}){_EDGE}|(?:~|\.\.?)(?:/{_PART}*{_WORD})+",
    "id": rf"{_EDGE}(?:{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}|{_HEX}{{7,64}}|[A-Z]{{2,10}}-[0-9]{{2,6}}"
    rf"|v?[0-9]+(?:\.[0-9]+){{2,3}}|(?:PR|[Ii]ssue|[Pp]ort) [0-9]{{2,6}}){_EDGE}|#[0-9]{{2,6}}{_EDGE}",
    "number": rf"[$€£]{_DIGITS}[kKM]?{_EDGE}|{_EDGE}{_DIGITS}[kK]?[ -]?(?:%|(?i-u:{_SPELLED}){_EDGE})",
    "name": rf"{_EDGE}_*[A-Za-z][0-9A-Za-z]*(?:_+[0-9A-Za-z]|[a-z][A-Z][a-z]|[a-z][A-Z][A-Z]){_WORD}*"
    r"|(?-u:\B)--[a-z]{2}[0-9a-z-]*[0-9a-z]",
}
_ANY = "|".join(_SHAPES.values())
_STANDARD = r"^(?:UTF|SHA|ISO|AES|RFC|GPT|IEEE)-"


def find_literals(texts: pl.Series) -> pl.DataFrame:
    """Each literal of these texts: the text's `row`, the `shape`, the `text`, and a `key` that its spellings share.

    The shapes are `number`, `url`, `id`, `path` and `name`. `marked` says that code marks stand beside it.
    """
    found = _matches(texts, rf"`?(?:{_ANY})[`(]?")
    return found.join(_described(found["match"].unique()), on="match", maintain_order="left").drop("match")


def find_checkable(texts: pl.Series) -> pl.DataFrame:
    """The numbers, paths, URLs and ids of these texts, as `find_literals` gives them, to look up in their source.

    A source may put a number in other words, so here a number needs no unit and its `key` is only its digits.
    Single digits are left out, as they number lists.
    """
    literals = find_literals(texts).filter(
        pl.col("shape").is_in(["path", "url", "id"]), ~pl.col("key").str.contains("^#")
    )
    numbers = _matches(texts, _DIGITS).select(
        "row", shape=pl.lit("number"), text="match", key=pl.col("match").str.replace_all(",", "", literal=True)
    )
    return pl.concat([literals.drop("marked"), numbers.filter(pl.col("key").str.len_bytes() > 1)])


def _matches(texts: pl.Series, pattern: str) -> pl.DataFrame:
    matches = texts.cast(pl.String).str.extract_all(pattern).to_frame("match").with_row_index("row")
    return matches.explode("match").drop_nulls("match")


def _described(matches: pl.Series) -> pl.DataFrame:
    text, shape = pl.col("text"), pl.col("shape")
    lower = text.str.to_lowercase()
    amount = lower.str.extract(rf"{_DIGITS}(?:k{_EDGE})?", 0).str.replace_all(",", "").str.replace("k", "000")
    unit = lower.str.replace(rf"{_DIGITS}(?:[km]{_EDGE})?[ -]?", "").replace(_UNIT_OF)
    # A commit's hash is the same at any length, and a ticket's number with or without its `#`.
    ident = lower.str.replace(r"^(?:pr|issue) ", "#").str.replace(rf"^({_HEX}{{7}}){_HEX}.*|^v([0-9])", "${1}${2}")
    keys = {
        "url": lower.str.replace_all(r"^https?://(?:www\.)?|/$", ""),
        "path": lower.str.replace(r"^.*[/\\]", ""),
        "id": ident,
        "number": amount + " " + unit,
        "name": lower,
    }
    # Hexadecimal letters also spell words, and digits alone are a count.
    is_no_id = text.str.contains(rf"^[a-f]+$|^[0-9]+$|{_STANDARD}")
    return (
        matches.to_frame()
        .lazy()
        .with_columns(text=pl.col("match").str.strip_chars("`("))
        .with_columns(
            shape=pl.coalesce(
                pl.when(text.str.contains(f"^(?:{pattern})$")).then(pl.lit(name)) for name, pattern in _SHAPES.items()
            )
        )
        .filter(shape.is_not_null(), ~is_no_id)
        .select(
            "match",
            "shape",
            "text",
            key=pl.coalesce(pl.when(shape == name).then(key) for name, key in keys.items()),
            marked=text != pl.col("match"),
        )
        .collect()
    )


def plain_path(path: pl.Expr) -> pl.Expr:
    """A path in small letters with forward slashes, less its root, its dot folders and the brackets of routes."""
    slashed = path.str.to_lowercase().str.replace_many(["\\", "[", "]", "(", ")"], ["/", "", "", "", ""])
    return slashed.str.replace_all(r"/(?:\.?/)+", "/").str.replace(r"^(?:[a-z]:/|~|\.*/)+", "").str.strip_chars_end("/")
