"""The hook. It runs on every prompt and most events need nothing, so it loads next to nothing until one does."""

import json
import sys

from holdover.hook.events import AFTER_CUT, Event, Output, answer_at_once, needs_the_log, read_event
from holdover.hook.notes import HELD, state_folder


def main(arguments: list[str]) -> None:
    event = None
    if not {"-h", "--help"} & set(arguments):
        event = read_event(sys.stdin.buffer.read())
        state = state_folder(_state_option(arguments))
        if not needs_the_log(event, state):
            say(answer_at_once(event, state))
            return
    from holdover.hook.command import command

    command.main(arguments, "holdover hook", standalone_mode=False, help_option_names=["-h", "--help"], obj=event)


def handle(event: Event, state: str, max_chars: int, redact: bool) -> Output:
    """What to print for this event, if anything."""
    if not needs_the_log(event, state):
        return answer_at_once(event, state)
    notes = event.notes(state)
    if (
        event.name == AFTER_CUT
        and notes.take(HELD) == ""
        and notes.write(HELD, json.dumps([event.log, max_chars, redact]))
    ):
        return None
    from holdover.hook.cuts import Options, answer

    return answer(event, state, Options(max_chars, redact))


def say(output: Output) -> None:
    if output:
        text = output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)
        sys.stdout.buffer.write(f"{text}\n".encode())


def _state_option(arguments: list[str]) -> str | None:
    words = [word for given in arguments for word in (given.split("=", 1) if given.startswith("--") else [given])]
    return next((words[at + 1] for at in reversed(range(len(words) - 1)) if words[at] == "--state"), None)
