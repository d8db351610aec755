"""Puts questions to a judge within a budget, and gives only the answers that can be trusted."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from random import Random
from typing import Generic, NamedTuple, TypeVar

import polars as pl

from holdover import extract
from holdover.errors import HoldoverError
from holdover.experiments.audit.controls import Control, choose_controls
from holdover.experiments.audit.prompt import Answer, Answers, Claim, Sentence, read_reply, write_prompt
from holdover.experiments.audit.sample import PER_CALL
from holdover.llm import Failure, Model, ask_all
from holdover.privacy.masking import for_model
from holdover.settings import Settings

T = TypeVar("T")

# No answer is passed on before the judge has passed this many calls, or has had them all.
_PROBATION = 8
# A judge is refused once it has failed the controls on this many summaries, and on a quarter of all.
_MOST_WRONG = 3
# It is given up after this many unusable replies in a row: twice as many once it has given a usable one.
_MOST_UNUSABLE = 4
_REMINDER = "\nGive exactly one line for every number, in that form.\n"


class Question(NamedTuple):
    """One call. Its texts are masked already."""

    summary: str
    # The sentences and the controls, in the order in which they are asked. A sentence is known by its place.
    items: Sequence[tuple[int, Sentence] | Control]
    claims: Sequence[Claim]

    @property
    def prompt(self) -> str:
        sentences = [item.sentence if isinstance(item, Control) else item[1] for item in self.items]
        return write_prompt(self.summary, sentences, self.claims)


def pose(
    summary: str,
    passages: Sequence[str],
    sentences: Sequence[Sentence],
    strangers: Sequence[Sentence] = (),
    claims: Sequence[Claim] = (),
) -> Question:
    random = Random("\n".join(sentence.text for sentence in sentences))
    items: list[tuple[int, Sentence] | Control] = list(enumerate(sentences))
    for control in choose_controls(summary, passages, sentences, strangers, random):
        items.insert(random.randint(0, len(items)), control)
    return Question(summary, items, claims)


@dataclass
class Judging(Generic[T]):
    """One run's calls. A second try counts against the budget like any other call."""

    model: Model
    budget: int
    calls: int = 0
    passed: int = 0
    # For each call that gave nothing: why, and the `T` that it was asked with.
    wrong: list[tuple[T, str]] = field(default_factory=list)
    missing: list[tuple[T, str]] = field(default_factory=list)
    _failed_on: set[str] = field(default_factory=set)
    _unusable_in_a_row: int = 0

    def answers(self, questions: Iterable[tuple[T, Question]]) -> Iterator[tuple[T, Answers]]:
        """Raises if the judge is refused or cannot be reached."""
        held: list[tuple[T, Answers]] = []
        try:
            for answer in self._ask(iter(questions)):
                held.append(answer)
                if self.passed >= _PROBATION:
                    yield from held
                    held.clear()
        except GivenUp:
            if not self.wrong:
                yield from held
            raise
        if self.passed < min(_PROBATION, 2 * len(self.wrong)):
            raise self._refusal()
        if self.missing and not self.passed:
            raise GivenUp(f"the judge gave no usable reply: {self.missing[-1][1]}")
        yield from held

    def _ask(self, questions: Iterator[tuple[T, Question]]) -> Iterator[tuple[T, Answers]]:
        again: deque[tuple[T, Question, str]] = deque()

        def waiting() -> Iterator[tuple[T, Question, str]]:
            while self.calls < self.budget:
                if again:
                    item = again.popleft()
                elif fresh := next(questions, None):
                    item = (*fresh, "")
                else:
                    return
                self.calls += 1
                yield item

        # The last replies may want a second try when all else has been sent.
        for _ in range(2):
            with closing(ask_all(self.model, waiting(), lambda item: (item[1].prompt + item[2], None))) as replies:
                for (key, question, reminder), reply in replies:
                    if isinstance(reply, Failure):
                        self._unusable(key, reply.cause, fatal=reply.fatal)
                    elif read := read_reply(reply.text, len(question.items), len(question.claims)):
                        yield from self._checked(key, question, read)
                    elif reminder or self.calls >= self.budget:
                        self._unusable(key, f"the reply is not in the form asked for: {reply.text.strip()[:80]!r}")
                    else:
                        again.append((key, question, _REMINDER))
        self.missing += [(key, "the reply is not in the form asked for") for key, _, _ in again]

    def _unusable(self, key: T, cause: str, *, fatal: bool = False) -> None:
        self.missing.append((key, cause))
        self._unusable_in_a_row += 1
        if fatal:
            raise GivenUp(f"the judge cannot be asked: {cause}")
        if self._unusable_in_a_row >= _MOST_UNUSABLE * (2 if self.passed else 1):
            fate, hint = ("stopped", ". Run it again to go on") if self.passed else ("is refused", "")
            raise GivenUp(
                f"the judge {fate} after {self.calls} calls, as {self._unusable_in_a_row} in a row gave no answer, "
                f"not even to the controls. The last: {cause}{hint}"
            )

    def _checked(self, key: T, question: Question, read: Answers) -> Iterator[tuple[T, Answers]]:
        self._unusable_in_a_row = 0
        asked = list(zip(question.items, read.sentences, strict=True))
        faults = (item.fault(answer) for item, answer in asked if isinstance(item, Control))
        if fault := next(filter(None, faults), None):
            self.wrong.append((key, fault))
            # One log that steers the judge spoils its own calls, however many, and not the judge.
            self._failed_on.add(question.summary)
            if len(self._failed_on) >= _MOST_WRONG and 3 * len(self._failed_on) > self.passed:
                raise self._refusal()
            return
        self.passed += 1
        yield key, Answers([answer for item, answer in asked if not isinstance(item, Control)], read.invented)

    def _refusal(self) -> HoldoverError:
        return HoldoverError(
            f"the judge is refused: it failed the controls in {len(self.wrong)} of {len(self.wrong) + self.passed} "
            f"calls. In the last, {self.wrong[-1][1]}. Use a more capable model"
        )


class GivenUp(HoldoverError):
    """The judge stopped answering, which casts no doubt on what it said before."""


def judge_sentences(
    model: Model, summary: str, sentences: Sequence[Sentence], *, redact: bool = False, send_secrets: bool = False
) -> list[Answer | None]:
    """Each sentence's classes and verdict against the summary; None where the judge gave none. Nothing is stored."""
    texts = [summary, *(text for sentence in sentences for text in sentence)]
    summary, *texts = for_model(texts, redact=redact, send_secrets=send_secrets)
    width = len(Sentence._fields)
    masked = [Sentence(*texts[at : at + width]) for at in range(0, len(texts), width)]
    passages = extract.split_summaries(pl.DataFrame({"round_row": [0], "summary": [summary]}), Settings())["text"]
    starts = range(0, len(masked), PER_CALL)
    questions = ((start, pose(summary, passages.to_list(), masked[start : start + PER_CALL])) for start in starts)
    found: list[Answer | None] = [None] * len(masked)
    for start, answers in Judging[int](model, 2 * len(starts)).answers(questions):
        found[start : start + PER_CALL] = answers.sentences
    return found
