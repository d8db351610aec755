"""Textbook wordings and plain orders. They always get their classes, whatever the networks make of the other words.

The table stays short on purpose: a miss of the networks is mended with labels, not with another pattern.
"""

import polars as pl

from holdover.settings import CLASSES

_START = r"^[^a-z0-9`]*(?:(?:so|ok|yes|no|and|but|also|please|then|important|note)[*_]*[,:]?[*_]* )*"
_WE = rf"(?:{_START}|[,;:] (?:and |so |but )?)(?:i|we)(?:'ve|'ll|'m|'re| have| am| are| will)? "
_CHOSE = r"(?:decided[ *]+(?:on|to)|chose|opted (?:for|to)|settled on|went with|going with|picked)\b"
_INSTEAD = r"\b(?:instead of|rather than)\b"
_WHY = r"\b(?:because|since|so that|due to)\b"
# A verb as in an order, so not in -s or -ed: "Always fails on CI" and "Never worked here" only report.
_VERB = r"(?:`|[a-z-]*(?:[a-ce-rt-z]|[asu]s|[a-df-z]d|eed) )"

# Each wording, and the classes that it gives.
WORDINGS = {
    rf"{_WE}{_CHOSE}|{_START}(?:going with|(?:we will|we'll|let's) (?:use|stick with|go with))\b": ("decision",),
    r"^[*_]*decision[*_]*:[*_]* \S": ("decision",),
    rf"{_WE}{_CHOSE}.*{_INSTEAD}|{_START}(?:we will |we'll |let's )?use\b.*{_INSTEAD}": ("decision", "rejected"),
    rf"\b{_CHOSE}(?:.*{_INSTEAD}|[^,;:]*(?: over|, not)\b).*{_WHY}": ("decision", "rejected"),
    rf"{_WE}(?:ruled (?:\S+ )?out|rejected|abandoned|decided (?:against|not to))\b": ("rejected",),
    rf"{_WE}(?:won't|not|will not|not going to) (?:use|be using)\b": ("rejected",),
    r"\b(?:is|are|was|were|been) (?:off the table|ruled out)\b": ("rejected",),
    rf"{_START}the (?:reason (?:for|why|we|i|is)|root cause (?:is|was))\b": ("reason",),
    rf"{_START}(?:you (?:should|must) |make sure (?:you|to) )?(?:never|always) {_VERB}": ("constraint",),
    rf"{_START}(?:do not|don'?t) (?:ever|add|use|change|modify|touch|edit|commit|push|delete|remove) ": ("constraint",),
    rf"{_START}(?:all .* must be |keep\b.*\b(?:unchanged|at or (?:below|above)|at all times)\b)": ("constraint",),
    r"\bmust (?:never|always)\b|\b(?:from now on|under no circumstances)\b": ("constraint",),
}


def _says(*wordings: str) -> pl.Expr:
    # ASCII word edges keep the regular expression on its fast engine.
    pattern = "|".join(wordings).replace("'", "['’]").replace(r"\b", r"(?-u:\b)")
    return pl.col("text").str.contains(f"(?i){pattern}")


def is_plain() -> pl.Expr:
    """One pass that leaves few sentences for `plain_classes`. A question settles nothing."""
    return _says(*WORDINGS) & ~pl.col("text").str.ends_with("?")


def plain_classes(from_user: pl.Expr) -> list[pl.Expr]:
    """For a sentence that `is_plain`, a flag for each of the CLASSES."""
    found = {name: _says(*(wording for wording, given in WORDINGS.items() if name in given)) for name in CLASSES}
    found["constraint"] &= from_user
    found["reason"] |= (found["decision"] | found["rejected"] | found["constraint"]) & _says(_WHY)
    return [flag.alias(name) for name, flag in found.items()]
