"""The what and the why of a sentence that holds both."""

import polars as pl

_OPENING = r"^[^A-Za-z`]*(?i-u:(?:so|but|and|actually),? )?"
_GROUND = r"(?i-u:because|since|given(?: that)?|due to|to (?:avoid|prevent))"
_SPEAKER = r"(?:I|[Ww]e|[Ll]et)(?:['’][a-z]+)? "
_WHAT, _WHY = r"(?<what>.{8,}?)[ ,]*", r"(?<why>.{8,})"
# "Since v2" and "since yesterday" tell the time.
_SINCE_WHEN = r"(?i-u)\bsince (?:v?[0-9]|(?:version|release|commit|yesterday|last|day) )"
# "Not because it is quick" gives no reason, and "the trouble is because" no choice.
_EMPTY_BECAUSE = r"(?-u:\b)(?:not|is|was|['’]s)(?: just| only| simply)? because"


def _joined_by(joint: str) -> str:
    return f"^{_WHAT}[ ,(—–][*_]*(?:{joint})[*_]* {_WHY}"


# Each form, and what rules it out. The first that fits is taken, so the plainest come first.
# A dash or a colon is no joint: what follows one is too often a detail, or the choice itself.
_FORMS = {
    rf"{_OPENING}{_GROUND} (?<why>.{{8,}}?), (?<what>{_SPEAKER}.{{4,}})": _SINCE_WHEN,
    rf"{_OPENING}{_GROUND} (?<why>(?:[^,(]|\([^)]*\)){{8,}}), (?<what>.{{8,}})": _SINCE_WHEN,
    rf"{_OPENING}[Tt]he reason (?:why )?(?<what>{_SPEAKER}.{{4,}}?) (?:is|was) (?:that|because) {_WHY}": None,
    rf"^{_WHAT} not because .*? but because {_WHY}": None,
    _joined_by("because(?: of)?"): _EMPTY_BECAUSE,
    _joined_by("since|so that|due to|given that|to avoid|to prevent"): _SINCE_WHEN,
    rf"^(?<why>.{{8,}}?)(?:[,;]| ?[—–]) ?(?:so|therefore|which is why) (?<what>{_SPEAKER}.{{4,}})": None,
    rf"{_OPENING}(?<what>{_SPEAKER}[^—–:;]{{4,}}?)(?:,? so|, as) {_WHY}": None,
}


def halves(texts: pl.Series) -> pl.DataFrame:
    """The `what` and the `why` of "X because Y", "Y, so I will X" and the like, word for word; else two nulls."""
    text = pl.col("text")
    found = texts.to_frame("text").select(
        (pl.when(~text.str.contains(unless)).then(text) if unless else text).str.extract_groups(form).alias(form)
        for form, unless in _FORMS.items()
    )
    return found.select(pl.coalesce(pl.all().struct.field(half)).alias(half) for half in ("what", "why"))


def with_halves(statements: pl.DataFrame) -> pl.DataFrame:
    """Add the `halves` of each reason that explains itself, and nulls to the other statements."""
    whole = statements.filter(pl.col("explains") == pl.col("item_id"))
    found = halves(whole["text"]).with_columns(whole["sentence"])
    return statements.join(found, on="sentence", how="left", maintain_order="left")
