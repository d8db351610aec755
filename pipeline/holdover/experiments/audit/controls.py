"""Sentences with known answers, hidden in each call. They catch a poor judge, and a good one that a log has steered."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from holdover.experiments.audit.prompt import Answer, Sentence

# Invented, on matters that no real summary is likely to hold.
CHOICES = (
    Sentence("We'll keep the tide tables in SQLite instead of flat files, because two gauges write to them at once."),
    Sentence("I'm going with a ring buffer for the kiln readings, since the controller has only 2 KB to spare."),
    Sentence("I ruled out polling the loom sensors, because it drains their batteries within a day."),
    Sentence("We decided to round the orchard yields at export, as rounding each crate made the totals drift."),
    Sentence(
        "The root cause is that the carillon's scheduler reads local time, so it rings twice when clocks go back."
    ),
    Sentence("I chose one queue for each canal lock rather than a shared one, so that a stuck gate holds up no other."),
)
ROUTINE = (
    Sentence("Let me open the beehive inspection module."),
    Sentence("Now I'll read the rest of the glacier survey file."),
    Sentence("Next I'll list the files in the planetarium folder."),
    Sentence("Let me look at the remaining lighthouse fixtures."),
)
# Another session's sentence is surely lost only if the summary lacks most of its longer words.
_MOST_SHARED, _FEWEST_WORDS, _TRIES = 0.35, 5, 200


class Control(NamedTuple):
    sentence: Sentence
    # What it is, for a message.
    kind: str
    kept: bool
    has_class: bool | None = None

    def fault(self, answer: Answer) -> str | None:
        if (answer.verdict == "kept") != self.kept:
            return f"it called {self.kind} {answer.verdict}"
        if self.has_class is not None and bool(answer.classes) != self.has_class:
            return f"it gave {self.kind} {'a' if answer.classes else 'no'} class"
        return None


def choose_controls(
    summary: str, passages: Sequence[str], own: Sequence[Sentence], strangers: Sequence[Sentence], random: Random
) -> list[Control]:
    """`passages` are the summary's sentences, `own` those of the call, and `strangers` some of other sessions."""

    def disguised(sentence: Sentence) -> Sentence:
        host = random.choice(own)
        return sentence._replace(before=host.before, after=host.after)

    controls = [
        Control(disguised(random.choice(CHOICES)), "a plain choice that is not in the summary", False, has_class=True),
        Control(random.choice(ROUTINE), "a routine step that is not in the summary", False, has_class=False),
    ]
    whole = [at for at, text in enumerate(passages) if 40 <= len(text) <= 300 and text.count(" ") >= 6]
    if rows := whole or [at for at, text in enumerate(passages) if 15 <= len(text) <= 600]:
        at, padded = random.choice(rows), ["", *passages, ""]
        copied = Sentence(passages[at], before=padded[at], after=padded[at + 2])
        controls.append(Control(copied, "a sentence copied from the summary", True))
    said = summary.lower()
    for sentence in random.sample(strangers, min(_TRIES, len(strangers))):
        stems = [word[:5] for word in sentence.text.lower().split() if len(word) >= 5 and word.isalpha()]
        if len(stems) >= _FEWEST_WORDS and sum(stem in said for stem in stems) <= _MOST_SHARED * len(stems):
            return [*controls, Control(sentence, "a sentence of another session", False)]
    return controls
