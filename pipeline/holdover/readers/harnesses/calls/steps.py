"""How a call's input differs from its parent's context, and whether that is a cut."""

from collections import defaultdict
from typing import Literal

from msgspec import Struct

from holdover.readers.harnesses.calls import wording
from holdover.readers.harnesses.calls.history import Block
from holdover.readers.harnesses.calls.lineage import Lineage, novel
from holdover.readers.harnesses.calls.quotes import last_said
from holdover.readers.harnesses.calls.turns import Summary, Turn

# Less than this is a date or a counter in a system prompt, or a prompt that starts afresh. More may be a summary.
_CHANGE_CHARS, _PROMPT_CHARS = 80, 300
_SAME_OPENING, _SHORTEST_MERGED = 60, 20


class Step(Struct):
    """The input is the old context's `head`, then `middle`, then the old context's `tail`, then new blocks."""

    # What the summariser's call added to the old context, such as a last result.
    pending: list[Block] = []
    head: int = 0
    # For each block, its place in the old context, or None if it is new.
    middle: list[int | None] = []
    tail: int = 0
    # Places in the old context.
    cleared: list[int] = []
    # Kept, in one message with the summary.
    merged: list[int] = []
    gone: list[int] = []
    # What became of those that are gone.
    fate: Literal["cut", "cleared", "aside"] = "aside"
    summaries: list[Summary] = []
    unknown_reason: str | None = None


def step_to(turn: Turn, parent: Turn, lineage: Lineage) -> Step | None:
    """None if the input only goes on."""
    if turn.added is not None:
        return None
    old, new = parent.context, turn.said
    if new[: len(old)] == old or (not parent.call.answer and new == old[: len(new)]):
        return None
    summaries = _written(turn, parent, lineage)
    pending = _pending(summaries, parent, old)
    old += pending
    step = _align(old, new)
    step.pending = pending
    if not step.gone:
        return step
    added = novel(turn, parent)
    step.summaries = summaries or _labelled(turn, parent, added, step)
    wrappers = " ".join(summary.carrier.text.replace(summary.text, "") for summary in summaries)
    step.merged = [at for at in step.gone if len(text := old[at].text) >= _SHORTEST_MERGED and text in wrappers]
    step.gone = sorted(set(step.gone) - set(step.merged))
    gone = [old[at] for at in step.gone]
    put_in = [new[step.head + at] for at, place in enumerate(step.middle) if place is None]
    if step.summaries:
        step.fate = "cut"
    elif not any(block.paragraphs for block in gone):
        step.fate = "cleared"
    elif not _is_edit(step, old, gone, put_in, parent):
        step.fate = "cut"
        if _may_hide_a_summary(step, turn, parent, added, put_in):
            step.unknown_reason = "span_unclear"
    if step.fate == "cut":
        if any(summary.carrier.clipped or (summary.carrier.call_id and not summary.text) for summary in step.summaries):
            step.unknown_reason = "summary_unreadable"
        elif any(block.clipped for block in gone):
            step.unknown_reason = "span_unclear"
    return step


def _align(old: list[Block], new: list[Block]) -> Step:
    """Words such as "go on" repeat, and cuts keep the end, so blocks are paired from the end."""
    head = wording.same_start(old, new)
    back = new[::-1]
    end = len(new) - back.index(old[-1]) if old and old[-1] in new[head:] else len(new)
    tail = wording.same_start(old[::-1], back[len(new) - end :])
    head = min(head, len(old) - tail, end - tail)
    places = defaultdict(list)
    for at in range(head, len(old) - tail):
        places[old[at]].append(at)
    between = new[head : end - tail]
    middle = [found.pop() if (found := places.get(block)) else None for block in reversed(between)][::-1]
    step = Step(head=head, middle=middle, tail=tail)
    left = sorted(at for found in places.values() for at in found)
    # What is left may be there in a new form: cleared, shortened, or without what a program had wrapped around it.
    forms = {_form(old[at]): at for at in left} if None in middle else {}
    for at, block in enumerate(between if forms else ()):
        if middle[at] is None and (place := forms.pop(_form(block), None)) is not None:
            if block.kind == "tool_result":
                step.cleared.append(place)
            elif block.paragraphs and block.text.rstrip(". …") not in old[place].text:
                continue
            middle[at] = place
    kept = set(middle)
    step.gone = [at for at in left if at not in kept]
    return step


