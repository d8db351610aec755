"""Prompts typed in mid-turn. Many versions log them only as operations on a queue."""

import re
from typing import NamedTuple

from holdover.readers.decoding.log import text_of
from holdover.readers.harnesses.claude_code import wrappers
from holdover.readers.harnesses.claude_code.records import Record
from holdover.readers.recorder import moment

# A command waits for the turn to end.
_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")
_MOST_WAITING = 200


class Queued(NamedTuple):
    line: int
    timestamp: str | None
    text: str
    typed: bool


class Queue:
    """`dequeue` makes an ordinary prompt, `popAll` takes one back to the editor, and `remove` delivers one in the turn.

    Newer versions also log what was delivered as an attachment, just before or after its `remove`.
    """

    def __init__(self) -> None:
        # These have reached the model, unless a record of their own comes before its next reply.
        self.delivered: list[Queued] = []
        self._waiting: list[Queued] = []
        self._seen: set[tuple[str, str]] = set()
        self._dequeued = False

    def operate(self, line: int, record: Record) -> None:
        text = text_of(record.content)
        if record.operation == "enqueue":
            identity = (moment(record.timestamp), text)
            # A prompt with an image is logged with no content.
            typed = not text or (wrappers.is_typed(text) and not _COMMAND.match(text))
            again = bool(record.timestamp) and identity in self._seen
            self._seen.add(identity)
            self._waiting.append(Queued(line, record.timestamp, "" if again else text, typed))
            del self._waiting[:-_MOST_WAITING]
        elif record.operation == "popAll" and not text:
            self._waiting = [item for item in self._waiting if not item.typed]
        elif (item := self._take(text)) and record.operation == "remove" and item.typed and item.text:
            self.delivered.append(item)
        self._dequeued |= record.operation == "dequeue"

    def _take(self, text: str) -> Queued | None:
        # Where the operation does not say which, what a person typed goes ahead of notifications.
        fitting = [item for item in self._waiting if (item.text == text if text else item.typed)]
        if item := next(iter(fitting or ([] if text else self._waiting)), None):
            self._waiting.remove(item)
        return item

    def logged(self, text: str) -> None:
        """This text has a record of its own."""
        for items in (self.delivered, self._waiting):
            for at in range(len(items))[-_MOST_WAITING:]:
                if items[at].text.strip() == text.strip():
                    items[at] = items[at]._replace(text="")
                    return

    def prompted(self, text: str) -> None:
        """An ordinary prompt. If it did not come from the queue, the agent was idle, and so the queue was empty."""
        if self.delivered:
            self.logged(text)
        if not self._dequeued:
            self._waiting.clear()
        self._dequeued = False
