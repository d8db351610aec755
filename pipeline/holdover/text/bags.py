"""Lists of words as arrays of integer ids, on which set arithmetic is quick."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Key = TypeVar("Key", np.int64, np.uint64)


def ranges(starts: Ints, sizes: Ints) -> Ints:
    """The ranges `start, ..., start + size - 1`, one after another."""
    found: Ints = np.repeat(starts - (sizes.cumsum() - sizes), sizes)
    found += np.arange(len(found))
    return found


def sorted_keys(keys: NDArray[Key]) -> NDArray[Key]:
    """The keys, sorted. NumPy's default sort takes four times as long on some AMD processors."""
    return pl.Series(keys).sort().to_numpy()


def maybe_among(keys: NDArray[np.uint64], others: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The places of all the hashes that are among the others, and of a few more."""
    bits = min(26, len(others).bit_length() + 3)
    flags, shift = np.zeros(1 << bits, np.bool_), np.uint64(64 - bits)
    flags[(others >> shift).view(np.int64)] = True
    return np.flatnonzero(flags.take((keys >> shift).view(np.int64)))


@dataclass(frozen=True)
class Bags:
    """A list of ids for each sentence, stored end to end."""

    ids: Ints
    sizes: Ints
    starts: Ints

    @classmethod
    def of(cls, sentence: Ints, ids: Ints, sentences: int) -> "Bags":
        """Group ids that are already in the order of their sentences."""
        sizes = np.bincount(sentence, minlength=sentences)
        return cls(ids, sizes, sizes.cumsum() - sizes)

    def rows(self, sentences: Ints) -> "Bags":
        return Bags(self.ids, self.sizes[sentences], self.starts[sentences])

    def take(self, sentences: Ints) -> tuple[Ints, Ints]:
        """The ids of some sentences, each beside its sentence's place in `sentences`."""
        sizes = self.sizes[sentences]
        return np.repeat(np.arange(len(sentences)), sizes), self.ids[ranges(self.starts[sentences], sizes)]

    def jaccard(self, left: Ints, right: Ints) -> NDArray[np.float64]:
        """The exact overlap of each two of these sets; 0 if both are empty."""
        keys = sorted_keys(np.concatenate([pair << 32 | ids for pair, ids in (self.take(left), self.take(right))]))
        shared = np.bincount(keys[1:][keys[1:] == keys[:-1]] >> 32, minlength=len(left))
        return np.asarray(shared / (self.sizes[left] + self.sizes[right] - shared).clip(1))


def to_bags(lists: pl.Series) -> tuple[Bags, pl.Series]:
    """The lists by id, and the distinct strings by id."""
    ids, vocabulary = number(lists.explode(empty_as_null=False, keep_nulls=False))
    sizes = lists.list.len().fill_null(0).to_numpy().astype(np.int64)
    return Bags(ids, sizes, sizes.cumsum() - sizes), vocabulary


def number(strings: pl.Series) -> tuple[Ints, pl.Series]:
    """An id for each string, and the distinct strings by id."""
    # Categories of our own are freed afterwards; the global ones would grow with every batch.
    coded = strings.cast(pl.Categorical(pl.Categories.random()))
    ids = coded.to_physical().to_numpy().astype(np.int64)
    example = np.zeros(ids.max(initial=-1) + 1, np.int64)
    example[ids] = np.arange(len(ids))
    return ids, strings.gather(example)
