import pytest

from holdover.llm import Failure, Model, Reply, ask_all
from holdover.llm.replies import was_cut, without_reasoning


def ask(model, text, instructions=None):
    [(_, reply)] = ask_all(model, [1], lambda _: (text, instructions))
    return reply


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("<think>\nHm.\n</think>\n\nDone.", "Done."),
        ("\n<thinking>Hm.</thinking>Done.", "\nDone."),
        ("Hm, the template opened it.\n</think>\nDone.", "Done."),
        ("One.\n<think>Hm.</think>\nTwo.", "One.\nTwo."),
        ("<think>Hm.</think>We strip `<think>` and `</think>`.", "We strip `<think>` and `</think>`."),
        ("The parser stops at </think> now.", "The parser stops at </think> now."),
    ],
)
def test_reasoning_is_no_part_of_a_reply(said, left):
    assert without_reasoning(said) == Reply(left)


@pytest.mark.parametrize("model", [Model(command="cat"), Model(function=str)])
def test_a_commands_or_functions_reasoning_goes_too(model):
    assert ask(model, "Done.", "<think>Hm.</think>") == Reply("Done.")
    assert ask(model, "<think>Hm, and") == Failure("the reply ended in the middle of the model's reasoning")


def test_a_function_that_fails_gives_a_failure():
    assert ask(Model(function=lambda text: 1 / 0), "a") == Failure("ZeroDivisionError: division by zero")
    assert ask(Model(function=lambda text: None), "a") == Failure("the function returned NoneType, not text")


def test_a_label_tells_models_apart_and_shows_no_command():
    first = Model(function=lambda text: text[:10])
    second = Model(function=lambda text: text[:20])
    assert first.label != second.label
    assert "made-up" not in Model(command="llm --key made-up").label


def test_text_that_packs_well_is_not_taken_for_cut():
    assert not was_cut(("=" * 80 + "\n" + " " * 60 + "passed\n") * 500, 2000)


def test_a_count_that_is_just_a_usual_window_shows_a_small_cut():
    sent = "The ledger has many more tables. " * 650
    assert was_cut(sent, 4096)
    assert not was_cut(sent, 4560)
