"""`session forgotten` for a terminal."""

from collections.abc import Mapping
from typing import Any

from holdover.views.rates import unjudged_note
from holdover.views.text import one_line

Row = Mapping[str, Any]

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


def forgotten_text(answer: Row) -> str:
    receipt = answer["receipt"]
    blocks = [f"{receipt['adapter']} session {one_line(receipt['session_id'])}\n{answer['headline']}"]
    for key, title in (
        ("forgotten", "Forgotten"),
        ("faded", "Survived at first, and faded in a later summary"),
        ("unverifiable", "Cut, with no readable summary to check against"),
    ):
        if items := answer[key]:
            total = answer[f"{key}_total"]
            shown = f"{len(items)} of {total}; --limit shows more" if total > len(items) else str(total)
            blocks += [f"{title} ({shown}):", *map(_item, items)]
    notes = [f"Note: {note}: {_NOTES[note]}." for note in answer["notes"]]
    if answer["unjudged_text"] >= 0.02:
        notes.append(unjudged_note(answer["unjudged_text"]))
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))


def _item(item: Row) -> str:
    facts = [f"round {item['round']}", "+".join(item["classes"]), item["speaker"], f"line {item['line']}"]
    if "faded_in_round" in item:
        facts.append(f"gone in round {item['faded_in_round']}")
    if "p_conveyed" in item:
        facts.append(f"{item['p_conveyed']:.0%} likely conveyed")
    lines = [f"  “{one_line(item['text'])}”", f"    {', '.join(facts)}"]
    if item["followed_by"]:
        lines.append(f"    then: {one_line('; '.join(action['what'] for action in item['followed_by']), 100)}")
    return "\n".join([*lines, f"    {one_line(item['address'])}"])
