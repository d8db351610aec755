"""The notebooks run on the demo, through the public API alone."""

import json
import re
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))
_TOTALS = """
import json
names = ("totals", "details", "rework", "by_hand")
print(json.dumps({name: globals()[name].to_dicts() for name in names if name in globals()}))
"""


def charts(notebook):
    return sum("image/png" in output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ()))


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_shows_its_charts_and_agrees_with_rates(path, demo_store, cli):
    notebook = nbformat.read(path, as_version=4)
    saved, code = charts(notebook), "".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert not re.findall(r"holdover\.(?!demo|open|charts|run)\w+", code)
    notebook.cells.append(nbformat.v4.new_code_cell(_TOTALS))
    NotebookClient(notebook, timeout=300).execute()
    assert charts(notebook) == saved > 0

    found, rates = json.loads(notebook.cells[-1].outputs[0].text), ("rates", "--store", demo_store.path, "--json")
    totals = cli(*rates).json["rates"]
    assert found["totals"] == totals
    if path.stem == "1-tables":
        for ours, theirs in zip(found["by_hand"], sorted(totals, key=lambda row: row["class"]), strict=True):
            assert ours == pytest.approx({name: theirs[name] for name in ours})
    if path.stem == "2-asymmetry":
        details = cli(*rates, "--of", "details").json
        assert (found["details"], found["rework"]) == (details["rates"], details["rework"])
