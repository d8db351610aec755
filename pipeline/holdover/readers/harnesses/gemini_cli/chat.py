"""Builds one session by replaying Gemini CLI's edits of its list of messages.

There is no record of a compaction. The list is rewritten as a snapshot, a stock reply, and copies of the kept
messages under new ids: by one `$set.messages`, or by a run of messages and a `$patch` that removes the old ones.
"""

import re
from collections import defaultdict

from holdover.readers.harnesses.gemini_cli.records import SNAPSHOT, Piece, Record, pieces
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import set_aside, starts_at_boundary

_LOST = "lost"
_LOST_LIST = re.compile(r'"\$set"\s*:.*?"messages"\s*:', re.DOTALL)
_SNAPSHOT_IN_JSON = re.compile(r'"(?:<|\\u003[cC])state_snapshot')
_ID = re.compile(r'"id"\s*:\s*"([\w-]+)"')

# A message's events, each by its kind and name.
_Entry = dict[tuple[str, str], Event]
_Placed = list[tuple[int, Record]]


class Chat:
    def __init__(self, session: Session) -> None:
        self.session = session
        # Messages wait here until the next record shows whether they are new or a rewrite of the list.
        self._run: _Placed = []
        self._context: dict[str, _Entry] = {}
        self._gone: set[str] = set()
        self._results: set[str] = set()
        self._snapshot: str | None = None
        self._list_lost = False
        self._model: str | None = None
        self._tokens: int | None = None

    def message(self, line: int, message: Record) -> None:
        # Only a rewrite writes messages with no `$set` between them, and it never writes the model.
        if message.model:
            self.flush()
            self._add(line, message)
        else:
            self._run.append((line, message))

    def flush(self, *, at_end: bool = False) -> None:
        """The waiting messages were not followed by a `$patch`. If they hold a snapshot, that patch is lost."""
        run, self._run = self._run, []
        at = self._find_snapshot(run, rewritten=at_end)
        for line, message in run[:at]:
            self._add(line, message)
        if at is not None:
            self._rewrite(run[at:], set(self._context), compacts=True, unclear=at_end)

    def patch(self, removed: list[str]) -> None:
        run, self._run = self._run, []
        at = self._find_snapshot(run, rewritten=True)
        for line, message in run[: at or 0]:
            self._add(line, message)
        self._rewrite(run[at:], set(removed), compacts=at is not None)

    def replace(self, line: int, messages: list[Record]) -> None:
        self.flush()
        listed = [(line, message) for message in messages]
        at = self._find_snapshot(listed, rewritten=True)
        removed = self._context.keys() - {message.id for message in messages}
        if at is not None:
            listed.insert(0, listed.pop(at))
        self._rewrite(listed, removed, compacts=at is not None)

    def rewind(self, message_id: str) -> None:
        self.flush()
        ids = list(self._context)
        # An id that is not in the list takes everything with it, unless it is a damaged line's.
        if message_id in ids or message_id not in self._gone:
            set_aside(self._remove(ids[ids.index(message_id) if message_id in ids else 0 :]))

    def lost(self, line: int, fragment: str) -> None:
        ids = _ID.findall(fragment)
        if '"$patch"' in fragment:
            self.flush()
        elif not _LOST_LIST.search(fragment):
            self._run.append((line, Record(f"line-{line}", type=_LOST)))
        else:
            self.flush()
            snapshot = _SNAPSHOT_IN_JSON.search(fragment)
            own = _ID.findall(fragment, 0, snapshot.start())[-1:] if snapshot else []
            if not snapshot:
                self._list_lost = True
            elif not self._context.keys() & own:
                lost = Record(own[0] if own else f"line-{line}", type=_LOST)
                self._rewrite([(line, lost)], set(self._context), compacts=True, unclear=True)
        self._gone.update(ids[:1])

    def _find_snapshot(self, messages: _Placed, *, rewritten: bool) -> int | None:
        """Where a snapshot is that the context does not have yet. A user can paste one, so its tag is not enough."""
        for at, (_, message) in enumerate(messages):
            if message.type not in ("user", _LOST) or message.id in self._context:
                continue
            after = messages[at + 1][1] if at + 1 < len(messages) else Record()
            tagged = message.text.lstrip().startswith(SNAPSHOT) and (rewritten or after.type == _LOST)
            if (tagged or after.acknowledges_snapshot) and message.text != self._snapshot:
                return at
        return None

    def _rewrite(self, messages: _Placed, removed: set[str], *, compacts: bool, unclear: bool = False) -> None:
        leaving: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for message_id, entry in self._context.items():
            if message_id in removed:
                for name in entry:
                    leaving[name].append(message_id)
        copies: dict[str, _Entry] = {}
        # The kept messages are the latest, so where the same words were said twice, the later ones stay.
        for _, message in reversed(messages[compacts:]):
            if message.id not in self._context:
                for piece in pieces(message):
                    if (owners := leaving[piece.kind, piece.name]) and (owner := owners.pop()) in self._context:
                        copies.setdefault(message.id, {}).update(self._context.pop(owner))
        dropped = self._remove([message_id for message_id in self._context if message_id in removed])
        if compacts:
            # The line after the stock reply is the one that says where the kept tail starts.
            unclear = unclear or self._list_lost or any(message.type == _LOST for _, message in messages[2:3])
            self._compaction(*messages[0], dropped, unclear=unclear)
        else:
            set_aside(dropped)
        for line, message in messages[compacts:]:
            if message.id in copies or message.text == self._snapshot:
                self._context[message.id] = copies.get(message.id, {})
            elif message.id not in self._context:
                self._add(line, message)
        self._list_lost = self._list_lost and not compacts

    def _remove(self, ids: list[str]) -> list[Event]:
        self._gone.update(ids)
        return [event for message_id in ids for event in self._context.pop(message_id).values()]

    def _compaction(self, line: int, snapshot: Record, dropped: list[Event], *, unclear: bool) -> None:
        session = self.session
        round_ = Round(
            key=snapshot.id, line=line, timestamp=snapshot.timestamp, model=self._model, tokens_before=self._tokens
        )
        if starts_at_boundary(session):
            round_.unknown_reason, session.beginning_missing = "earlier_history_missing", True
        elif unclear:
            round_.unknown_reason = "span_unclear"
        session.cut(round_, dropped)
        self._context[snapshot.id], self._snapshot = {}, snapshot.text or None
        if self._snapshot:
            session.add(snapshot.id, 0, line, snapshot.timestamp, "harness", "summary", self._snapshot)

    def _add(self, line: int, message: Record) -> None:
        """Add a message, or what is new in it: a reply is written again as its tool calls go on."""
        entry = self._context.setdefault(message.id or f"at-{message.timestamp}", {})
        if message.type not in ("user", "gemini"):
            return
        self._model = message.model or self._model
        self._tokens = (message.tokens and message.tokens.total) or self._tokens
        for piece in pieces(message):
            name = (piece.kind, piece.name)
            # A result is logged with its call, and again as the next user message.
            if name in entry or (piece.kind == "tool_result" and piece.name in self._results):
                continue
            entry[name] = self._event(line, message, len(entry), piece)

    def _event(self, line: int, message: Record, block: int, piece: Piece) -> Event:
        place = (message.id or f"at-{message.timestamp}", block, line, message.timestamp)
        if piece.kind == "tool_call":
            self._results.discard(piece.name)
            return self.session.add_call(*place, piece.content.name, piece.content.args, message.model)
        if piece.kind == "tool_result":
            self._results.add(piece.name)
        model = message.model if piece.speaker == "assistant" else None
        return self.session.add(*place, piece.speaker, piece.kind, piece.content, model)
