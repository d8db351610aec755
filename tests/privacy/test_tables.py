import polars as pl
import pytest

import holdover
from holdover.fleet.redacted import redact_for_fleet
from holdover.privacy.masking import redact_texts, repository_names
from holdover.privacy.tables import project_aliases, redact_remarks, redact_rows
from holdover.store.tables import Tables
from logs import ClaudeLog

FOLDER = "/Users/adaquill/conductor/workspaces/moonshot/lisbon"


def test_a_column_that_is_added_later_is_masked():
    said = "password=tulip in moonshot"
    rows = pl.DataFrame({"store_id": ["moonshot:1"], "new": [said], "newer": [[said]], "model": ["moonshot-v1"]})
    masked = redact_rows(rows, pl.DataFrame({"store_id": ["moonshot:1"], "project": [FOLDER]}))
    left = "password=[secret] in [repo]"
    assert masked.row(0) == ("moonshot:1", left, [left], "moonshot-v1")


def test_a_remark_on_a_file_names_no_path():
    rows = pl.DataFrame({"source_path": ["/srv/moonshot/a"], "detail": ["cannot open '/srv/moon shot/a': denied"]})
    path, detail = redact_remarks(rows).row(0)
    assert "moonshot" not in path
    assert detail == "cannot open '[path]': denied"


@pytest.mark.parametrize(
    ("folder", "text", "left"),
    [
        (FOLDER, f"moonshot is in {FOLDER}/a.py", "[repo] is in ~/conductor/workspaces/[repo]/a.py"),
        ("/srv/other", "~/conductor/workspaces/moonshot/lisbon", "~/conductor/workspaces/[repo]"),
        (FOLDER, "github.com/adaquill, owned by AdaQuill", "github.com/[user], owned by [user]"),
        (
            "/home/will/acme/ledger",
            "We will open /home/will/acme/ledger/a as will@box",
            "We will open ~/[repo]/a as [user]@box",
        ),
        (
            "/srv/other",
            "in `-Users-adaquill-moonshot` or projects/-srv-moonshot/a",
            "in `[project]` or projects/[project]/a",
        ),
    ],
)
def test_a_folder_gives_no_name_away(folder, text, left):
    assert redact_texts([text], repository_names([folder])) == [left]


def test_each_of_a_fleets_projects_has_its_own_alias():
    projects = pl.Series([f"/srv/project-{number}" for number in range(50_000)])
    assert len(set(project_aliases(projects).values())) == 50_000


@pytest.fixture
def path(home):
    log = ClaudeLog(cwd=FOLDER).user("The password leaked. We decided to use Kp4vNq8rT because it is new.")
    log.assistant("We decided to try Kp4vNq8rT on moonshot because adaquill asked.")
    log.tool("Bash", {"command": f"cd {FOLDER} && connect Kp4vNq8rT"}, "done")
    return log.compact("Work on moonshot.").write(home / ".claude/projects" / FOLDER.replace("/", "-"))


def test_no_table_of_a_redacted_store_shows_a_secret_or_a_name(path, home):
    store = holdover.run(path, store=home / "store", redact=True)
    assert store.statements.collect().height
    written = "".join(str(pl.read_parquet(file).rows()) for file in (home / "store").rglob("*.parquet"))
    written += (home / "store/holdover.json").read_text()
    assert [word for word in ("Kp4vNq8rT", "adaquill", "moonshot", "lisbon") if word in written] == []


def test_a_fleets_answer_has_aliases_and_no_secret_that_the_whole_message_gives_away(path, home):
    store = holdover.run(path, store=home / "store")
    quoted = store.statements.filter(speaker="user").select("address", "text").collect().to_dicts()[-1]
    masked = redact_for_fleet(Tables(home / "store"), {"project": FOLDER, "lost": [quoted]})
    assert masked["lost"] == [quoted | {"text": "We decided to use [secret] because it is new."}]
    assert masked["project"] == project_aliases(pl.Series([FOLDER]))[FOLDER]
