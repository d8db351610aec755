"""One line of calls, as a session."""

from collections.abc import Iterable

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.history import Block, Call
from holdover.readers.harnesses.calls.shown import mark_shown
from holdover.readers.harnesses.calls.steps import Step
from holdover.readers.harnesses.calls.turns import Summary, Turn
from holdover.readers.model import Event, Round, Session
from holdover.readers.recorder import clear, set_aside

_Held = tuple[Block, Event]
# A reply of this length that follows a summary, and that no call gave, is the client's "Understood."
_ACKNOWLEDGEMENT_CHARS = 120


class Conversation:
    def __init__(self, session: Session, seed: str) -> None:
        self.session = session
        # Each key is a hash of the one before and of the content, so a fork has the keys of the history that it shares.
        self._key = seed
        self._repeats: dict[str, int] = {}
        self._context: list[_Held] = []
        # The first so many blocks of the context.
        self._held: set[Block] = set()
        self._held_count = 0
        # Not in the context that is compared, but cut along with it: thinking, and what was cleared.
        self._loose: list[tuple[int, _Held]] = []
        self._seen: set[Block] = set()
        self._summaries: list[Summary] = []
        self._call = self._last = Call(line=0)

    def open(self, turn: Turn) -> None:
        self._call = call = turn.call
        said = turn.said
        self.session.beginning_missing = bool(call.previous_id)
        carriers = (block for block in call.blocks if block.kind in ("text", "injected"))
        texts = ((wording.labelled(block.text, surely=True), block) for block in carriers)
        found = [Summary(text, block) for text, block in texts if text is not None]
        # A summary stands before the history that is left, or is all that there is.
        if (found := [summary for summary in found[:1] if summary.carrier not in said[2:]]) and len(call.blocks) > 1:
            self._round(found, [], "earlier_history_missing")
            self.session.beginning_missing = True
        self._take(call, said, {summary.carrier for summary in self._summaries})

    def go_on(self, turn: Turn, step: Step | None) -> None:
        self._call = turn.call
        if step is None:
            self._take(turn.call, turn.said[len(self._context) :] if turn.added is None else turn.added, set())
            return
        said = turn.said
        for block in step.pending:
            self._add(block)
        old, fixed = self._context, set[Block]()
        gone = [old[at] for at in step.gone]
        clear([old[at][1] for at in step.cleared])
        if step.fate == "cut":
            self._round(step.summaries + self._standing(turn.call), gone, step.unknown_reason)
            self._loose += [(0, old[at]) for at in step.merged]
            fixed = _around_summary(step, said)
        elif step.fate == "cleared":
            clear([event for _, event in gone])
            self._loose += [(0, held) for held in gone]
        else:
            set_aside([event for _, event in gone])
        self._replace_context(old[: step.head])
        for block, place in zip(said[step.head :], step.middle, strict=False):
            if place is None:
                self._add(block, block in fixed)
            else:
                self._context.append((block, old[place][1]))
        self._context += old[len(old) - step.tail :]
        self._take(turn.call, said[len(self._context) :], fixed)

    def abandon(self, turns: Iterable[Turn], sequel: Turn) -> None:
        """Add what was said on a branch that was left for the `sequel`."""
        self._held.update(block for block, _ in self._context[self._held_count :])
        self._held_count = len(self._context)
        taken, key = {*sequel.unshared, *sequel.call.reply}, self._key
        for turn in turns:
            self._call = turn.call
            for block in (*turn.unshared, *turn.call.answer):
                if block not in taken and block not in self._held and block.kind != "compaction":
                    taken.add(block)
                    self._event(block).aside = True
        self._key = key

    def unreadable_cut(self, call: Call) -> None:
        self._call = call
        self._round([], [], "summary_unreadable")

    def _take(self, call: Call, new: list[Block], fixed: set[Block]) -> None:
        """Add the blocks that end the call's input, with what was injected among them, and then its reply."""
        blocks, count = list[Block](), 0
        for message in call.newest_first():
            if count >= len(new):
                break
            blocks += reversed(message.blocks)
            count += len(message.said)
        waiting = new[::-1]
        for block in reversed(blocks):
            if waiting and block is waiting[-1]:
                self._add(waiting.pop(), block in fixed)
            elif block.kind in ("injected", "thinking") and block not in self._seen and block not in fixed:
                self._add(block)
        # OpenAI's compacted response lists the user's messages that it keeps.
        kept = {block for block in call.reply if block.speaker == "user"} if call.compacts else set()
        self._last = call if call.compacts else self._last
        for block in call.reply:
            if block.kind == "compaction":
                self._compacted(block, kept)
            elif block not in kept and block.kind != "system" and not (kept and block.speaker == "harness"):
                self._add(block)
        self._last = call

    def _add(self, block: Block, fixed: bool = False) -> None:
        if block.kind == "compaction" and not fixed:
            self._compacted(block, set())
        elif block.kind in ("injected", "thinking"):
            self._seen.add(block)
            self._loose.append((len(self.session.events), (block, self._event(block))))
        elif any(summary.carrier is block for summary in self._summaries):
            self._context.append((block, self._summary_event))
        else:
            self._context.append((block, self._event(block, fixed)))

    def _compacted(self, block: Block, kept: set[Block]) -> None:
        """The server has replaced all that came before this block."""
        held = self._context + [held for place, held in self._loose if place < 0]
        self._loose = [(place, held) for place, held in self._loose if place >= 0]
        reason = "summary_unreadable" if block.call_id or block.clipped else None
        if not held:
            reason, self.session.beginning_missing = "earlier_history_missing", True
        self._round([Summary(block.text, block)], [pair for pair in held if pair[0] not in kept], reason, "auto")
        self._loose += [(-1, pair) for pair in held if pair[0] in kept]
        self._replace_context([(block, self._summary_event)])

    def _replace_context(self, context: list[_Held]) -> None:
        self._context, self._held, self._held_count = context, set(), 0

    def _standing(self, call: Call) -> list[Summary]:
        """Earlier summaries that are still in the context, and so are part of what this cut leaves."""
        blocks = call.blocks if self._summaries else []
        system = wording.joined([block for block in blocks if block.kind == "system"])
        return [
            Summary(summary.text, summary.carrier)
            for summary in self._summaries
            if summary.text and (summary.carrier in blocks or summary.text in system)
        ]

    def _round(
        self, summaries: list[Summary], gone: list[_Held], unknown_reason: str | None, trigger: str | None = None
    ) -> None:
        call, session = self._call, self.session
        texts = [summary.text for summary in summaries]
        summaries = [
            summary for summary in summaries if not any(summary.text in text != summary.text for text in texts)
        ]
        writers = [summary.writer for summary in summaries if summary.writer]
        self._key = xxh3_64_hexdigest("|".join([self._key, "cut", *(s.text for s in summaries)]).encode())
        round_ = Round(
            key=self._key,
            line=call.line,
            timestamp=call.timestamp,
            model=self._last.model or call.model,
            summariser_model=writers[0].call.model if writers else None,
            trigger=trigger,
            tokens_before=self._last.tokens,
            unknown_reason=unknown_reason,
            left_nothing=not unknown_reason and not any(texts),
        )
        gone = gone + self._loose_before(gone)
        session.cut(round_, [event for _, event in gone])
        mark_shown(gone, writers)
        self._summaries = summaries
        # Stands in the context for a block that holds a summary, which no later round cuts.
        self._summary_event = Event("", 0, 0, None, "harness", "summary", None, None, 0, 0, "")
        for number, text in enumerate(dict.fromkeys(summary.text for summary in summaries if summary.text.strip())):
            session.add(self._key, number, call.line, call.timestamp, "harness", "summary", text)

    def _loose_before(self, gone: list[_Held]) -> list[_Held]:
        """Takes the loose events that came before the last of these."""
        if not self._loose or not gone:
            return []
        cut, events = {id(event) for _, event in gone}, self.session.events
        last = next((at for at in range(len(events) - 1, -1, -1) if id(events[at]) in cut), 0)
        taken = [held for place, held in self._loose if 0 <= place <= last]
        self._loose = [(place, held) for place, held in self._loose if not 0 <= place <= last]
        return taken

    def _event(self, block: Block, fixed: bool = False) -> Event:
        call, session = self._call, self.session
        key = xxh3_64_hexdigest(f"{self._key}|{block.mark}".encode())
        repeat = self._repeats[key] = self._repeats.get(key, -1) + 1
        if block.kind not in ("injected", "thinking"):
            self._key = key
        model = call.model if block.speaker == "assistant" else None
        if block.event is None:
            speaker, kind = ("harness", "injected") if fixed else (block.speaker, block.kind)
            return session.add(key, repeat, call.line, call.timestamp, speaker, kind, block.text, model)
        place = {"line": call.line, "timestamp": call.timestamp, "epoch": len(session.rounds)}
        event = replace(block.event, key=key, block=repeat, model=model, **place)
        session.events.append(event)
        if block.kind == "tool_call":
            session.unanswered[block.call_id or event.tool or ""] = event
        elif answered := session.answer(block.call_id, block.failure or "", block.failure is not None):
            answered.result_size = event.size
        return event


def _around_summary(step: Step, said: list[Block]) -> set[Block]:
    """The carriers of summaries, and the client's own words that lead up to one or acknowledge it."""
    fixed = {summary.carrier for summary in step.summaries}
    places = [at for at, block in enumerate(said) if block in fixed and block.kind != "compaction"]
    end = step.head + len(step.middle)
    for at in range(step.head, end):
        block = said[at]
        if step.middle[at - step.head] is None and block.kind == "text":
            acknowledges = (
                at - 1 in places and block.speaker == "assistant" and len(block.text) < _ACKNOWLEDGEMENT_CHARS
            )
            leads_up = at + 1 in places and said[at + 1].speaker == "assistant"
            if acknowledges or leads_up or (at < len(said) - 1 and not places and wording.is_notice(block.text)):
                fixed.add(block)
    return fixed
