"""OpenCode 2's messages, in the terms of OpenCode 1's."""

from holdover.readers.decoding.log import Log, text_of
from holdover.readers.harnesses.opencode.records import Content, Entry, Info, Part, State
from holdover.readers.harnesses.opencode.thread import Cut, Thread

_SAID = frozenset({"user", "assistant", "synthetic", "system", "skill"})
_BOOKKEEPING = frozenset({"shell", "idle", "agent-switched", "model-switched", "location-switched"})


class Entries:
    def __init__(self, log: Log, thread: Thread) -> None:
        self._log, self._thread = log, thread
        self._said: list[tuple[str, list[str]]] = []

    def add(self, line: int, entry: Entry) -> None:
        info = Info(entry.id, entry.type, entry.time, model_id=entry.model.id, tokens=entry.tokens)
        if entry.type == "compaction":
            # One that failed or is still running has changed nothing.
            if entry.status in (None, "completed") and not self._thread.has(entry.id):
                self._thread.compact(line, info, self._cut(entry))
        elif entry.type in _SAID:
            parts = [Part("text", text=entry.text), *map(_as_part, entry.content)]
            self._thread.add(line, info, parts)
            self.note(entry.id, parts)
        else:
            if entry.type not in _BOOKKEEPING:
                self._log.unknown(entry.type)
            # A kept tail can start at it.
            self._thread.add(line, info, [])

    def note(self, message_id: str, parts: list[Part]) -> None:
        if texts := [part.text for part in parts if part.type == "text" and part.text]:
            self._said.append((message_id, texts))

    def _cut(self, entry: Entry) -> Cut:
        tail = entry.metadata.keep_id or self._tail_start(entry.recent or entry.metadata.recent)
        cut = Cut(entry.summary, tail, entry.reason != "manual", tail_as_text=True)
        if entry.native and entry.native.messages is not None:
            cut.window = [text_of(message.content) for message in entry.native.messages]
        return cut

    def _tail_start(self, recent: str) -> str | None:
        """Early versions keep the tail as one string, so its messages are known by their text."""
        start, end = None, len(recent)
        for message_id, texts in reversed(self._said):
            for text in reversed(texts):
                if (end := recent.rfind(text, 0, end)) < 0:
                    return start
            start = message_id
        return start


def _as_part(content: Content) -> Part:
    given = content.state
    state = State(given.status, given.input, text_of(given.content), given.error, given.metadata)
    return Part(content.type, text=content.text, tool=content.name, state=state)
