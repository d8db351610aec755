"""Which choice a reason explains, and whether a summary kept the one and lost the other."""

import polars as pl
import pytest

import holdover
from holdover.extract.halves import halves
from holdover.extract.links import link_reasons
from logs import ClaudeLog

WHAT, WHY = "We decided to shard the bookings by port.", "The reason is that each harbour must keep selling offline."


def explained(layout, *sentences):
    """For each sentence, set out as in the layout, the number of the one that it explains. `!` marks a choice."""
    texts = [sentence.removeprefix("!") for sentence in sentences]
    block = layout.format(*texts)
    rows = [
        (str(number), 0, number, block.encode().index(text.encode()), text, ["reason" if text == said else "decision"])
        for number, (text, said) in enumerate(zip(texts, sentences, strict=True))
    ]
    statements = pl.DataFrame(rows, ["item_id", "block", "sentence", "offset", "text", "classes"], orient="row")
    return link_reasons(statements, pl.Series([block])).cast(pl.Int8).to_list()


@pytest.mark.parametrize("said", [f"{WHAT} {WHY}", f"{WHAT[:-1]} because each harbour must keep selling offline."])
def test_kept_the_what_lost_the_why(said, home):
    ClaudeLog("lost").assistant(said).compact(WHAT).write(home / "logs")
    ClaudeLog("kept").assistant(said).compact(said).write(home / "logs")
    found = holdover.run("logs").kept_what_lost_why()
    assert (found["pairs"], found["kept_what"], found["lost_why"]) == (2, 2, 1)
    assert found["examples"][0]["why"].endswith("each harbour must keep selling offline.")


def test_a_reason_in_another_message_explains_nothing(home):
    store = holdover.run(ClaudeLog().assistant(WHAT).assistant(WHY).compact().write(home))
    assert dict(store.statements.select("text", "explains").collect().rows()) == {WHAT: None, WHY: None}


@pytest.mark.parametrize("layout", ["- {}\n- {}", "1. {}\r\n\r\n2. {}", "{}\n\n## {}", "• {}\n  • {}"])
def test_the_next_item_of_a_list_is_another_point(layout):
    assert explained(layout, "!Shard by port.", "The café is offline.") == [None, None]
    assert explained(layout, "The café is offline.", "!Shard by port.") == [None, None]
    assert explained(layout, "!Shard by port.", "**Why:** the café is offline.") == [None, 0]


def test_a_list_marker_inside_the_sentence_opens_an_item_too():
    assert explained("{}\n{}", "!- Shard by port.", "- The café is offline.") == [None, None]


def test_only_the_wording_makes_a_link():
    assert explained("{} {}", "!Shard by port.", "The café is offline.") == [None, None]
    assert explained("{} {}", "The café is offline.", "!Shard by port.") == [None, None]
    assert explained("{} {}", "!Shard by port.", "That’s because the café is offline.") == [None, 0]
    assert explained("{} {}", "The café is offline.", "!So shard by port.") == [1, None]
    assert explained("{}\n\n{}", "The café is offline.", "!So shard by port.") == [None, None]
    assert explained("{}\n- {}", "!Shard by port:", "The café is offline.") == [None, None]


def test_a_lead_in_is_explained_by_its_list_and_not_by_what_follows_the_list():
    sentences = (
        "!Shard by port, for two reasons:",
        "The café is offline.",
        "Tides differ.",
        "The printer jams when wet.",
    )
    assert explained("{}\n\n- {}\n\n- {}\n\n{}", *sentences) == [None, 0, 0, None]


@pytest.mark.parametrize(
    ("sentence", "what", "why"),
    [
        ("We chose tulips—because roses wilt", "We chose tulips", "roses wilt"),
        ("We chose tulips **because** roses wilt", "We chose tulips", "roses wilt"),
        ("We chose tulips, as roses wilt", "We chose tulips", "roses wilt"),
        ("We chose tulips not because they are red, but because roses wilt", "We chose tulips", "roses wilt"),
        ("We use tulips since version 3 because roses wilt", "We use tulips since version 3", "roses wilt"),
        ("Roses wilt at sea, so I’ll plant tulips", "I’ll plant tulips", "Roses wilt at sea"),
        ("I'm planting tulips so the deck stays red", "I'm planting tulips", "the deck stays red"),
        ("Because roses wilt, droop and die, we chose tulips", "we chose tulips", "roses wilt, droop and die"),
        ("Since roses (red, white) wilt, tulips it is", "tulips it is", "roses (red, white) wilt"),
        ("To avoid wilted roses, we chose tulips", "we chose tulips", "wilted roses"),
        ("The reason we chose tulips is that roses wilt", "we chose tulips", "roses wilt"),
        ("The reason for it is because roses wilt", None, None),
        ("We chose tulips, and not because roses wilt", None, None),
        ("We have planted tulips since last spring", None, None),
    ],
)
def test_the_halves_of_a_sentence(sentence, what, why):
    assert halves(pl.Series([sentence])).rows() == [(what, why)]
