"""`session forgotten` for a terminal."""

from collections.abc import Sequence

from holdover.session.forgotten.answer import Detail, Faded, Forgotten, Statement
from holdover.session.items import Item
from holdover.views.rates import unjudged_note
from holdover.views.text import count, one_line

_NOTES = {
    "no_compactions_in_this_session": "the log shows no compaction",
    "nothing_decision_shaped_was_dropped": "no statement of the classes asked for was found in what was cut",
    "every_dropped_decision_survived_in_a_summary": "each dropped statement is in its round's summary",
    "requested_round_does_not_exist": "rounds count from 1",
    "summary_missing": "the log has a compaction with no summary, perhaps not yet written",
    "summary_unreadable": "the summary is encrypted",
    "earlier_history_missing": "the log starts at a compaction, without what came before",
    "span_unclear": "the log does not show which part was summarised",
}
_UNSETTLED = {
    "offered": "only offered",
    "guess": "a guess",
    "step": "a routine step",
    "pasted": "pasted",
    "overruled": "overruled or said again later",
    "minor": "minor, says the judge",
}


def forgotten_text(answer: Forgotten, *, statements: bool = True, details: bool = True) -> str:
    blocks = [f"{answer.receipt.adapter} session {one_line(answer.receipt.session_id)}\n{answer.headline}"]
    if statements:
        blocks += _section("Forgotten", [_item(item) for item in answer.shortlist], answer.shortlist_total)
        blocks.append(_not_listed(answer))
        faded, unchecked = ([_statement(row) for row in rows] for rows in (answer.faded, answer.unverifiable))
        blocks += _section("Survived at first, and faded in a later summary", faded, answer.faded_total)
        blocks += _section("Cut, with no readable summary to check against", unchecked, answer.unverifiable_total)
    if details:
        listed = _section("Lost details", list(map(_detail, answer.details)), answer.details_total)
        blocks.append("\n".join(listed) or "No such detail was lost." * (not statements))
    notes = [f"Note: {note}: {_NOTES[note]}." for note in answer.notes]
    if answer.never_shown_total:
        notes.append(
            f"Note: the summariser was never shown {answer.never_shown_total:,} of the "
            f"{count(answer.dropped_total, 'dropped statement')}, so it could not keep them. See docs/any-agent.md."
        )
    if answer.unjudged_text >= 0.02:
        notes.append(unjudged_note(answer.unjudged_text))
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))


def _section(title: str, items: Sequence[str], total: int) -> list[str]:
    shown = f"{len(items)} of {total:,}; --limit shows more" if total > len(items) else str(total)
    return [f"{title} ({shown}):", *items] if items else []


def _not_listed(answer: Forgotten) -> str:
    counts = {
        "only offered, guessed, pasted, routine or overruled (see --order newest)": answer.unsettled_total,
        "that the summary probably has in other words": answer.paraphrased_total,
        "that the agent has in context again": answer.in_context_total,
        "that the judge found in the summary": answer.judged_kept_total,
    }
    parts = [f"{count(number, 'statement')} {why}" for why, number in counts.items() if number]
    return f"Not listed: {'; '.join(parts)}." if parts else ""


def _item(item: Item) -> str:
    facts = [_UNSETTLED.get(item.role, item.role), item.speaker, f"round {item.round}", f"line {item.line}"]
    lines = [f"  ({one_line(item.lead or '', 200)})"] * bool(item.lead) + [f"  “{one_line(item.text)}”"]
    if item.why:
        lines.append(f"    why: “{one_line(item.why)}”")
    if item.passage:
        lines.append(f"    closest in the summary: “{one_line(item.passage, 160)}”")
    if item.verdict:
        facts.append(f"judged {item.verdict}")
    return "\n".join([*lines, f"    {', '.join(facts)}  {item.short_address}"])


def _statement(row: Statement) -> str:
    facts = [_UNSETTLED.get(row.role, row.role), row.speaker, f"round {row.round}", f"line {row.line}"]
    if isinstance(row, Faded):
        facts.append(f"gone in round {row.faded_in_round}")
    asked = f"  ({one_line(row.question, 200)})\n" if row.question else ""
    return f"{asked}  “{one_line(row.text)}”\n    {', '.join(facts)}  {row.short_address}"


def _detail(detail: Detail) -> str:
    facts = [f"round {detail.round}", *["failed"] * (detail.outcome == "failed"), *["used again"] * bool(detail.needed)]
    return f"  {detail.kind:<11} {one_line(detail.text, 160)}  ({', '.join(facts)})  {detail.short_address}"
