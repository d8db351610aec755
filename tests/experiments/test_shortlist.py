import pytest

from holdover.experiments.audit.scripted import scripted_judge
from logs import REJECTION, RULE, ClaudeLog

REWORDED = "I decided to bill each crossing in whole pounds."
IDLE = "I decided to open the next file."
SECRET = "hunter2Zx81qLw"
RULINGS = {REWORDED: (["decision"], "kept"), IDLE: ([], "lost")}


@pytest.fixture
def ask(home, cli, server):
    log = ClaudeLog().user(RULE).assistant(f"{REJECTION}\n\n{REWORDED}\n\n{IDLE}")
    log.assistant(f"The password is {SECRET}. We decided to keep {SECRET} until the audit is over.")
    path = log.compact("Fares are rounded, so that the till needs no small change at all.").write(home)
    judge = scripted_judge(
        lambda sentence, summary: RULINGS.get(getattr(sentence, "text", sentence), (["decision"], "lost"))
    )
    server.answer = lambda request: judge(request.text)
    return lambda name, *flags, code=0: cli(
        "session", name, path, "--endpoint", server.url, "--model", "scripted", *flags, code=code
    )


def test_the_judge_strikes_out_what_the_summary_has_and_leaves_the_totals(ask, server):
    answer = ask("forgotten", "--json").json
    listed = {item["text"]: (item["role"], item["verdict"]) for item in answer["shortlist"]}
    assert (REWORDED in listed, IDLE in listed, listed[RULE]) == (False, False, ("rule", "lost"))
    assert answer["unsettled_total"] == 1
    assert (answer["forgotten_total"], answer["judged_kept_total"], answer["receipt"]["no_model"]) == (5, 1, False)
    assert [SECRET in request.text for request in server.requests] == [False]


def test_the_handoff_loses_only_what_no_successor_needs(ask):
    brief = ask("handoff").out
    assert (REWORDED in brief, IDLE in brief) == (True, False)


def test_the_judge_decides_where_words_cannot(ask, home):
    (home / "claims.md").write_text(f"{REWORDED}\n{REJECTION}\nWe moved to MongoDB.")
    claims = ask("verify", "--claims", "claims.md", "--json").json["claims"]
    assert [(claim["verdict"], claim["judged"]) for claim in claims] == [
        ("still_in_context", True),
        ("dropped", True),
        ("unknown", False),
    ]


def test_a_judge_that_keeps_everything_is_refused(ask, server):
    server.answer = lambda request: "\n".join(f"{number} decision kept" for number in range(1, 40))
    assert "refused" in ask("forgotten", code=1).err
