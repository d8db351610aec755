import pytest

from holdover.readers import origin

PROMPT = "Keep the tests green."
OURS = "<holdover-history>\nNever push to main.\n</holdover-history>"


@pytest.mark.parametrize(
    "wrapped",
    [
        "<system_instruction>\nYou run inside an app.\n</system_instruction>\n\n{}",
        '<workspace name="a">\nStay in this folder.\n</workspace>\n<house-rules>Be brief.</house-rules> {}',
        "{}\n<system-reminder>Be brief.</system-reminder>\n<app_context>A tablet.</app_context>",
        f"{OURS}\n{{}}",
        f"{{}} {OURS}",
    ],
)
def test_what_an_app_puts_around_a_prompt_is_injected_and_nothing_is_lost(wrapped):
    text = wrapped.format(PROMPT)
    assert origin.typed(text).strip() == PROMPT
    assert "".join(piece for _, piece in origin.split(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        '<div class="card">Sold out</div>\nWhy is this not centred?',
        "<Button>Pay</Button>\nMake this blue.",
        "<dependency>\n<groupId>org.ferry</groupId>\n</dependency>\nAdd this one.",
        '<ticket-card class="wide">Seat 4</ticket-card>\nThis breaks.',
        "<soap:Envelope>fault</soap:Envelope>\nWhat does it mean?",
        "<error>No such seat</error>\nI get this on Fridays.",
        "<house_rules>Never push to main.</house_rules>",
        "<never> is not a tag that I close.",
        "Here is the file:\n<build_config>fast</build_config>",
        "Explain what <holdover-history> is for.",
    ],
)
def test_what_a_person_pasted_stays_theirs(text):
    assert origin.split(text) == [("text", text)]


def test_a_block_is_injected_if_the_prompt_follows_as_another_part():
    assert origin.typed("<house_rules>Be brief.</house_rules>")
    assert origin.split("<house_rules>Be brief.</house_rules>", before_prompt=True)[0][0] == "injected"


def test_our_own_text_is_found_in_the_middle_and_when_escaped():
    assert origin.split(f"a\n{OURS}\nb") == [("text", "a\n"), ("injected", OURS), ("text", "\nb")]
    assert origin.ours(OURS.replace("<", "&lt;").replace(">", "&gt;")) == OURS


@pytest.mark.parametrize(
    ("reply", "via"),
    [("Red", "choice"), ("Red, Slow, but safe", "choice"), (["Red"], "choice"), ("Red, or none", "answer")],
)
def test_a_reply_is_a_choice_only_if_it_is_all_options(reply, via):
    assert origin.answer("Which?", reply, ["Red", "Slow, but safe"]).via == via
