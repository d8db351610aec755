"""`session verify` for a terminal."""

from holdover.session.verify import Claim, Verified
from holdover.views.text import count, one_line

_DOUBTS = {
    "not_found": "no passage of the log proves it",
    "only_offered": "it was offered or guessed, and the log does not show that it was decided",
    "summary_may_have_it": "it was cut, but the summary may have it in other words",
    "summary_unknown": "it was cut, but the summary cannot be read",
    "span_unclear": "it was said, but the log does not show whether it was cut",
}


def verify_text(answer: Verified) -> str:
    totals = ", ".join(f"{number} {verdict}" for verdict, number in answer.totals.items())
    blocks = [f"{count(len(answer.claims), 'claim')}: {totals}.", *map(_claim, answer.claims)]
    if answer.lost_total:
        head = (
            f"The list left out {answer.left_out_total:,} of the {count(answer.lost_total, 'statement')} that "
            f"the newest summary lacks ({answer.left_out_share:.0%})."
        )
        blocks.append("\n".join([head, *(f"  “{one_line(item.text)}”" for item in answer.left_out)]))
    return "\n\n".join(blocks + [f"Note: {note}." for note in answer.notes])


def _claim(claim: Claim) -> str:
    lines = [
        _DOUBTS.get(claim.doubt or ""),
        claim.nearest and f"nearest: “{one_line(claim.nearest, 300)}”",
        claim.question and f"in answer to: “{one_line(claim.question, 200)}”",
        claim.evidence and not claim.verbatim and f"the log says: “{one_line(claim.evidence)}”",
        claim.offered and "it was offered or asked, and never decided",
        claim.judged and "the judge held it against the summary",
        claim.short_address,
    ]
    return "\n    ".join([f"{claim.verdict}: {one_line(claim.claim)}", *(str(line) for line in lines if line)])
