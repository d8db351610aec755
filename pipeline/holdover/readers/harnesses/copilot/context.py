"""What is in a Copilot CLI session's context. The log never lists it, so this follows the client's own rules."""

from bisect import bisect_left
from itertools import accumulate
from typing import NamedTuple

from holdover.readers.model import Event
from holdover.readers.recorder import Recorder, keys_among, restore

# Measured on the client: past either limit, it keeps only the first and the last prompts, each within a size.
_ALL_PROMPTS, _ALL_CHARS = 20, 30_000
_FIRST_PROMPTS, _FIRST_CHARS = 3, 5_982
_LAST_PROMPTS, _LAST_CHARS = 16, 24_000


class Message(NamedTuple):
    """One message as the model gets it."""

    record_id: str | None
    events: list[Event]
    # How many of the session's events came before it.
    place: int


class Context:
    def __init__(self, recorder: Recorder) -> None:
        self.messages: list[Message] = []
        # Every prompt of the conversation, cut or not, with its whole size.
        self._prompts: list[tuple[Message, int]] = []
        self._shortened: set[int] = set()
        self._recorder = recorder
        self._before_round: dict[str | None, tuple[list[Message], list[tuple[Message, int]]]] = {}

    def add(self, message: Message, *, prompt: bool) -> None:
        self.messages.append(message)
        if prompt:
            self._prompts.append((message, sum(event.size for event in message.events)))

    def compact(self, record_id: str | None, end: int) -> tuple[list[Event], list[Event]]:
        """Replace the messages before event `end` by one, of prompts and the summary. Gives its events and the rest."""
        self._before_round[record_id] = self.messages, self._prompts
        old = [event for message in self.messages if message.place < end for event in message.events]
        in_context = set(map(id, old))
        # Those in the middle of a long conversation cannot stay.
        count = self._prompts_before(end)
        prompts = self._prompts[: min(count, _FIRST_PROMPTS)]
        prompts += self._prompts[max(_FIRST_PROMPTS, count - _ALL_PROMPTS) : count]
        staying: list[Event] = []
        for at, room in kept_prompts([size for _, size in prompts]).items():
            message, size = prompts[at]
            events = [event for event in message.events if id(event) in in_context]
            if room < size and message.place not in self._shortened:
                self._shortened.add(message.place)
                parts = [self._recorder.shorten(event, room) for event in events if event.kind == "text"]
                events = [event for kept, _ in parts for event in kept]
                message.events[:] = events + [event for _, lost in parts for event in lost]
                old += message.events
            staying += events
        self.messages = [Message(record_id, staying, -1), *(m for m in self.messages if m.place >= end)]
        stays = set(map(id, staying))
        return staying, [event for event in old if id(event) not in stays]

    def _prompts_before(self, place: int) -> int:
        return bisect_left(self._prompts, place, key=lambda prompt: prompt[0].place)

    def truncate(self, record_id: str | None, count: int | None) -> list[Event]:
        """Drop that many of the oldest messages, or all. The latest prompt is the last to go."""
        self._before_round[record_id] = self.messages, self._prompts
        latest = self._prompts[-1][0] if self._prompts else None
        leaving = sorted(self.messages, key=lambda message: message is latest)[:count]
        left = set(map(id, leaving))
        self.messages = [message for message in self.messages if id(message) not in left]
        if count is None:
            self._prompts = []
        return [event for message in leaving for event in message.events]

    def rewind(self, removed: set[str], start: int) -> list[Event]:
        """Take out these records, the first at event `start`, and undo any cut among them. Gives what came back."""
        back: list[Message] = []
        if undone := keys_among(self._before_round, removed):
            back, prompts = self._before_round[undone[0]]
            known = set(map(id, back))
            self.messages = back + [message for message in self.messages if id(message) not in known]
            if prompts is not self._prompts:
                self._prompts = list({prompt[0].place: prompt for prompt in prompts + self._prompts}.values())
            for name in undone:
                del self._before_round[name]
        at = 0 if undone else len(self.messages)
        while at and not 0 <= self.messages[at - 1].place < start:
            at -= 1
        self.messages[at:] = [message for message in self.messages[at:] if message.record_id not in removed]
        at = self._prompts_before(start)
        self._prompts[at:] = [prompt for prompt in self._prompts[at:] if prompt[0].record_id not in removed]
        events = [event for message in back if message.record_id not in removed for event in message.events]
        restore(events)
        return events


def kept_prompts(sizes: list[int]) -> dict[int, int]:
    """By their places, the prompts that stand beside a summary, and how many characters of each."""
    places = list(range(len(sizes)))
    if len(sizes) <= _ALL_PROMPTS and sum(sizes) <= _ALL_CHARS:
        return dict(enumerate(sizes))
    kept: dict[int, int] = {}
    for part, room in ((places[:_FIRST_PROMPTS], _FIRST_CHARS), (places[::-1][:_LAST_PROMPTS], _LAST_CHARS)):
        totals = accumulate(sizes[at] for at in part)
        # A prompt that alone exceeds its part is cut short.
        kept |= {at: sizes[at] for at, total in zip(part, totals, strict=True) if total <= room} or {part[0]: room}
    return dict(sorted(kept.items()))
