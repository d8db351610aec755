import csv

import polars as pl
import pytest

from holdover.experiments.audit.calibration import measure_labels


def test_weights_undo_the_sampling():
    found = [(["reason"], p, "found", 8) for p in (0.9, 0.6, 0.4, 0.2)] + [([], None, "none", 60)] * 3
    sample = pl.DataFrame(found, ["found", "p_conveyed", "stratum", "among"], orient="row").with_row_index("id")
    labelled = [(["reason"], "kept"), (["reason"], "lost"), (["reason"], "kept"), ([], None)]
    labelled += [(["reason"], "lost"), ([], None), ([], None)]
    labels = pl.DataFrame(labelled, ["classes", "verdict"], orient="row").with_row_index("id")
    figures = measure_labels(sample, labels)["classes"][0]
    assert (figures["precision"], figures["recall"], figures["auc"]) == (0.75, pytest.approx(6 / 26), 0.5)
    assert figures["bias"] == pytest.approx(1.9 / 3 - 2 / 3)


def test_auc_is_that_of_the_sentences_that_the_sample_stands_for():
    """Eight at 0.9 are kept; at 0.4 one is kept and one lost; and one at 0.95 is lost."""
    found = [(0.9, "many", 8, "kept"), (0.4, "few", 3, "kept"), (0.4, "few", 3, "lost"), (0.95, "few", 3, "lost")]
    rows = pl.DataFrame(found, ["p_conveyed", "stratum", "among", "verdict"], orient="row").with_row_index("id")
    sample, labels = (
        rows.drop("verdict").with_columns(found=["reason"]),
        rows.select("id", "verdict", classes=["reason"]),
    )
    by_class = {row["class"]: row["auc"] for row in measure_labels(sample, labels)["classes"]}
    assert (by_class["reason"], by_class["decision"]) == (pytest.approx(8.5 / 18), None)


@pytest.mark.parametrize(
    ("delimiter", "encoding", "title"), [(",", "utf-8", ""), (";", "cp1252", "sep=;\r\n"), ("\t", "utf-16", "Mine\n\n")]
)
def test_a_sample_is_blind_and_its_labels_are_read_as_spreadsheets_save_them(
    delimiter, encoding, title, demo_store, home, cli
):
    cli("calibrate", "--store", demo_store.path, "--out", "sheet", "--size", 60)
    with (home / "sheet/sample.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    key = {row["id"]: row for row in pl.read_parquet(home / "sheet/key.parquet").to_dicts()}
    assert len(rows) == 60
    assert {row["classes"] + row["verdict"] for row in rows} == {""}
    assert 20 <= sum(not row["found"] for row in key.values()) <= 30
    assert (home / "sheet" / rows[0]["summary"]).read_text().startswith("Summary")
    for row in rows:
        ours = key[row["id"]]
        row["classes"] = ", ".join(ours["found"]).title() or "none"
        row["verdict"] = (ours["found"] and ("kept" if ours["p_conveyed"] > 0.5 else "lost")) or ""
    rows[0]["classes"] = "whim"
    with (home / "sheet/sample.csv").open("w", encoding=encoding, newline="") as stream:
        stream.write(title)
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)
    done = cli("calibrate", "--labels", "sheet/sample.csv", "--json")
    assert f"line {2 + title.count(chr(10))}: classes must be" in done.err
    assert (done.json["labelled"], done.json["classes"][0]["f1"], done.json["classes"][0]["auc"]) == (59, 1, 1)
    assert "may hold labels" in cli("calibrate", "--store", demo_store.path, "--out", "sheet", code=2).err
