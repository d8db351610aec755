"""The answer in a sentence, and the named reasons why a list may be empty."""

import polars as pl

from holdover.schema import unjudged_share
from holdover.session.scored import unknown_reasons


def notes(compactions: int, rounds: pl.DataFrame, dropped: int, lost: int, round_: int | None) -> list[str]:
    found = []
    if not compactions:
        found.append("no_compactions_in_this_session")
    if round_ is not None and rounds.is_empty():
        found.append("requested_round_does_not_exist")
    if (rounds["status"] == "scored").any() and not lost:
        found.append(
            "every_dropped_decision_survived_in_a_summary" if dropped else "nothing_decision_shaped_was_dropped"
        )
    return found + unknown_reasons(rounds)


def headline(
    compactions: int, rounds: pl.DataFrame, dropped: pl.DataFrame, lost: int, round_: int | None, survival: str
) -> str:
    if not compactions:
        return "This session has not been compacted, so it has forgotten nothing that way."
    if rounds.is_empty():
        return f"There is no round {round_}: this session has {_count(compactions, 'compaction')}."
    unknown = (rounds["status"] == "unknown").sum()
    caveat = f" {unknown} of {_count(rounds.height, 'round')} could not be measured." if unknown else ""
    if unknown == rounds.height:
        return f"What was forgotten is unknown.{caveat}"
    if unjudged_share(rounds) > 0.5:
        caveat += " Most of the text is not English, so what it held is unknown."
    scope = f"Round {round_}" if round_ else _count(rounds.height - int(unknown), "compaction")
    if dropped.is_empty():
        return f"{scope} dropped no statement.{caveat}"
    quoted, conveyed = dropped.select(pl.col("quoted", "p_conveyed").mean()).row(0)
    return (
        f"{scope} dropped {_count(dropped.height, 'statement')}: {quoted:.0%} quoted in the summary, "
        f"about {conveyed:.0%} conveyed in any words. {lost} not {survival}.{caveat}"
    )


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
