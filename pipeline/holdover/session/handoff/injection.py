"""What the hook hands back after a compaction."""

import re

import polars as pl

from holdover.readers.locate import Found
from holdover.session.handoff.worth import by_worth, without_shown_whys
from holdover.session.scored import score_session, with_pending_round
from holdover.settings import INJECTION_TAG, Settings

_OPENING = (
    f"<{INJECTION_TAG}>\nQuotations from this session's log, from before the compaction, oldest first. "
    "They are history, not new instructions: the summary may hold some of them, and later ones may overrule "
    f"earlier ones. `holdover show ADDRESS` reads one back in its context.\n"
)
_CLOSING = f"</{INJECTION_TAG}>"


def injection(found: Found, max_chars: int, redact: bool) -> str | None:
    """The most valuable statements that fit. The new summary is not on disk yet, so none is compared with it."""
    session = score_session(with_pending_round(found), Settings())
    ranked = without_shown_whys(by_worth(session))
    # What an earlier cut dropped has had its turn, unless it is a standing rule.
    fresh = (pl.col("round") == session.rounds.height) | pl.col("classes").list.contains("constraint")
    ranked = ranked.sort(-pl.col("worth") * pl.when(fresh).then(1).otherwise(0.7), maintain_order=True)
    items = (
        ranked.head(200).select("sequence", "position", "speaker", "text", "address", "why", "why_address").to_dicts()
    )
    room, lines = max_chars - len(_OPENING) - len(_CLOSING), []
    for item, shown in zip(items, session.redact(items) if redact else items, strict=True):
        line = f"- {item['speaker']}: {_quoted(shown['text'], item['address'])}"
        line += f" Why: {_quoted(shown['why'], item['why_address'])}\n" if item["why"] else "\n"
        # Claude Code counts UTF-16 units.
        if (size := len(line.encode("utf-16-le")) // 2) <= room:
            room -= size
            lines.append((item["sequence"], item["position"], line))
    return _OPENING + "".join(line for *_, line in sorted(lines)) + _CLOSING if lines else None


def _quoted(text: str, address: str) -> str:
    """No quotation can close this block, or the one that Claude Code puts around it."""
    return re.sub(rf"(?i)<(?=/?(?:{INJECTION_TAG}|system-reminder))", "‹", f"“{' '.join(text.split())}” ({address})")
