import polars as pl

from holdover.slices import by_size, copied, gathered

ROWS = pl.DataFrame({"size": [3, 3, None, 9, 1, 1], "turn": [1, 2, 2, 2, 3, 4]}).with_row_index()


def cut(rows, *arguments):
    return [part["index"].to_list() for part in by_size(rows, pl.col("size"), *arguments)]


def held_bytes(texts):
    return texts.to_arrow(compat_level=pl.CompatLevel.newest()).get_total_buffer_size()


def test_rows_are_cut_by_their_sizes_but_not_within_a_run():
    assert cut(ROWS, 5) == [[0, 1], [2, 3], [4, 5]]
    assert cut(ROWS, 5, "turn") == [[0, 1, 2, 3], [4, 5]]
    assert cut(ROWS, 100) == [[0, 1, 2, 3, 4, 5]]
    assert cut(ROWS.clear(), 5) == [[]]


def test_a_copy_lets_go_of_the_strings_that_were_filtered_out():
    few = pl.DataFrame({"text": [f"{number:1000}" for number in range(1000)]}).head(2)
    copy = few.select(copied(pl.col("text")))
    assert copy.equals(few) and held_bytes(copy["text"]) < 10_000 < held_bytes(few["text"])


def test_a_string_that_many_rows_share_is_not_copied_for_each():
    slices = pl.concat((pl.DataFrame({"text": [letter * 1000]}) for letter in "ab"), rechunk=False)
    found = gathered(slices, pl.Series([1, 0] * 500))["text"]
    assert found.head(2).to_list() == ["b" * 1000, "a" * 1000] and held_bytes(found) < 100_000
