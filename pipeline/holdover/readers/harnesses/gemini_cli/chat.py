"""Builds one session by replaying Gemini CLI's edits of its list of messages.

There is no record of a compaction. The list is rewritten as a snapshot, a stock reply, and copies of the kept
messages under new ids: by one `$set.messages`, or by a run of messages and a `$patch` that removes the old ones.
"""

import re
from collections import defaultdict
from itertools import chain, count

from holdover.readers.harnesses.gemini_cli.messages import Entry, Messages
from holdover.readers.harnesses.gemini_cli.records import Patch, Record, pieces
from holdover.readers.harnesses.gemini_cli.wrappers import SNAPSHOT
from holdover.readers.model import SPAN_KINDS, Event, Round, Session
from holdover.readers.recorder import keys_among, keys_from, restore, set_aside, starts_at_boundary

_LOST = "lost"
_LOST_LIST = re.compile(r'"\$set"\s*:.*?"messages"\s*:', re.DOTALL)
_SNAPSHOT_IN_JSON = re.compile(r'"(?:<|\\u003[cC])state_snapshot')
_ID = re.compile(r'"id"\s*:\s*"([\w-]+)"')

_Placed = list[tuple[int, Record]]


class Chat:
    def __init__(self, session: Session) -> None:
        self.session = session
        # Messages wait here until the next record shows whether they are new or a rewrite of the list.
        self._run: _Placed = []
        self._context: dict[str, Entry] = {}
        self._removed: dict[str, Entry] = {}
        self._messages = Messages(session)
        self._gone: set[str] = set()
        # Each event's place in the session, by its `id`.
        self._places: dict[int, int] = {}
        self._snapshot: str | None = None
        # The summary's event, and the message that holds it now.
        self._summary: tuple[Event, str] | None = None
        self._list_lost = False
        self._model: str | None = None
        self._tokens: int | None = None
        # The line of the latest edit of the list.
        self._line = 0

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

    def patch(self, line: int, patch: Patch) -> None:
        run, self._run, removed, self._line = self._run, [], patch.remove_ids, line
        for update in patch.updates:
            self._messages.note_masked(update)
            if removed and (summary := update.managed_summary) and summary != self._snapshot:
                # A newer summary took the place of an older one, in the same message.
                run.append((line, Record(f"{update.id}|{len(self.session.rounds)}", type="user", content=summary)))
        at = self._find_snapshot(run, rewritten=True)
        for earlier in run[: at or 0]:
            self._add(*earlier)
        self._rewrite(run[at:], set(removed), compacts=at is not None)

    def replace(self, line: int, messages: list[Record]) -> None:
        self.flush()
        listed, self._line = [(line, message) for message in messages], line
        at = self._find_snapshot(listed, rewritten=True)
        removed = self._context.keys() - {message.id for message in messages}
        if at is not None:
            listed.insert(0, listed.pop(at))
        self._rewrite(listed, removed, compacts=at is not None)

    def rewind(self, message_id: str) -> None:
        self.flush()
        listed = message_id in self._context
        # An id that is not in the list takes everything with it, unless it is a damaged line's.
        if listed or message_id not in self._gone:
            set_aside(self._remove(keys_from(self._context, message_id) if listed else list(self._context)))
            self._follow_summary()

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
            tagged = message.text.lstrip().startswith(SNAPSHOT) or message.managed_summary
            new = message.summary != self._snapshot
            if new and ((tagged and (rewritten or after.type == _LOST)) or after.acknowledges_snapshot):
                return at
        return None

    def _rewrite(self, messages: _Placed, removed: set[str], *, compacts: bool, unclear: bool = False) -> None:
        leaving: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        leavers = keys_among(self._context, removed)
        for message_id in leavers:
            for name in self._context[message_id]:
                leaving[name].append(message_id)
        copies: dict[str, Entry] = {}
        # The kept messages are the latest, so where the same words were said twice, the later ones stay.
        listed = [message for _, message in messages]
        for message in reversed([listed[0].without_summary(), *listed[1:]] if compacts else listed):
            self._messages.note_masked(message)
            if message.id not in self._context:
                for piece in pieces(message):
                    if (owners := leaving[piece.kind, piece.name]) and (owner := owners.pop()) in self._context:
                        copies.setdefault(message.id, {}).update(self._context.pop(owner))
        leavers = [message_id for message_id in leavers if message_id in self._context]
        truncates = not compacts and self._is_truncation(leavers, copies, listed)
        dropped = self._remove(leavers)
        if compacts:
            # The line after the stock reply is the one that says where the kept tail starts.
            unclear = unclear or self._list_lost or any(message.type == _LOST for _, message in messages[2:3])
            self._compaction(*messages[0], dropped, unclear=unclear)
            self._context[listed[0].id] = copies.get(listed[0].id, {})
        elif truncates:
            round_ = Round(key=f"{leavers[-1]}|truncation", line=self._line, left_nothing=True, model=self._model)
            round_.timestamp, round_.tokens_before = self.session.events[-1].timestamp, self._tokens
            self.session.cut(round_, dropped)
        else:
            set_aside(dropped)
        for line, message in messages[compacts:]:
            if self._summary and message.summary == self._snapshot:
                self._summary = (self._summary[0], message.id)
                self._context[message.id] = copies.get(message.id) or self._context.get(message.id, {})
            elif message.id in copies:
                self._context[message.id] = copies[message.id]
            elif message.id not in self._context:
                self._add(line, message)
        self._list_lost = self._list_lost and not compacts
        self._follow_summary()

    def _is_truncation(self, leavers: list[str], copies: dict[str, Entry], listed: list[Record]) -> bool:
        """Whether the oldest turns go, with no summary, and later ones stay. A rewind takes the newest."""
        if not leavers or self._list_lost or any(message.type == _LOST for message in listed):
            return False
        going = [event for message_id in leavers for event in _events(self._context[message_id])]
        if not {"user", "assistant"} <= {event.speaker for event in going if event.kind in SPAN_KINDS}:
            return False
        places = self._places
        places.update(zip(map(id, self.session.events[len(places) :]), count(len(places))))
        gone = {places[id(event)] for event in going if event.kind in SPAN_KINDS}
        held = (event for entry in chain(self._context.values(), copies.values()) for event in _events(entry))
        staying = (at for event in held if event.kind in SPAN_KINDS and (at := places[id(event)]) not in gone)
        last = max(gone)
        return next(staying, -1) > last and all(at > last for at in staying)

    def _follow_summary(self) -> None:
        if self._summary:
            event, message_id = self._summary
            event.context = None if message_id in self._context else "cleared"

    def _remove(self, ids: list[str]) -> list[Event]:
        self._gone.update(ids)
        entries = {message_id: self._context.pop(message_id) for message_id in ids}
        self._removed |= entries
        return [event for entry in entries.values() for event in _events(entry)]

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
        self._snapshot, self._summary = snapshot.summary or None, None
        if self._snapshot:
            event = session.add(snapshot.id, 0, line, snapshot.timestamp, "harness", "summary", self._snapshot)
            self._summary = (event, snapshot.id)

    def _add(self, line: int, message: Record) -> None:
        if message.id not in self._context and message.id in self._removed:
            # A checkpoint was brought back.
            self._context[message.id] = self._removed.pop(message.id)
            for event in (events := _events(self._context[message.id])):
                event.aside = False
            restore(events)
        entry = self._context.setdefault(message.id or f"at-{message.timestamp}", {})
        if message.type in ("user", "gemini"):
            self._model = message.model or self._model
            self._tokens = (message.tokens and message.tokens.total) or self._tokens
            self._messages.add(line, message, entry)


def _events(entry: Entry) -> list[Event]:
    return [event for events in entry.values() for event in events]
