"""Ways in which a claim says something else than a passage, however many words the two share."""

import polars as pl

from holdover.text.negation import DENIES, MAY_DENY, contradicts
from holdover.text.tokens import words

_EXACT = (
    r"`[^`]+`|[\w./-]*(?:[0-9_]|[a-z][A-Z]|[A-Z]{2}|\w[./]\w)[\w./-]*|[\p{Ll},;] (?:\p{Lu}\w+|[A-HJ-Z]\b)"
    r"|(?i:\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty"
    r"|hundred|thousand)\b)"
)
_ONLY = r"(?i)\b(?:only|just|alone|sole(?:ly)?)\b"
_OPPOSITES = (
    ("high higher more above larger bigger maximum", "low lower less fewer below smaller minimum"),
    ("before first", "after last"),
    ("true", "false"),
    ("fast faster", "slow slower"),
    ("enable enabled", "disable disabled"),
    ("pass passes passed", "fail fails failed"),
    ("keep keeps kept add adds added", "remove removes removed drop drops dropped delete deleted rejected"),
)


def differs_in_fact(pairs: pl.DataFrame) -> pl.Series:
    """For each `pair` of what a claim `said` and a passage's `text`, whose words are `ours` and `theirs`."""
    said, text = pl.col("said"), pl.col("text")
    # A pasted block holds any few words somewhere.
    sprawling = pl.col("theirs").list.len() > 40 + 2 * pl.col("ours").list.len()
    asks = text.str.contains(r"\?\W*$") & ~said.str.contains(r"(?i)\?|\bask|\bwhether\b")
    narrowed = said.str.contains(_ONLY) & ~text.str.contains(_ONLY)
    denies = said.str.contains(DENIES) & ~text.str.contains(MAY_DENY)
    swapped = pl.col("pair").is_in(_swapped(pairs).implode())
    differs = pairs.select(sprawling | asks | narrowed | denies | swapped | _renamed() | _reversed()).to_series()
    return differs | contradicts(pairs["said"], pairs["text"], in_any_part=True)


def _renamed() -> pl.Expr:
    """A name, a number or a piece of code cannot be reworded."""
    exact = pl.col("said").str.extract_all(_EXACT).list.eval(pl.element().str.replace(r"^\S (\p{Lu})", "$1"))
    return words(exact.list.join(" ")).list.set_difference("theirs").list.len() > 0


def _swapped(pairs: pl.DataFrame) -> pl.Series:
    """The pairs in which two words have changed places: "white text on black" for "black text on white"."""
    ours, theirs = (
        pairs.select("pair", word=side)
        .explode("word")
        .filter(~pl.col("word").is_in(["a", "an", "the"]))
        .with_columns(after=pl.col("word").shift(-1).over("pair"))
        .drop_nulls()
        .unique()
        for side in ("ours", "theirs")
    )
    ours, theirs = ours.join(theirs, on=ours.columns, how="anti"), theirs.join(ours, on=ours.columns, how="anti")
    changed = ours.join(theirs.rename({"after": "was"}), on=["pair", "word"])
    return changed.join(changed, left_on=["pair", "after", "was"], right_on=["pair", "was", "after"])["pair"]


def _reversed() -> pl.Expr:
    """The claim has one side of a pair of opposites, and the passage has only the other."""

    def has(side: str, listed: str) -> pl.Expr:
        return pl.col(side).list.set_intersection(listed.split()).list.len() > 0

    return pl.any_horizontal(
        has("ours", one) & ~has("ours", other) & has("theirs", other) & ~has("theirs", one)
        for pair in _OPPOSITES
        for one, other in (pair, pair[::-1])
    )
