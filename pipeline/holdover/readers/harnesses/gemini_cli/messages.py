"""Turns the content of Gemini CLI's messages into events."""

from holdover.readers import origin
from holdover.readers.harnesses.gemini_cli import wrappers
from holdover.readers.harnesses.gemini_cli.calls import Calls
from holdover.readers.harnesses.gemini_cli.records import Piece, Record, pieces
from holdover.readers.model import Event, Session
from holdover.readers.recorder import clear

# The events of each of a message's blocks, by its kind and name.
Entry = dict[tuple[str, str], list[Event]]
_MASKED = "<tool_output_masked>"


class Messages:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._calls = Calls(session)
        self._results: dict[str, Event] = {}

    def add(self, line: int, message: Record, entry: Entry) -> None:
        """Add a message, or what is new in it: a reply is written again as its tool calls go on."""
        for piece in pieces(message):
            name = (piece.kind, piece.name)
            # A result is logged with its call, and again as the next user message.
            if name not in entry and not (piece.kind == "tool_result" and piece.name in self._results):
                entry[name] = self._events(line, message, len(entry), piece)

    def note_masked(self, message: Record) -> None:
        """Old tool output is replaced by a note of where it was saved."""
        for piece in pieces(message):
            if piece.kind == "tool_result" and piece.name in self._results and piece.content.startswith(_MASKED):
                clear([self._results[piece.name]])

    def _events(self, line: int, message: Record, block: int, piece: Piece) -> list[Event]:
        session, place = self._session, (message.id or f"at-{message.timestamp}", block, line, message.timestamp)
        if piece.kind == "tool_call":
            self._results.pop(piece.name, None)
            call = session.add_call(*place, piece.content.name, piece.content.args, message.model, piece.name)
            self._calls.called(call, piece.name, piece.content.args)
            return [call]
        if piece.speaker == "user":
            split, via = wrappers.split_prompt(piece.content)
            if any(kind == origin.TYPED for kind, _ in split):
                return session.add_pieces(*place, split, via)
            escaped = [part for part in split[1:] if part[1] not in piece.content]
            return [
                session.add(*place, "harness", "injected", piece.content),
                *session.add_pieces(*place, escaped, None),
            ]
        model = message.model if piece.speaker == "assistant" else None
        event = session.add(*place, piece.speaker, piece.kind, piece.content, model)
        if piece.kind != "tool_result":
            return [event]
        self._results[piece.name] = event
        return [event, *session.add_said(event, self._calls.answered(piece.name, piece.content, error=piece.error))]
