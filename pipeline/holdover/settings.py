"""The choices that decide what a store's numbers mean. Light to import, as the command line needs it for --help."""

import re
from dataclasses import dataclass, field

from holdover.errors import UsageError

CLASSES = ("decision", "rejected", "reason", "constraint")
EXTRACTORS = ("learned", "cues")
CANDIDATES = ("lsh", "exact")
SURVIVAL_RULES = ("quoted", "conveyed")
RATES_OF = ("statements", "details")
ORDERS = ("worth", "lost", "newest")
# Of the reasons why a round is unknown, those for which nothing can be said to have been cut.
NO_SPAN_REASONS = ("span_unclear", "earlier_history_missing")

# How many statements an answer about one session lists.
DEFAULT_LIMIT, MAX_LIMIT = 20, 200
# A statement is followed through this many later summaries, so that the work stays linear in a session's rounds.
MAX_AGE = 5
# Where a single statement needs a yes or a no, it is conveyed from this probability up.
CONVEYED_FROM = 0.5
# The name of the harness's own summariser, beside those that `resummarise` adds.
ORIGINAL = "original"
# What the hook injects opens with this tag, by which a reader knows it from the session's own words.
INJECTION_TAG = "holdover-history"
INVISIBLE = "\u00ad\u200b\u2060\ufeff"
STORE_HELP = "The store. Default: $HOLDOVER_STORE, else data/store."


@dataclass(frozen=True)
class Settings:
    """How statements are found and matched."""

    extractor: str = "learned"
    threshold: float = 0.6
    candidates: str = "lsh"
    thinking: bool = False
    language: str | None = None
    cue_words: dict[str, list[str]] = field(default_factory=dict)
    redact: bool = False

    def __post_init__(self) -> None:
        check_choice("extractor", self.extractor, EXTRACTORS)
        check_choice("candidates", self.candidates, CANDIDATES)
        if not 0 < self.threshold <= 1:
            raise UsageError(f"the threshold must be above 0 and at most 1, not {self.threshold}")
        for name, cues in self.cue_words.items():
            check_choice("class", name, CLASSES)
            if not (
                isinstance(cues, list)
                and cues
                and all(isinstance(cue, str) and re.search(rf"[^\s{INVISIBLE}]", cue) for cue in cues)
            ):
                raise UsageError(f"the cue words for {name} must be a list of words or phrases")
        if bool(self.language) != bool(self.cue_words):
            raise UsageError("--language and --cue-words go together: give the language and your cue words in it")
        if self.extractor == "cues" and (self.thinking or self.language):
            raise UsageError("cues is a fixed, published method: --thinking and --language need --extractor learned")


def check_choice(what: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"unknown {what} {value!r}; choose from {', '.join(choices)}")
