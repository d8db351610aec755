import polars as pl
import pytest

from harnesses import as_lines
from holdover.extract.details.shell import simple_commands
from holdover.readers import HARNESSES
from holdover.readers.actions import with_actions
from holdover.score import score
from holdover.session.read_back import read_back
from holdover.settings import Settings
from holdover.views.text import as_builtins
from planted import DETAILS, FOLDER, PLANTERS, SCRIPT, Step, claude_log, frames_of, idle, plant, scored

CUT = Step("cut", "Nothing much.")


def listed(details):
    return {
        (kind, text): (kept, needed) for kind, text, kept, needed in details["kind", "text", "kept", "needed"].rows()
    }


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """All harnesses are scored at once, so no session's details may reach into another's."""
    folder = tmp_path_factory.mktemp("planted")
    found = frames_of(*(plant(folder, harness) for harness in PLANTERS))
    return found, score(found.events, found.rounds, Settings())


@pytest.mark.parametrize("harness", PLANTERS)
def test_each_harness_gives_exactly_the_planted_details(planted, harness):
    _, tables = planted
    own = pl.col("store_id").str.starts_with(f"{harness}:")
    assert listed(tables.details.filter(own)) == DETAILS
    assert tables.details.filter(own).height == len(DETAILS)
    rework = tables.rounds.filter(own).select("rereads_after", "reruns_after", "reruns_before", "unknown_kinds")
    assert rework.rows() == [(1, 1, 1, None)]


def test_every_detail_reads_back(home):
    for detail in scored(home, SCRIPT).details.iter_rows(named=True):
        answer = as_builtins(read_back(detail["address"], logs=[detail["source_path"]]))
        assert detail["text"] in " ".join(str(answer.get(name)) for name in ("text", "error", "tasks"))


def test_events_without_outcomes_give_what_they_allow_and_name_the_rest(planted):
    found, tables = planted
    bare = found.events.with_columns(
        pl.lit(None, found.events.schema[name]).alias(name)
        for name in ("action", "failed", "error", "result_size", "tasks")
    )
    again = score(with_actions(bare), tables.rounds, Settings("cues"))
    for harness in ("claude-code", "codex", "pi", "opencode", "copilot", "gemini-cli"):
        own = pl.col("store_id").str.starts_with(f"{harness}:")
        allowed = {key: value for key, value in DETAILS.items() if key[0] not in ("error", "task")}
        assert listed(again.details.filter(own)) == allowed
        assert again.rounds.filter(own)["unknown_kinds", "rereads_after", "reruns_after"].rows() == [
            ("error,task", 1, None)
        ]
    assert again.rounds.filter(harness="plain")["unknown_kinds"].item() == "file_edited,file_read,command,error,task"


def test_what_the_kept_tail_holds_belongs_to_the_round_that_cuts_it(home):
    log = claude_log([Step("user", "Begin."), Step("say", "It takes 20 ms or 3 MB."), Step("say", "Again 20 ms.")])
    log.compact("First.", keep=[log.last]).user("More.").compact("It took 20ms.")
    tables = scored(home, log)
    found = tables.details.join(tables.rounds, on="round_id").sort("round")
    assert found["round", "text", "kept"].rows() == [(1, "3 MB", False), (2, "20 ms", True)]


@pytest.mark.parametrize(
    ("after", "needed"),
    [
        ([*idle(29), Step("read", "a.py")], True),
        ([*idle(30), Step("read", "a.py")], False),
        ([Step("edit", f"{FOLDER}/a.py")], True),
        ([*idle(3), CUT, Step("read", "a.py")], True),
        ([Step("read", f"{FOLDER}/b.py"), *idle(28)], None),
        ([], None),
    ],
)
def test_needed_is_a_use_within_thirty_steps_and_unknown_if_the_log_ends_first(home, after, needed):
    details = scored(home, [Step("read", f"{FOLDER}/a.py"), CUT, *after]).details
    assert details["needed"][0] is needed


def test_only_the_agent_needs_a_value_and_it_may_do_so_in_a_call(home):
    before = [Step("user", "Use retry_limit and port_number, as GitHub does.\n```\nfenced_name = 5\n```"), CUT]
    after = [Step("user", "Mind port_number."), Step("run", "rg retry_limit"), *idle(30)]
    details = scored(home, before + after).details
    assert set(details["text", "speaker", "needed"].rows()) == {
        ("retry_limit", "user", True),
        ("port_number", "user", False),
    }