def _form(block: Block) -> tuple[str, str, str]:
    return block.speaker, block.kind, block.call_id or block.text[:_SAME_OPENING] or str(block.mark)


def _is_edit(step: Step, old: list[Block], gone: list[Block], put_in: list[Block], parent: Turn) -> bool:
    """Messages were replaced one for one, or what went had been added for the last call alone."""
    kept_some = step.head or step.tail
    if kept_some and [block.speaker for block in gone] == [block.speaker for block in put_in]:
        return not any(wording.is_notice(block.text) for block in put_in)
    asked = old[step.gone[0] : len(old) - len(parent.call.answer)]
    return bool(step.head) and all(block.speaker != "assistant" for block in asked)


def _may_hide_a_summary(step: Step, turn: Turn, parent: Turn, added: list[Block], put_in: list[Block]) -> bool:
    """Whether text came in where the history went out, with nothing to say what it is."""
    said = turn.said
    history = put_in if step.tail else said[step.head : -1]
    prompt = [block for block in said[-1:] if not step.tail and len(block.text) > _PROMPT_CHARS]
    if any(block in added and not wording.is_notice(block.text) for block in history + prompt):
        return True
    # A prompt that also changes when nothing is cut, as with retrieved documents, says nothing of the cut.
    usual = _change(parent, parent.parent) if parent.parent and parent.said[:1] == parent.parent.said[:1] else 0
    return _change(turn, parent) > 2 * usual + _CHANGE_CHARS


def _beside(turn: Turn) -> list[Block]:
    """The text that a program put before the last prompt, or in the system prompt."""
    opening = turn.call.messages[:-1]
    blocks = (block for message in opening for block in message.blocks if block.speaker == "harness")
    return [*turn.call.instructions, *blocks]


def _change(turn: Turn, earlier: Turn) -> int:
    ours, theirs = _beside(turn), _beside(earlier) + list(earlier.call.messages[-1].blocks if earlier.call.runs else ())
    lines = set(wording.joined([block for block in ours if block not in theirs]).splitlines())
    return sum(map(len, lines.difference(wording.joined(theirs).splitlines()))) if lines else 0


def _written(turn: Turn, parent: Turn, lineage: Lineage) -> list[Summary]:
    """The summaries whose summariser's call is logged."""
    best: dict[str, tuple[tuple[bool, ...], Summary]] = {}
    known = set(parent.call.blocks) if turn.offered else set()
    for summary in turn.offered:
        writer, carrier = summary.writer, summary.carrier
        if writer is None or carrier in known or carrier in parent.call.reply:
            continue
        if carrier.kind == "system" and summary.text in wording.joined(_beside(parent)):
            continue
        sources = [writer] if writer.parent else lineage.quotes.quoted_by(writer)
        related = any(source.family is parent.family for source in sources)
        labelled = wording.labelled(carrier.text) is not None
        asked = lineage.may_have_summarised(writer, turn, carrier)
        # A subagent's answer comes at the end, and the subagent had not been shown this conversation.
        if (asked and (related or carrier is not last_said(turn))) or (labelled and not writer.children):
            rank = (related, writer.call.session_id == turn.call.session_id, writer.call.api == turn.call.api)
            if summary.text not in best or rank >= best[summary.text][0]:
                best[summary.text] = (rank, summary)
    # A summary that repeats an earlier one holds that too.
    return [summary for text, (_, summary) in best.items() if not any(text in other != text for other in best)]


def _pending(summaries: list[Summary], parent: Turn, old: list[Block]) -> list[Block]:
    for summary in summaries:
        if (writer := summary.writer) and writer.parent is parent and (said := writer.said)[: len(old)] == old:
            # Its last prompt is the order to summarise.
            return said[len(old) : -1 if said[-1].speaker == "user" else None]
    return []


def _labelled(turn: Turn, parent: Turn, added: list[Block], step: Step) -> list[Summary]:
    found, prompt = [], last_said(turn)
    for block in added:
        if block.kind == "system":
            text = wording.in_system(block.text, *map(wording.joined, (_beside(parent), parent.family[0].system)))
        else:
            # After a kept reply, the last prompt is most likely the user's own.
            surely = block is prompt and bool(step.tail)
            text = block.text if block.kind == "compaction" else wording.labelled(block.text, surely=surely)
        if text is not None:
            found.append(Summary(text, block))
    return [summary for summary in found if summary.carrier is not prompt] or found
