"""`session replay` for a terminal."""

from collections import Counter

from holdover.experiments.replay import CONDITIONS, Replayed, Replays
from holdover.views.text import count, one_line


def replay_text(answer: Replays) -> str:
    spent = f"{count(answer.plan.calls, 'call')}, about {count(answer.plan.input_tokens, 'token')} of input"
    verdicts = Counter(row.verdict for row in answer.replays)
    tally = ", ".join(f"{number} {verdict}" for verdict, number in verdicts.items()) or "none"
    head = f"Dry run: {spent}." if answer.dry_run else f"{count(len(answer.replays), 'suspect')}: {tally}. {spent}."
    return "\n\n".join([head, *map(_replayed, answer.replays), *answer.notes])


def _replayed(row: Replayed) -> str:
    lines = [f"{row.verdict or 'suspect'}: “{one_line(row.text)}”", one_line(row.address)]
    lines.append(f"at the turn: “{one_line(row.turn, 200)}”")
    if row.detail:
        lines.append(one_line(row.detail))
    for name in CONDITIONS:
        lines += [f"{name.replace('_', ' ')}: {one_line(reply, 200)}" for reply in getattr(row, name)[:1]]
    return "\n    ".join(lines)
