import csv

import pytest

from holdover.store.tables import Tables
from judges import truth


def filled_in(folder):
    with (folder / "sample.csv").open(encoding="utf-8-sig") as stream:
        rows = list(csv.DictReader(stream))
    assert {row["classes"] + row["verdict"] for row in rows} == {""}
    for row in rows:
        classes, verdict = truth(row["text"], (folder / row["summary"]).read_text())
        row.update(classes=", ".join(classes).title() or "none", verdict=verdict * bool(classes))
    return rows


def save(rows, path, delimiter=",", encoding="utf-8", title=""):
    with path.open("w", encoding=encoding, newline="") as stream:
        stream.write(title)
        writer = csv.DictWriter(stream, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def test_a_sheet_counts_however_it_is_saved_and_a_correction_replaces_a_label(store, home, cli):
    cli("calibrate", "--store", store, "--out", "sheet", "--size", 200)
    rows, path = filled_in(home / "sheet"), home / "sheet/sample.csv"
    assert sum(bool(row["before"]) for row in rows) == 132
    for saved_as in [(",", "utf-8", ""), (";", "cp1252", "sep=;\r\n"), ("\t", "utf-16", "Mine\n\n")]:
        save([rows[0] | {"classes": "whim"}, *rows[1:]], path, *saved_as)
        done = cli("calibrate", "--labels", path, "--json")
        assert f"line {2 + saved_as[2].count(chr(10))}: classes must be" in done.err
        assert done.json["labelled"] == Tables(store).scan("labels").collect().height == 143
    save([row | {"verdict": "kept"} if row["classes"] == "Reason" else row for row in rows], path)
    cli("calibrate", "--labels", path)
    found = cli("rates", "--store", store, "--json").json
    assert [row["audited"] for row in found["rates"] if row["audited"]] == pytest.approx([0.75, 1])
    assert found["audit"]["judge"] == "person"
    assert "may hold labels" in cli("calibrate", "--store", store, "--out", "sheet", "--judge", "b", code=2).err


def test_a_sheet_needs_its_own_key_and_two_sheets_never_label_a_sentence_twice(store, home, cli):
    for seed in (0, 1):
        drawn = cli("calibrate", "--store", store, "--out", seed, "--size", 80, "--seed", seed, "--json")
        assert drawn.json["sampled"] == 80
        save(filled_in(home / str(seed)), home / f"{seed}/sample.csv")
    assert "another sample" in cli("calibrate", "--labels", "0", "--key", "1/key.parquet", code=2).err
    assert "not a key" in cli("calibrate", "--labels", "0", "--key", "1/sample.csv", code=2).err
    for seed in (0, 1):
        cli("calibrate", "--labels", seed)
    addresses = Tables(store).scan("labels").collect()["address"]
    assert 80 < addresses.len() == addresses.n_unique()
