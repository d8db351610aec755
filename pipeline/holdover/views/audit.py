"""What an audit would cost, and what it found, for a terminal."""

from typing import TYPE_CHECKING

from holdover.views.text import columns, count, percent, points

if TYPE_CHECKING:
    from holdover.experiments.audit import Forecast, Outcome

NOTHING_TO_DO = "This judge's samples cover every round. To narrow the intervals, add --more."


def forecast_text(forecast: "Forecast") -> str:
    if not forecast.calls:
        return NOTHING_TO_DO
    resumed = f", {forecast.resumed:,} of them left from an earlier run," * bool(forecast.resumed)
    lines = [
        f"{count(forecast.calls, 'call')}{resumed} would label {count(forecast.sentences, 'sentence')}: about "
        f"{forecast.input_tokens:,} tokens in and {forecast.output_tokens:,} out, before any reasoning."
    ]
    if forecast.rounds:
        lines.append(f"The sample would speak for {count(forecast.rounds, 'round')}.")
    if margins := [f"{name} ±{100 * half:.0f}" for name, half in forecast.margins.items() if half is not None]:
        lines.append(f"Expected 95% intervals, in points: {', '.join(margins)}.")
    return "\n".join([*lines, "No call was made. To go ahead, name your model and leave out --dry-run."])


def outcome_text(outcome: "Outcome") -> str:
    in_calls = f" in {count(outcome.calls, 'call')}" * bool(outcome.calls)
    done = f"{outcome.labelled:,} of {outcome.sampled:,} sentences are labelled{in_calls}."
    lines = [done if outcome.sampled else NOTHING_TO_DO]
    for number, what in (
        (outcome.calls_failed_controls, "failed the controls, and count as missing"),
        (outcome.calls_missing, "gave no answer, and count as missing"),
        (outcome.calls_left, "are left, as second tries used up the budget; run it again to finish"),
    ):
        lines += [f"Of the calls, {number:,} {what}."] * bool(number)
    lines.append(f"The judge ({outcome.judge}) covers {outcome.rounds_covered:,} of {count(outcome.rounds, 'round')}.")
    if len(outcome.summarisers) > 1:
        return "\n".join([*lines, f"For the verdict: holdover compare --paired {' '.join(outcome.summarisers)}"])
    rows = [
        [
            *(row.name, f"{row.statements:,}", percent(row.precision), percent(row.recall), percent(row.f1)),
            *(f"{row.judged:,}", "-" if row.auc is None else f"{row.auc:.2f}"),
            *(percent(row.estimated), percent(row.labelled), points(row.bias)),
        ]
        for row in outcome.classes
    ]
    header = ["class", "statements", "precision", "recall", "F1", "judged", "AUC", "conveyed", "labelled kept", "bias"]
    return (
        "\n".join(lines) + f"\n\nHow far holdover agrees with the judge:\n{columns(header, rows)}\n"
        "Bias is conveyed less labelled, in points. A row with fewer than 30 statements is only a hint."
    )
