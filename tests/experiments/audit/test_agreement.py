import polars as pl
import pytest

from holdover.experiments.audit.agreement import agreement

COLUMNS = ["weight", "class_bits", "p_conveyed", "classes", "verdict"]
REASON = 4


def test_weights_undo_the_sampling():
    found = [(2, REASON, p, ["reason"], verdict) for p, verdict in ((0.9, "kept"), (0.6, "lost"), (0.4, "kept"))]
    others = [(2, REASON, 0.2, [], None), (20, 0, None, ["reason"], "lost"), (40, 0, None, [], None)]
    figures = agreement(pl.DataFrame(found + others, COLUMNS, orient="row"))[0]
    assert (figures.precision, figures.recall, figures.auc) == (0.75, pytest.approx(6 / 26), 0.5)
    assert figures.bias == pytest.approx(1.9 / 3 - 2 / 3)


def test_auc_is_that_of_the_sentences_that_the_sample_stands_for():
    """Eight at 0.9 are kept; at 0.4 one is kept and one lost; and one at 0.95 is lost."""
    labelled = [(8, 0.9, "kept"), (1, 0.4, "kept"), (1, 0.4, "lost"), (1, 0.95, "lost")]
    rows = [(weight, REASON, p, ["reason"], verdict) for weight, p, verdict in labelled]
    by_class = {row.name: row.auc for row in agreement(pl.DataFrame(rows, COLUMNS, orient="row"))}
    assert (by_class["reason"], by_class["decision"]) == (pytest.approx(8.5 / 18), None)
