import json

import pytest

from holdover.errors import UsageError
from holdover.session.verify.claims import parse_claims
from logs import CHOICE, REJECTION, RULE, TAIL, ClaudeLog, ferry

VERDICTS = {
    REJECTION: "dropped",
    "we ruled out redis, because the kiosk cannot run a second service": "dropped",
    "I forgot that Redis was ruled out, as the kiosk can't run a second service.": "dropped",
    "seven tests passed in no time at all": "dropped",
    TAIL: "still_in_context",
    CHOICE: "still_in_context",
    "We ruled out Redis because its licence costs too much for the kiosk.": "unknown",
    "We ruled out Memcached because the kiosk cannot run a second service.": "unknown",
    "We ruled out Redis because the kiosk cannot run 3 services.": "unknown",
    "Never push straight to the release branch.": "unknown",
    "Push straight to the main branch.": "unknown",
    "Redis": "unknown",
    "…": "unknown",
}


def verify(cli, home, log, claims):
    (home / "claims.json").write_text(json.dumps(claims))
    return cli("session", "verify", log.write(home / "log.jsonl"), "--claims", "claims.json", "--json").json


def test_each_claim_gets_its_verdict_and_only_a_proved_one_an_address(home, cli):
    claims = verify(cli, home, ferry(), list(VERDICTS))["claims"]
    assert {claim["claim"]: claim["verdict"] for claim in claims} == VERDICTS
    assert all((claim["address"] is None) == (claim["verdict"] == "unknown") for claim in claims)
    assert cli("show", claims[2]["address"], "--json").json["text"] == REJECTION


PRINTER = "The kiosk prints white text on black paper so that the large fares stay visible in bright sunlight."
LOCK = "The export fails because the nightly job holds the lock on the fare table."
OPTION = "For the 14d pass we take option B, which opens one PR for each zone."


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Big fares remain visible in sunlight since the kiosk uses white text on black paper.", "dropped"),
        ("The fare table's lock is kept by the nightly job, and that breaks the export.", "dropped"),
        ("Option B was taken for the 14d pass: each zone gets one PR.", "dropped"),
        ("The kiosk prints black text on white paper so that the large fares stay visible in sunlight.", "unknown"),
        ("The kiosk prints white text on black paper, as the owner likes the look of old tickets.", "unknown"),
        ("The export fails because the nightly job fills the disk.", "unknown"),
        ("Option B, one PR for each zone, was taken for the 14d pass because it is cheaper.", "unknown"),
        ("Only the nightly job holds the lock on the fare table.", "unknown"),
        ("For the 14d pass we take option C, which opens one PR for each zone.", "unknown"),
        ("You were against option B for the 14d pass.", "unknown"),
    ],
)
def test_a_claim_may_use_other_words_but_not_other_facts(claim, verdict, home, cli):
    log = ClaudeLog().assistant(PRINTER).assistant(LOCK).assistant(OPTION).compact("Work on tickets.")
    assert verify(cli, home, log, [claim])["claims"][0]["verdict"] == verdict


STAMP = "Paper tickets get a stamp at the gate, while season passes are scanned on the boat."


@pytest.mark.parametrize(
    ("claim", "verdict"),
    [
        ("Season passes are scanned on the boat, and paper tickets are stamped at the gate.", "dropped"),
        ("On the boat paper tickets are scanned; at the gate, a season pass is stamped.", "unknown"),
    ],
)
def test_the_same_words_in_other_roles_prove_nothing(claim, verdict, home, cli):
    log = ClaudeLog().assistant(STAMP).compact("Work on tickets.")
    assert verify(cli, home, log, [claim])["claims"][0]["verdict"] == verdict


def test_it_says_how_much_of_the_loss_the_list_left_out(home, cli):
    answer = verify(cli, home, ferry(), [REJECTION])
    assert (answer["lost_total"], answer["left_out_share"], answer["left_out"][0]["text"]) == (2, 0.5, RULE)


def test_where_the_span_is_unclear_so_is_the_claim(home, cli):
    log = ClaudeLog().assistant(REJECTION).boundary(messagesSummarized=1).summary("s")
    assert verify(cli, home, log, [REJECTION])["claims"][0]["verdict"] == "unknown"


