from math import sqrt
from random import Random

import polars as pl
import pytest

from holdover.experiments.replay import pairs

STEMS = range(12)


def invented(chance, statements=40, turns=12):
    """Whole weights and worths give many ties."""
    said = {row: (chance.choice([0, 1, 4, 9]), set(chance.sample(STEMS, 3))) for row in range(statements)}
    prompts = {at: (chance.randint(1, 3), set(chance.sample(STEMS, 2))) for at in range(turns)}
    absent = [(row, -row, float(said[row][0]), epoch) for row in said for epoch in chance.sample(range(1, 5), 2)]
    tables = (
        (absent, "statement by_id worth epoch"),
        ([(row, stem) for row in said for stem in said[row][1]], "statement stem"),
        ([(at, prompts[at][0]) for at in prompts], "sequence epoch"),
        ([(at, stem, 1.0 + stem % 3) for at in prompts for stem in prompts[at][1]], "sequence stem weight"),
    )
    every = [
        (-sum(1 + stem % 3 for stem in said[row][1] & its) / sqrt(20) * sqrt(worth), at, -worth, by_id, row)
        for row, by_id, worth, epoch in absent
        for at, (its_epoch, its) in prompts.items()
        if its_epoch == epoch
    ]
    frames = [pl.DataFrame(rows, names.split(), orient="row") for rows, names in tables]
    return frames, [(row, at) for _, at, _, _, row in sorted(every)]


def picked(ordered, taken):
    for row, at in ordered:
        yield row, at
        if (row + at) % 3 == 0:
            taken.add(row)


@pytest.mark.parametrize("seed", range(4))
def test_the_order_is_that_of_weighing_every_pair(seed, monkeypatch):
    for name, size in (("_FIRST_PAIRS", 3), ("_PAIRS_AT_ONCE", 20), ("_STATEMENTS_AT_ONCE", 30)):
        monkeypatch.setattr(pairs, name, size)
    (frames, every), ours, theirs = invented(Random(seed)), set(), set()
    expected = list(picked((pair for pair in every if pair[0] not in theirs), theirs))
    assert list(picked(pairs.likeliest_first(*frames, ours), ours)) == expected


def test_most_statements_are_never_weighed_against_a_turn(monkeypatch):
    (frames, every), weighed, real = invented(Random(0), statements=1000), [], pairs._pairs
    monkeypatch.setattr(pairs, "_FIRST_PAIRS", 3)
    monkeypatch.setattr(pairs, "_PAIRS_AT_ONCE", 100)
    monkeypatch.setattr(pairs, "_pairs", lambda some, *rest: weighed.append(some["turns"].sum()) or real(some, *rest))
    assert next(pairs.likeliest_first(*frames, set())) == every[0]
    assert 0 < sum(weighed) < len(every) / 5
