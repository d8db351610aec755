"""Keeps the last few logs read and scored, for as long as they do not change. An agent asks several things in a row."""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from holdover.memory import give_back
from holdover.privacy.known import Scanner
from holdover.readers import Outcome, read_log
from holdover.readers.locate import Found, Place, found_in, only_wanted, stamp
from holdover.readers.model import Session
from holdover.session.cache import MemoryCache
from holdover.session.framed import FramedSession, framed, with_pending_round
from holdover.session.scored import HeldSession, ScoredSession, held_in, score_session, scores_of
from holdover.settings import Settings

T = TypeVar("T")
MOST_READINGS, MOST_BYTES, MOST_RESULTS = 4, 200_000_000, 32
LAST_EVENTS = 8
# Up to this size a log's tool text is kept though nobody has asked for it, so that one reading serves every tool.
WHOLE_UP_TO_BYTES = 64_000_000


@dataclass
class _Reading:
    outcome: Outcome
    # Of the log and of each file that it depends on.
    stamps: dict[str, object]
    size: int
    is_small: bool
    has_tool_text: bool
    # These two pass to the next reading of the log: the sessions that have been asked about, and what had no secret.
    asked: set[str]
    scanner: Scanner
    framed: dict[str, FramedSession] = field(default_factory=dict)
    worked: dict[Hashable, HeldSession] = field(default_factory=dict)
    answers: dict[Hashable, Any] = field(default_factory=dict)

    def serves(self, needs_tool_text: bool) -> bool:
        unchanged = all(stamp(name) == was for name, was in self.stamps.items())
        return unchanged and (self.has_tool_text or not needs_tool_text)


@dataclass
class Opened:
    """One session of a log as it is now."""

    found: Found
    _reading: _Reading
    _cache: MemoryCache

    def is_first_question(self) -> bool:
        """True once for each session whose log is small enough for one reading to serve every tool."""
        reading, store_id = self._reading, self.found.session.store_id
        is_first = store_id not in reading.asked
        reading.asked.add(store_id)
        return is_first and reading.is_small

    def answer(self, key: Hashable, work: Callable[[], T]) -> T:
        """The result of work that depends on nothing but this session and the key."""
        return self._kept(self._reading.answers, key, work)

    def framed(self) -> FramedSession:
        """With tool text, if the reading kept that."""
        reading, session = self._reading, self.found.session
        if session.store_id not in reading.framed:
            reading.framed[session.store_id] = framed(self.found, reading.scanner)
            # Only its end is looked at again, to see whether it is waiting for a call.
            del session.events[:-LAST_EVENTS], session.rounds[:]
            give_back(reading.framed[session.store_id].events)
        return reading.framed[session.store_id]

    def scored(self, *, pending: bool = False) -> ScoredSession:
        return self._worked(score_session, pending)

    def held(self, *, pending: bool = False) -> HeldSession:
        """For a tool that reads no fates. Scores serve too, where they are at hand or other tools will want them."""
        if self._reading.is_small or self._cache.get(scores_of(self.found.session.store_id)):
            return self.scored(pending=pending)
        return self._worked(held_in, pending)

    def _worked(self, work: Callable[[FramedSession, Settings, MemoryCache], T], pending: bool) -> T:
        def worked() -> T:
            return work(with_pending_round(self.framed()) if pending else self.framed(), Settings(), self._cache)

        return self._kept(self._reading.worked, (work, pending), worked, MOST_RESULTS if self._reading.is_small else 1)

    def _kept(self, results: dict[Hashable, Any], key: Hashable, work: Callable[[], T], most: int = MOST_RESULTS) -> T:
        key = (self.found.session.store_id, key)
        while key not in results and len(results) >= most:
            del results[next(iter(results))]
        result: T = results.pop(key) if key in results else work()
        results[key] = result
        return result


class Logs:
    def __init__(self) -> None:
        self._readings: OrderedDict[Hashable, _Reading] = OrderedDict()
        self._cache = MemoryCache()

    def open(self, place: Place, *, keep_tool_text: bool = False) -> Opened:
        reading = self._reading(place.path, keep_tool_text, only_wanted(place))
        return Opened(found_in(place, reading.outcome), reading, self._cache)

    def read(self, path: str, is_wanted: Callable[[Session], bool]) -> Iterator[FramedSession]:
        """A `read_back.Reader`."""
        reading = self._reading(path, True, None)
        for session in filter(is_wanted, reading.outcome.sessions):
            yield Opened(Found(path, session, []), reading, self._cache).framed()

    def _reading(self, path: str, keep_tool_text: bool, only: str | None) -> _Reading:
        # Before the reading, so that a line added during it shows as a change.
        own = stamp(path)
        is_small = sum(info.size for info in own) <= WHOLE_UP_TO_BYTES
        keep_tool_text |= is_small
        key = (path, only)
        reading = self._readings.pop(key, None)
        if not (reading and reading.serves(keep_tool_text)):
            asked, scanner = (reading.asked, reading.scanner) if reading else (set(), Scanner())
            reading = None
            outcome = read_log(path, keep_tool_text=keep_tool_text, only=only)
            stamps: dict[str, object] = {name: stamp(name) for name in outcome.depends_on}
            size = sum(event.size for session in outcome.sessions for event in session.events)
            reading = _Reading(outcome, stamps | {path: own}, size, is_small, keep_tool_text, asked, scanner)
        if reading.outcome.status != "failed":
            self._readings[key] = reading
        while len(self._readings) > 1 and (
            len(self._readings) > MOST_READINGS or sum(kept.size for kept in self._readings.values()) > MOST_BYTES
        ):
            self._readings.popitem(last=False)
        return reading
