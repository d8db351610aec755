"""Empty blocks that leave a trace in a log where the client logs none of our text. `extract.assisted` reads them."""

from holdover.settings import INJECTION_TAG


def mark(rounds: int = 1) -> str:
    """Says that the latest so many rounds had help."""
    return f"<{INJECTION_TAG} assisted={rounds}></{INJECTION_TAG}>"


def asking_for_a_mark(pinned: str) -> str:
    return f"{pinned}\nEnd the summary with this line, unchanged: {mark()}"


def for_the_coming_round(pinned: str) -> str:
    """For pinned text that is logged before its round."""
    return pinned.replace(f"<{INJECTION_TAG}>", f"<{INJECTION_TAG} assisted=next>", 1)
