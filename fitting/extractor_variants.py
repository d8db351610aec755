"""More sentences for the teacher to label, cut and spliced from real ones.

The shipped model is limited by how many examples it sees, not by its size. Parts of sentences also show it which words
carry the class.
"""

import re

import numpy as np
import numpy.typing as npt
import polars as pl

from holdover.extract.learned import MAX_CHARS, MIN_CHARS

_JOINT = re.compile(r"(?<=[,;:—]) | (?=(?:because|since|so|but|and|instead|rather|not|which|when|to|for|with|is) )")


def variants(sentences: pl.DataFrame, probabilities: npt.NDArray[np.float32], a_sentence: float) -> pl.DataFrame:
    """`text`, `speaker` and `place`. Likely statements are drawn more often, and likely rejections most."""
    random, texts = np.random.default_rng(0), sentences["text"].to_list()
    odds = 0.05 + probabilities[:, 0] + 4 * probabilities[:, 2]
    drawn = random.choice(len(texts), (int(a_sentence * len(texts)), 2), p=odds / odds.sum())

    def cut(text: str) -> tuple[str, str]:
        at = random.choice([joint.start() for joint in _JOINT.finditer(text)] or [text.find(" ", len(text) // 2)])
        return text[:at], text[at:]

    made = []
    for one, other in drawn:
        (head, tail), (_, other_tail) = cut(texts[one]), cut(texts[other])
        tail = tail.strip()
        made.append(
            [f"{head.rstrip(',;:— ')}.", tail[:1].upper() + tail[1:], head + other_tail][min(random.integers(5), 2)]
        )
    found = sentences.select("speaker", "place")[drawn[:, 0]].with_columns(text=pl.Series(made))
    fits = pl.col("text").str.len_chars().is_between(MIN_CHARS, MAX_CHARS)
    return found.filter(fits).unique("text", keep="first", maintain_order=True)
