import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from holdover import schema
from logs import ferry

ROOT = Path(__file__).parents[1]
HEAVY = {
    "polars",
    "numpy",
    "spacy",
    "datasketch",
    "altair",
    "mcp",
    "openai",
    "anthropic",
    "pyarrow",
    "scipy",
    "boto3",
    "jinja2",
    "rich",
}


def test_the_data_readme_lists_each_tables_columns_as_the_schema_has_them():
    sections = re.split(r"^### `(\w+)`$", (ROOT / "data/README.md").read_text(encoding="utf-8"), flags=re.MULTILINE)
    listed = {
        name: re.findall(r"^\| `(\w+)` \| .*? \| (.*) \|$", text, re.MULTILINE)
        for name, text in zip(sections[1::2], sections[2::2], strict=True)
    }
    assert listed == {
        name: [(column.name, column.meaning) for column in table.columns] for name, table in schema.TABLES.items()
    }


@pytest.mark.parametrize("arguments", [["--help"], ["session", "--help"], ["hook"]])
def test_help_and_an_idle_hook_import_nothing_heavy(arguments, home):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "transcript_path": str(ferry().write(home))})
    command = [sys.executable, "-X", "importtime", "-c", "from holdover.__main__ import main; main()", *arguments]
    done = subprocess.run(command, input=event, capture_output=True, text=True, check=True)
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "holdover" in imported
    assert ("click" in imported) == (arguments != ["hook"])
    assert not imported & HEAVY


def test_the_demo_prints_rates_writes_a_report_and_spares_a_folder_that_is_not_its_own(home, cli):
    assert "invented" in cli("demo").out
    assert "fewer reasons" in (home / "holdover-demo/report.html").read_text(encoding="utf-8")
    (home / "holdover-demo/INVENTED.txt").unlink()
    cli("demo", code=2)


def test_a_value_that_looks_like_a_formula_stays_text_in_csv(home, cli):
    cli("run", ferry(model="=1+1").write(home))
    assert cli("rates", "--by", "model", "--csv").out.splitlines()[1].startswith("'=1+1,")