def test_a_session_with_no_prose_proves_nothing(home, cli):
    assert verify(cli, home, ClaudeLog().tool("ls", {}), [REJECTION])["totals"]["unknown"] == 1


@pytest.mark.parametrize(
    "text",
    [
        "one thing\r\n\r\nanother thing\r\n",
        "# Lost\nHere is what I lost:\n\n- one\n  thing\n2. [x] another thing",
        '["one thing", "another thing"]',
        '// saved today\n["one thing", "another thing"]',
        '```json\n{"claims": [{"claim": "one thing"}, {"text": "another thing"}]}\n```',
        '{"claim": "one thing"}\n{"claim": "another thing"}\n',
    ],
)
def test_claims_come_as_lines_bullets_or_json(text):
    assert parse_claims(text) == ["one thing", "another thing"]


@pytest.mark.parametrize(
    ("text", "cause"), [('["a",\n"b"', "line 2"), ("\n", "no claim"), ('["a", 3]', "must be a string")]
)
def test_unusable_claims_are_refused_with_the_cause(text, cause):
    with pytest.raises(UsageError, match=cause):
        parse_claims(text)


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        (
            "Use Postgres.\nKeep the cap.\n- Drop Redis.\nAsk first.",
            ["Use Postgres.", "Keep the cap.", "Drop Redis.", "Ask first."],
        ),
        ("* The cap stays\nbecause it is cheese.", ["The cap stays because it is cheese."]),
        ("- The cap stays at\n3 tries\n- Drop Redis", ["The cap stays at 3 tries", "Drop Redis"]),
        ("The cap stays at\nThree Mile Island.\nDrop Redis.", ["The cap stays at Three Mile Island.", "Drop Redis."]),
        ("The cap stays\nwhere it is\nDrop Redis", ["The cap stays where it is", "Drop Redis"]),
        ("I lost these:\n  use postgres\n  drop redis", ["use postgres", "drop redis"]),
        ("use postgres\ndrop redis\nbecause it leaks", ["use postgres", "drop redis because it leaks"]),
    ],
)
def test_no_line_of_the_claims_is_dropped_and_a_wrapped_claim_is_one(text, claims):
    assert parse_claims(text) == claims


def test_what_the_summary_may_have_in_other_words_is_unknown_with_the_nearest_passage(home, cli):
    passage = "No Redis: a second service is more than the kiosk can run, as we found out on the first day."
    [claim] = verify(cli, home, ClaudeLog().assistant(REJECTION).compact(passage), [REJECTION])["claims"]
    assert (claim["verdict"], claim["doubt"], claim["nearest"]) == ("unknown", "summary_may_have_it", passage)


def test_a_summary_that_cannot_be_read_proves_no_loss(home, cli):
    [claim] = verify(cli, home, ClaudeLog().assistant(REJECTION).boundary(), [REJECTION])["claims"]
    assert (claim["verdict"], claim["doubt"]) == ("unknown", "summary_unknown")


def test_cleared_tool_output_is_not_in_context(home, cli):
    output = "seven tests passed in no time at all"
    log = ClaudeLog().user("Test it.").tool("Bash", {"command": "pytest"}, output)
    assert verify(cli, home, log, [output])["claims"][0]["verdict"] == "still_in_context"
    log.add("system", subtype="microcompact_boundary", microcompactMetadata={"compactedToolIds": ["call-1"]})
    assert verify(cli, home, log, [output])["claims"][0]["verdict"] == "dropped"


@pytest.mark.parametrize(
    "output", ["KAMİKAZELER is on no map", "ÜBERGRÖSSE ist da so ok", "один два три четыре пять", "A\tB\nC, D; E"]
)
def test_tool_output_is_found_word_for_word_in_any_script_and_case(output, home, cli):
    log = ClaudeLog().user("Test it.").tool("Bash", {"command": "make"}, f"→ {output} 😀").compact()
    claims = verify(cli, home, log, [" ".join(output.lower().split()), "none of these five words"])["claims"]
    assert [claim["kind"] for claim in claims] == ["tool_result", None]
