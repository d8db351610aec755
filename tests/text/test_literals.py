import polars as pl

from holdover.text.literals import find_checkable, find_literals


def test_literals_have_a_shape_and_a_key_that_their_spellings_share():
    texts = [
        "In src/fare_table.py, load_fares() takes a 2-minute wait (v1.2.3).",
        None,
        "A decade of UTF-8, #init--clone, 1234567, $5.",
    ]
    assert find_literals(pl.Series(texts))["row", "shape", "key"].rows() == [
        (0, "path", "fare_table.py"),
        (0, "name", "load_fares"),
        (0, "number", "2 min"),
        (0, "id", "1.2.3"),
        (2, "number", "5 $"),
    ]


def test_what_can_be_checked_against_a_source_is_numbers_paths_and_ids():
    found = find_checkable(pl.Series(["1. Ran 1,204 tests of load_fares in Web/app.ts, at abcdef1."]))
    assert sorted(found["shape", "key"].rows()) == [("id", "abcdef1"), ("number", "1204"), ("path", "app.ts")]
