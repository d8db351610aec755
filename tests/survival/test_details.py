import polars as pl
import pytest

from holdover.score import kept_against
from planted import SCRIPT, Step, scored

ERROR = "src/dock/berth.go:14:2: undefined: harbourMaster"
SPAN = [
    *(
        Step("edit", f"/srv/ferry/{path}")
        for path in ("README.md", "docs/README.md", "app/(shop)/[id].tsx", "Makefile")
    ),
    Step("read", "C:\\ferry\\Fare Table.cs"),
    Step("read", "/srv/ferry/src/tides.py"),
    Step("run", "uv run pytest -q tests/search"),
    Step("run", "cargo build"),
    Step("run", "cargo build --release"),
    Step("run", "go vet", ERROR),
    Step("say", "See https://example.org/fares/ and #412: 1,500 ms, 8k tokens, `FareTable`, 9f8e7d6c5b4a."),
    Step("plan", [("Write the migration for old bookings", False)]),
    Step("cut", "Nothing."),
]


@pytest.fixture(scope="module")
def details(tmp_path_factory):
    return scored(tmp_path_factory.mktemp("span"), SPAN).details.with_columns(round_row=0)


@pytest.mark.parametrize(
    ("summary", "kept"),
    [
        ("", []),
        ("Edited README.md.", ["/srv/ferry/README.md"]),
        ("Edited [the page](/srv/ferry/docs/README.md:12)", ["/srv/ferry/docs/README.md"]),
        ("`app/(shop)/[id].tsx` and the Makefile", ["/srv/ferry/app/(shop)/[id].tsx", "/srv/ferry/Makefile"]),
        ("Read (ferry\\Fare Table.cs) and **tides.py**", ["C:\\ferry\\Fare Table.cs", "/srv/ferry/src/tides.py"]),
        ("test_tides.py, lib/tides.py, tides.pyc and tides", []),
        ("Check with `pytest tests/search -x`", ["uv run pytest -q tests/search"]),
        ("pytest passes.\nThe search works.", []),
        ("cargo build", ["cargo build"]),
        ("cargo build --release", ["cargo build", "cargo build --release"]),
        ("A release build of the cargo deck", []),
        ("harbourMaster was undefined", [ERROR]),
        ("An error in src/dock/berth.go", []),
        ("example.org is at http://example.org/fares, PR 412", ["https://example.org/fares/", "#412"]),
        ("1500ms for 8,000 tokens in FareTable at 9f8e7d6", ["1,500 ms", "8k tokens", "FareTable", "9f8e7d6c5b4a"]),
        ("1,500 s, 11,500 ms, 8 tokens, #4120 and FareTables", []),
        ("Next: migrate old bookings", ["Write the migration for old bookings"]),
        ("Bookings are old.\nWrite more.", []),
    ],
)
def test_each_kind_is_kept_by_its_rule(details, summary, kept):
    found = kept_against(details, pl.DataFrame({"round_row": [0], "summary": [summary]}))
    assert sorted(found.filter("kept")["text"]) == sorted(kept)
    assert not found["kept"].has_nulls()


def test_stored_details_score_against_their_own_summary_as_they_did(home):
    details = scored(home, SCRIPT).details
    summary = next(step.what for step in SCRIPT if step.does == "cut")
    summaries = pl.DataFrame({"round_row": [3, 7], "summary": ["", summary]})
    again = kept_against(details.drop("kept").with_columns(round_row=7), summaries)
    assert again["kept"].to_list() == details["kept"].to_list()


def test_one_path_keeps_a_file_and_its_twin_in_another_checkout(home):
    edits = [Step("edit", f"/srv/{folder}/web/src/fares.ts") for folder in ("ferry", "ferry-branch")]
    assert scored(home, [*edits, Step("cut", "Edited web/src/fares.ts")]).details["kept"].to_list() == [True, True]
