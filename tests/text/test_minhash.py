import random

import numpy as np
import polars as pl
import pytest
from datasketch import MinHash
from hypothesis import given
from hypothesis import strategies as st

import holdover
from holdover.settings import Settings
from holdover.survival.encoding import encode
from holdover.survival.quoted import score_quoted
from holdover.text.minhash import banding, signatures
from logs import ClaudeLog


def lists(rows):
    return pl.Series("words", rows, pl.List(pl.String))


@given(st.lists(st.lists(st.text(min_size=1, max_size=6), max_size=12), max_size=8))
def test_signatures_equal_datasketchs(rows):
    expected = []
    for row in rows:
        sketch = MinHash(num_perm=128)
        for token in row:
            sketch.update(token.encode())
        expected.append(sketch.hashvalues)
    assert np.array_equal(signatures(lists(rows)), np.array(expected).reshape(-1, 128))


@pytest.mark.parametrize("threshold", [0.02, 0.1, 0.3, 0.5, 0.6, 0.8, 1.0])
def test_the_bands_propose_a_pair_at_the_threshold_9999_times_in_10000(threshold):
    bands, rows = banding(threshold)
    assert 1 - (1 - threshold**rows) ** bands >= 0.9999


def test_the_usual_threshold_has_42_bands_of_3():
    assert banding(0.6) == (42, 3)


def quoted(ours, theirs, **settings):
    """Statement n against the summary n, which has one passage."""
    numbers = pl.int_range(len(ours), dtype=pl.UInt32, eager=True)
    pairs = pl.DataFrame({"statement": numbers, "round_row": numbers})
    encoded = encode(*(lists(side).to_frame().with_columns(text=pl.lit("")) for side in (ours, theirs)))
    return score_quoted(pairs, pairs.select("round_row"), encoded, Settings(**settings))


@given(st.integers(0, 1 << 30), st.sampled_from([(3, 5), (1, 2), (4, 5), (3, 10)]))
def test_lsh_and_exact_agree_on_pairs_at_the_threshold_and_one_word_below(seed, fraction):
    chance, ours, theirs, expected = random.Random(seed), [], [], []
    for _ in range(20):
        scale, short = chance.randint(1, 6), chance.randint(0, 1)
        union = [f"w{number}" for number in chance.sample(range(10**6), fraction[1] * scale)]
        shared = fraction[0] * scale - short
        split = chance.randint(shared, len(union))
        ours.append([*union[:split], "the", *union[:split][:1]])
        theirs.append([*union[:shared], "of", *union[split:]])
        expected.append(not short)
    for candidates in ("exact", "lsh"):
        found = quoted(ours, theirs, threshold=fraction[0] / fraction[1], candidates=candidates)
        assert found["quoted"].to_list() == expected


@pytest.mark.parametrize("candidates", ["lsh", "exact"])
def test_sentences_with_no_token_match_nothing(candidates):
    found = quoted([[], ["the", "of"], ["ferry"]], [[], ["the", "of"], []], candidates=candidates)
    assert found["quoted"].to_list() == [False, False, False]


@pytest.mark.parametrize("candidates", ["lsh", "exact"])
def test_a_statement_is_matched_only_with_its_own_summary(candidates):
    found = quoted([["red", "buoy"], ["slack", "tide"]], [["slack", "tide"], ["red", "buoy"]], candidates=candidates)
    assert found["quoted"].to_list() == [False, False]


def test_weaker_bands_lose_matches_of_quoted(home, monkeypatch):
    """So LSH alone proposes the pairs, and nothing else finds them for it."""
    said = [f"We decided on berth{number} pier{number} dock{number} quay{number}." for number in range(40)]
    summary = "\n".join(sentence.replace("quay", "slip") for sentence in said)
    path = ClaudeLog().assistant("\n\n".join(said)).compact(summary).write(home)
    assert holdover.run(path, "ours").fates.collect()["quoted"].sum() == 40
    monkeypatch.setattr("holdover.text.minhash.banding", lambda threshold: (8, 16))
    assert holdover.run(path, "weak").fates.collect()["quoted"].sum() < 10
