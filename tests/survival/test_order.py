from itertools import permutations

import polars as pl
import pytest

from holdover.survival.order import in_order, unwrapped

SAID = "we keep the ledger in one schema because joins stay simple"


def credit(pairs):
    """Of statements and their passages, each pair with a summary of its own that overlap is sure of."""
    statements, passages = ([text.split() for text in side] for side in zip(*pairs, strict=True))
    rows = range(len(pairs))
    measured = pl.DataFrame({"words": statements, "p_conveyed": 1.0, "round_row": rows, "closest": rows})
    return in_order(measured, pl.Series(passages)).to_list()


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        (SAID, 1),
        ("we keep the whole ledger in a single schema so that joining stays simple", 1),
        ("joins stay simple if the ledger is in one schema", 1),
        (" ".join(reversed(SAID.split())), -1),
        ("keep ledger one schema joins stay simple", 0),
        ("one schema", 0),
    ],
)
def test_a_sentence_earns_credit_and_a_list_or_a_scrap_does_not(passage, expected):
    assert credit([(SAID, passage)]) == [expected]


def test_all_the_orders_of_a_statement_earn_nothing_together():
    words = ["keep", "the", "ledger", "inside", "one", "schema"]
    assert sum(credit([(" ".join(words), " ".join(order)) for order in permutations(words)])) == pytest.approx(0)


def test_copied_statements_lend_no_credit_to_scraps_in_the_same_summary():
    measured = pl.DataFrame({"words": [SAID.split()] * 2, "p_conveyed": 0.9, "round_row": 0, "closest": [0, 1]})
    assert in_order(measured, pl.Series([SAID.split(), ["one", "schema"]])).to_list() == [0.9, 0]


LONG = "We keep the ledger in one schema because the joins stay"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{LONG}\nsimple.", f"{LONG} simple."),
        (f"- {LONG}\r\n  {LONG}\r\n  `simple`.", f"- {LONG} {LONG} `simple`."),
        *(
            (text, text)
            for text in (f"{LONG}.\nNext.", f"{LONG}\n- item", f"{LONG}\n2. item", f"{LONG}\n\nNext", "A\nb")
        ),
    ],
)
def test_only_lines_that_were_broken_to_fit_are_joined(text, expected):
    assert pl.select(unwrapped(pl.lit(text))).item() == expected