@pytest.mark.parametrize(("then", "needed"), [([("Paint the hull", True)], True), ([("Sell tickets", False)], False)])
def test_a_task_is_needed_if_it_is_ticked_off_but_not_if_the_agent_starts_afresh(home, then, needed):
    details = scored(home, [Step("plan", [("Paint the hull", False)]), CUT, Step("plan", then), *idle(30)]).details
    assert details["text", "needed"].rows() == [("Paint the hull", needed)]


def test_a_detail_says_how_it_was_used_before_the_cut(home):
    script = [
        Step("run", "npm install", "npm ERR! peer conflict in react"),
        Step("run", "npm install --legacy-peer-deps"),
        Step("run", "cargo test 2>&1 | tail -5"),
        Step("run", "cd web && cargo test | tail -9"),
        Step("read", "gone.py", "File does not exist."),
        Step("run", "grep -r tide .", "grep: no such folder here"),
        CUT,
    ]
    details = scored(home, script).details
    assert details["text", "uses", "steps_ago", "outcome"].rows() == [
        ("npm install", 1, 6, "failed"),
        ("npm install --legacy-peer-deps", 1, 5, "recovered"),
        ("cargo test", 2, 3, None),
        ("npm ERR! peer conflict in react", 1, 6, None),
    ]


def test_an_unknown_round_keeps_nothing_and_loses_nothing(home):
    log = claude_log([Step("edit", "a.py")]).boundary()
    assert scored(home, log).details["text", "kept"].rows() == [("a.py", None)]


SHELL = {
    "ls -la; git status --short && git -C web diff | head -5": ([], [], []),
    "cd web && FOO=1 npx vitest run 2>&1 | tail -60": (["FOO=1 npx vitest run"], [], []),
    "nl -ba src/a.rs | sed -n '10,20p'; head -n 40 'my notes.md' Makefile": (
        [],
        ["src/a.rs", "my notes.md", "Makefile"],
        [],
    ),
    "sed -i '' 's/a.b/c;d/' x.go && gofmt -w x.go": (["gofmt -w x.go"], [], ["x.go"]),
    "cat > run.sh <<'EOF'\nmake all\nEOF\nbash run.sh": (["bash run.sh"], [], ["run.sh"]),
    "python3 - <<PY\nimport os\nPY": ([], [], []),
    "git commit -m 'make it; go test' && gh pr view 12": ([], [], []),
    "# first a check\nfor f in *.c; do gcc -c $f; done": (["gcc -c $f"], [], []),
    "sed -i -e 's/a/b/g' -e 's/c/d/g' y.go": ([], [], ["y.go"]),
    "bash -lc cat a.py": ([], ["a.py"], []),
    "docker run \\\n  --rm ferry > out.log": (["docker run --rm ferry"], [], []),
    "Get-Content C:\\ferry\\a.cs | Select-Object -First 3; dotnet test": (["dotnet test"], ["C:\\ferry\\a.cs"], []),
    "cat $FILE *.py; SHA=$(git rev-parse HEAD); echo 'unclosed": ([], [], []),
}


def test_shell_lines_give_their_commands_reads_and_writes():
    found = simple_commands(pl.Series(list(SHELL)))
    for row, (line, expected) in enumerate(SHELL.items()):
        own = found.filter(row=row)
        files = (own[name].explode().drop_nulls().to_list() for name in ("reads", "writes"))
        assert (own.filter(~pl.col("routine"))["text"].to_list(), *files) == expected, line


def test_every_harness_is_planted():
    assert {harness.NAME for harness in HARNESSES} <= set(PLANTERS)


@pytest.mark.parametrize(
    "odd", ["", " ", "\n", "/", "..", "'", "\\", "cd", "cat ''", "x" * 5000, "运行 测试 ./é.py", "a\0b"]
)
def test_odd_text_anywhere_is_scored(home, odd):
    steps = [*(Step(does, odd, odd) for does in ("run", "say")), Step("edit", odd), Step("plan", [(odd, False)])]
    details = scored(home, [Step("user", "Begin with a_name."), *steps, Step("cut", f"a_name {odd}"), *steps]).details
    assert details.filter(kind="value")["text", "kept"].rows() == [("a_name", True)]
    assert details["text"].str.strip_chars().str.len_bytes().min() > 0


def test_a_log_that_does_not_say_what_its_calls_did_has_no_rework_of_zero(home):
    records = [
        {name: value for name, value in record.items() if name not in ("action", "tasks")}
        for record in PLANTERS["plain"](SCRIPT)
    ]
    (home / "log.jsonl").write_text(as_lines(records))
    found = frames_of(home / "log.jsonl")
    rounds = score(found.events, found.rounds, Settings("cues")).rounds
    assert rounds["unknown_kinds", "rereads_after", "reruns_after"].rows() == [
        ("file_edited,file_read,command,task", None, None)
    ]
