"""The `learned` extractor: gives each sentence its classes, by two small fitted models and a few fixed wordings."""

import zlib
from functools import cache

import numpy as np
import numpy.typing as npt
import polars as pl

from holdover.extract.learned import wordings
from holdover.extract.learned.network import OUTPUTS, Floats, Network, Weights, places
from holdover.extract.learned.rejections import RejectionNetwork, RejectionWeights
from holdover.settings import CLASSES
from holdover.weights import FOLDER

WEIGHTS = FOLDER / "extractor.npz"
REJECTION_WEIGHTS = WEIGHTS.with_name("rejections.npz")
# The lengths that were labelled. A fixed wording counts in a shorter sentence too.
MIN_CHARS, MAX_CHARS = 20, 600

# Raise this when a change to the code alters sentences or classes. New weights or wordings show in the checksum.
_REVISION = 6
_CHECKSUM = zlib.crc32(WEIGHTS.read_bytes() + REJECTION_WEIGHTS.read_bytes() + "".join(wordings.WORDINGS).encode())
MODEL_VERSION = f"{_REVISION}-{_CHECKSUM:08x}"

_BITS = 1 << np.arange(len(CLASSES), dtype=np.uint8)
_CLASS_LISTS = pl.Series(
    "classes",
    [[name for name, bit in zip(CLASSES, _BITS, strict=True) if bits & bit] for bits in range(1 << len(CLASSES))],
    pl.List(pl.String),
)


def classify(sentences: pl.DataFrame, blocks: pl.DataFrame) -> pl.DataFrame:
    """Add `classes` to the output of `split_prose`. Sentences that are marked `unjudged` get none."""
    place = places(sentences, blocks)
    margins = np.full((sentences.height, len(OUTPUTS)), -np.inf, np.float32)
    sized = sentences["text"].str.len_chars().is_between(MIN_CHARS, MAX_CHARS).arg_true().to_numpy()
    if len(sized):
        texts, where = sentences["text"].gather(sized), place.to_numpy(order="c")[sized]
        margins[sized] = fitted_margins(texts, where, sentences["block"].gather(sized))
    bits = all_classes(margins, sentences["text"], from_user(place)) @ _BITS
    bits[sentences["unjudged"].to_numpy()] = 0
    return sentences.with_columns(_CLASS_LISTS.gather(bits))


def from_user(place: pl.DataFrame) -> pl.Series:
    return place["turn"] >= 2


def fitted_margins(texts: pl.Series, where: npt.NDArray[np.uint8], blocks: pl.Series) -> Floats:
    return _models()[1].revise(first_margins(texts, where, blocks), texts, where)


def first_margins(texts: pl.Series, where: npt.NDArray[np.uint8], blocks: pl.Series) -> Floats:
    """The same but for `rejected`, in half the time."""
    return _models()[0].margins(texts, where, blocks)


def all_classes(margins: Floats, texts: pl.Series, user: pl.Series) -> npt.NDArray[np.bool_]:
    """Those of the fitted models and of the fixed wordings. A class that only came closest yields to a wording's."""
    found = fitted_classes(margins, user.to_numpy())
    worded = pl.DataFrame({"text": texts, "user": user}).with_row_index("row").filter(wordings.is_plain())
    worded = worded.filter(pl.col("text").str.len_chars() <= MAX_CHARS)
    plain = worded.select(wordings.plain_classes(pl.col("user"))).to_numpy()
    given = plain.any(axis=1)
    rows = worded["row"].to_numpy()[given]
    found[rows] = plain[given] | (found[rows] & (margins[rows, 1:] >= 0))
    return found


def fitted_classes(margins: Floats, user: npt.NDArray[np.bool_]) -> npt.NDArray[np.bool_]:
    """A statement has each class that passes its threshold, or else the one that comes closest.

    That one is never `rejected`, as a rejection that falls short is seldom right.
    """
    by_class = margins[:, 1:].T.copy()
    by_class[CLASSES.index("constraint"), ~user] = -np.inf
    rejected = by_class[CLASSES.index("rejected")]
    rejected[rejected < 0] = -np.inf
    chosen: npt.NDArray[np.bool_] = (by_class >= np.minimum(by_class.max(axis=0), 0)) & (margins[:, 0] >= 0)
    return chosen.T


@cache
def _models() -> tuple[Network, RejectionNetwork]:
    network = Network(Weights.load(WEIGHTS))
    return network, RejectionNetwork(RejectionWeights.load(REJECTION_WEIGHTS), network.vocabulary)
