import html

import pytest

import holdover
from holdover.hook.marks import for_the_coming_round, mark
from logs import CHOICE, REJECTION, RULE, ClaudeLog

BLOCK = f"<holdover-history>\nRuled out:\n- “{REJECTION}”\n</holdover-history>"


def injecting(log, text):
    log.add("attachment", attachment={"type": "hook_additional_context", "content": [text]})
    return log


def four_rounds(name, injected=None, said="Go on.", summary="- Work goes on."):
    """Something happens at or after the second."""
    log = ClaudeLog(name).user(RULE).compact().assistant(CHOICE).compact(summary)
    if injected:
        injecting(log, injected)
    return log.user(said).compact().assistant("Done.").compact()


def helped(store):
    rounds = store.rounds.filter("assisted").sort("round").collect()
    return dict(rounds.group_by("session_id").agg("round").iter_rows())


def test_the_log_alone_says_which_rounds_had_help_also_after_a_rescore(home):
    cases = [
        (four_rounds("handed back", BLOCK), [2, 3]),
        (four_rounds("pinned", mark()), [2]),
        (four_rounds("escaped", html.escape(mark(2))), [1, 2]),
        (four_rounds("coming", for_the_coming_round(BLOCK)), [3]),
        (four_rounds("in the summary", summary=f"- Work.\n{mark()}"), [2]),
        (
            four_rounds("spoken of", said="What is <holdover-history> for?", summary="- <holdover-history> is a tag."),
            [],
        ),
        (four_rounds("another hook", "<other>Hello.</other>"), []),
    ]
    paths = [log.write(home / "logs") for log, _ in cases]
    expected = {log.session_id: rounds for log, rounds in cases if rounds}
    assert helped(holdover.run(home / "logs")) == expected
    for path in paths:
        path.unlink()
    assert helped(holdover.run(home / "logs", threshold=0.7, rescore=True)) == expected


@pytest.mark.parametrize("quotation", [REJECTION, f"Listen.  {REJECTION.upper()} Thanks."])
def test_what_was_handed_back_is_followed_no_further(home, quotation):
    log = ClaudeLog().assistant(REJECTION).assistant(CHOICE).compact()
    injecting(log, BLOCK.replace(REJECTION, quotation)).user("Go on.").compact(f"{REJECTION}\n{CHOICE}")
    store = holdover.run(log.write(home))
    assert store.fates.filter(age=1).join(store.statements, on="item_id").collect()["text"].to_list() == [CHOICE]
