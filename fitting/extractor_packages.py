"""More sentences for the teacher to label: the comments and docstrings in some installed packages' source.

Programmers choose, refuse and explain there too, in many more voices than the corpus has. They only teach: none of
their words joins the vocabulary.
"""

import re
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from holdover.text.prose import split_prose

PACKAGES = ("mypy", "networkx", "numpy", "ray", "scipy", "sklearn", "spacy", "sympy", "torch", "transformers")
_COMMENT = re.compile(r"(?:^[ \t]*# .*\n)+", re.MULTILINE)
_DOCSTRING = re.compile(r'"""(.*?)"""', re.DOTALL)


def read_comments() -> pl.Series:
    comments = (comment.splitlines() for comment in _found(_COMMENT))
    return _sentences([" ".join(word for line in lines for word in line.split()[1:]) for lines in comments])


def read_docstrings() -> pl.Series:
    """Less their examples, and the paragraphs that an underlined heading opens, which mostly list arguments."""
    paragraphs = (paragraph for docstring in _found(_DOCSTRING) for paragraph in re.split(r"\n\s*\n", docstring))
    return _sentences([" ".join(text.split()) for text in paragraphs if ">>>" not in text and "---" not in text])


def _found(pattern: re.Pattern[str]) -> Iterator[str]:
    for package in PACKAGES:
        for path in sorted(_folder(package).rglob("*.py")):
            yield from pattern.findall(path.read_text(encoding="utf-8", errors="replace"))


def _sentences(paragraphs: list[str]) -> pl.Series:
    """The distinct ones, less those that look like code."""
    text = pl.col("text")
    sentences = split_prose(pl.DataFrame({"text": paragraphs}).with_row_index("block")).filter(
        text.str.len_chars().is_between(30, 300),
        text.str.count_matches(" [a-z]+ ") >= 2,
        text.str.count_matches(r"[=(){}\[\]<>]") <= 4,
    )
    return sentences["text"].unique(maintain_order=True)


def _folder(package: str) -> Path:
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        raise SystemExit(f"{package} is not installed; the `fit` extra has it")
    return Path(spec.origin).parent


def as_if_said(texts: pl.Series, sentences: pl.DataFrame) -> pl.DataFrame:
    """Each `text` with the `speaker` and `place` of a real sentence of about its length."""
    lenders = sentences.sort(pl.col("text").str.len_bytes(), maintain_order=True)
    sizes, wanted = (column.str.len_bytes().to_numpy() // 16 for column in (lenders["text"], texts))
    wanted = wanted.clip(sizes[0], sizes[-1])
    first, end = sizes.searchsorted(wanted), sizes.searchsorted(wanted, "right")
    drawn = np.random.default_rng(0).integers(first, np.maximum(end, first + 1))
    return lenders.select("speaker", "place")[drawn].with_columns(text=texts)
