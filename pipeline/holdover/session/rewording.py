"""Tells a rewording of a passage from an invention that borrows its words. Each test finds one way to be false."""

import polars as pl

from holdover.stages.conveyed_negation import contradicts
from holdover.text.lemmas import describe_words, english_words
from holdover.text.tokens import words

# How a claim frames its point. These need no proof.
_FRAMING = """user assistant agent said say told asked wanted wants decided decision chose picked went agreed noted
    found turned reason earlier previously original instead plan planned opted settled cause caused
    explained mentioned concluded problem issue isn doesn didn don won wasn aren couldn wouldn shouldn
    hasn haven"""
FRAMING_WORDS = _FRAMING.split()
_EXACT = (
    r"`[^`]+`|[\w./-]*(?:[0-9_]|[a-z][A-Z]|[A-Z]{2}|\w[./]\w)[\w./-]*|[\p{Ll},;] \p{Lu}\w+"
    r"|(?i:\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|sixty"
    r"|hundred|thousand)\b)"
)
_CLAUSE_END = r"(?i)[;:—]\s|\b(?:because|since|so|but|due to|in order to|to avoid|before|after|unless|until)\b"
_OPPOSITES = (
    ("high higher more above larger bigger maximum", "low lower less fewer below smaller minimum"),
    ("before first", "after last"),
    ("true", "false"),
    ("fast faster", "slow slower"),
    ("enable enabled", "disable disabled"),
    ("pass passes passed", "fail fails failed"),
    ("keep keeps kept add adds added", "remove removes removed drop drops dropped delete deleted rejected"),
)
MIN_CLAUSE_COVERAGE = 0.5
# A claim that repeats this share of its word pairs is a copy, and a new word in a copy is a new fact.
COPIED_FROM = 0.6


def is_doubtful(claims: pl.Series, passages: pl.Series) -> pl.Series:
    """For each claim and the passage that it is like, whether the claim may say something that the passage does not."""
    pairs = pl.DataFrame({"claim": claims, "passage": passages}).with_row_index("pair")
    pairs = pairs.with_columns(ours=words(pl.col("claim")), theirs=words(pl.col("passage")))
    terms = _terms(pairs)
    missing = terms.filter(~pl.col("found"))
    # A name, a number or a piece of code cannot be reworded.
    exact = pl.col("claim").str.extract_all(_EXACT).list.eval(pl.element().str.replace(r"^\S (\p{Lu})", "$1"))
    renamed = words(exact.list.join(" ")).list.set_difference("theirs").list.len() > 0
    foreign = missing.filter(~pl.col("word").is_in(english_words().implode()))
    # A true choice with an invented reason.
    clauses = terms.group_by("pair", "clause").agg(pl.len(), pl.col("found").mean())
    unproved = clauses.filter(pl.col("len") > 1, pl.col("found") <= MIN_CLAUSE_COVERAGE)
    ours, theirs = (_word_pairs(pl.col(side)) for side in ("ours", "theirs"))
    copied = ours.list.set_intersection(theirs).list.len() >= COPIED_FROM * ours.list.len()

    # A pasted block holds any few words somewhere.
    sprawling = pl.col("theirs").list.len() > 40 + 2 * pl.col("ours").list.len()

    asks = pl.col("passage").str.contains(r"\?\W*$") & ~pl.col("claim").str.contains(r"(?i)\?|\bask|\bwhether\b")

    def among(rows: pl.DataFrame) -> pl.Expr:
        return pl.col("pair").is_in(rows["pair"].implode())

    doubts = pairs.select(
        sprawling | asks | renamed | among(foreign) | among(unproved) | (copied & among(missing)) | _reversed()
    )
    compared = (side.str.replace_all(r"(?i)\b(?:rather )?than\b", "instead of") for side in (claims, passages))
    return doubts.to_series() | contradicts(*compared, in_any_part=True)


def _terms(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each content `word` of each claim, with its `clause` and whether its stem is `found` in the passage."""
    clauses = pairs.select("pair", word=pl.col("claim").str.replace_all(_CLAUSE_END, "\n").str.split("\n"))
    ours = clauses.explode("word").with_row_index("clause").with_columns(words(pl.col("word"))).explode("word")
    theirs = pairs.select("pair", word="theirs").explode("word")
    ours, theirs = (side.hstack(describe_words(side["word"]).drop("word")) for side in (ours.drop_nulls(), theirs))
    held = theirs.select("pair", "stem", found=True).unique()
    content = ours.filter(~pl.col("stop"), ~pl.col("word").is_in(FRAMING_WORDS))
    return content.join(held, on=["pair", "stem"], how="left").with_columns(pl.col("found").fill_null(False))


def _word_pairs(listed: pl.Expr) -> pl.Expr:
    return listed.list.eval((pl.element() + " " + pl.element().shift(-1)).drop_nulls()).list.unique()


def _reversed() -> pl.Expr:
    """The claim has one side of a pair of opposites, and the passage has only the other."""

    def has(side: str, listed: str) -> pl.Expr:
        return pl.col(side).list.set_intersection(listed.split()).list.len() > 0

    return pl.any_horizontal(
        has("ours", one) & ~has("ours", other) & has("theirs", other) & ~has("theirs", one)
        for pair in _OPPOSITES
        for one, other in (pair, pair[::-1])
    )
