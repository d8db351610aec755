"""The words that deny, and whether one English sentence denies what another says in much the same words."""

import polars as pl

from holdover.text.lemmas import describe_words
from holdover.text.sentences import MAX_SENTENCE_BYTES
from holdover.text.tokens import words

_NOT = ("not", "never", "no", "nor", "neither", "cannot")
_INSTEAD = r"avoid(?:s|ing)?|without|instead of|rather than"
# There are no rules for what a denial covers in another language, so one of these denies its whole sentence.
DENIAL_WORDS = (*_NOT, "non", "ne", "nicht", "kein", "keine", "nie", "nunca", "não", "niet", "geen", "не")
# A sentence with the first surely denies something, and one without the second surely does not.
DENIES = rf"(?i)\b(?:{'|'.join(_NOT)}|none|nothing|against|forb[aio]d\w*|objected|refus\w+|reject\w*)\b|n['’]t"
MAY_DENY = rf"{DENIES}|\b(?:{_INSTEAD}|instead|rather|avoided|objects|unable|lack\w*|missing)\b"

# These deny the rest of their clause.
_DENIES_NEXT = (
    rf"(?-u:\b)(?:(?:did|was|were) not|{'|'.join(_NOT)}"
    r"|(?:do|does|did|wo|ca|is|are|was|were|should|would|could|must|has|have|need|sha)n'?t"
    rf"|{_INSTEAD}|stop using|stopped using"
    r"|(?:decided|opted|voted|advise[sd]?|recommend(?:s|ed)?) against"
    r"|(?:refuse[sd]?|decline[sd]?|unable) to|refrain from)(?-u:\b)"
)
# These deny their clause from either end: "rejected Redis", "Redis was rejected".
_VERDICT = (
    r"(?-u:\b)(?:rejected|ruled? out|abandoned|avoided|forbidden|prohibited|banned|disallowed|vetoed"
    r"|off the table|out of the question)(?-u:\b)"
)
_NOT_ALLOWED = r"(?:n't| not| never| no longer)[*_]* (?:allowed|permitted|acceptable|an option)(?-u:\b)"
# What only adds stress: "do _not_ use", "do not, under any circumstances, use".
_STRESSED = r"(?:(?-u:\b)_{1,2}(not|never)_{1,2}(?-u:\b)|(not|n't|never), (?:ever|(?:under|for|in|on|at) any \w+),)"
# These have a "not", and affirm.
_AFFIRMS = r"(?-u:\b)(?:(?:do not|don't|never) (?:forget|hesitate) to |not only ([^.;]*? but ))"
# "Chose A over B", "switched from B to A" and "replaced B with A" deny B too.
_PREFERS = r"(?-u:\b)((?:cho+s|prefer|pick|select|favou?r|going with|went with)[^,;:]*?) over "
_REPLACES = r"(?-u:\b)(?:(?:switch|migrat)\w* from ([^,;:]+?) to|replac(?:e[sd]?|ing) ([^,;:]+?) with) "
_KEEPS = rf"(?:not|n't|never) (?:to )?{_REPLACES}"
# `x is not None` denies nothing.
_IN_CODE = r"(`\w[^`]*? (?:is|if)) not "
# `--no-wait` denies one word.
_PREFIX = r"(?-u:\b)no-([a-z]+)"
# "The budget did not count the prompt" reports the fault that "count the prompt" mends. "We did not" tells of a choice.
_OWN_CHOICE = r"(?-u:\b)((?:i|we) )did ?n[o']?t "
_REPORT = r"^(?:did|was|were) ?n[o']?t "
_DENIAL = f"{_DENIES_NEXT}|{_VERDICT}"
_CLAUSE_END = (
    r"[,;:()|—–]|\s-+\s|[.!?]\s"
    r"|(?-u:\b)(?:because|due to|since|so|but|and|which|when|if|unless|until|while|then)(?-u:\b)"
)
# A clause with one of these may deny in its own way ("removed Redis", "only staging"), so it counts for neither side,
# unless that very word is denied: "remove Redis" against "do not remove Redis".
_UNCLEAR = (
    r"^(?:remov|drop|replac|delet|skip|revert|switch|exclud|ignor|disabl|prevent|lack|fail|defer|eliminat"
    r"|omit|block|mis|chang|old|only|from|over|before|unnecessary|unused|unchanged|wrong|zero|none|nothing"
    r"|stop$|vs$|versus)"
)


def contradicts(ours: pl.Series, theirs: pl.Series, *, in_any_part: bool = False) -> pl.Series:
    """For each two sentences, whether one denies the main point of the other, or else any part of it."""
    texts = pl.DataFrame({"ours": ours, "theirs": theirs}).with_row_index("pair")
    texts = texts.filter(pl.all_horizontal(pl.col("ours", "theirs").str.len_bytes() <= MAX_SENTENCE_BYTES))
    texts = texts.with_columns(_plain(pl.col("ours", "theirs")))
    suspects = texts.filter(pl.any_horizontal(pl.col("ours", "theirs").str.contains(_DENIAL)))
    stems = _stems(suspects.unpivot(index="pair", variable_name="side", value_name="text"))
    return pl.int_range(len(ours), dtype=pl.UInt32, eager=True).is_in(_opposed_pairs(stems, in_any_part).implode())


def stances(texts: pl.Series) -> pl.DataFrame:
    """The content `word`s and `stem`s of each `row`, the number of their `clause`, and whether it has them `denied`."""
    rows = texts.to_frame("text").with_row_index("pair").with_columns(_plain(pl.col("text")), side=pl.lit("ours"))
    return _stems(rows).select("word", "stem", "denied", row="pair", clause="number")


def _plain(text: pl.Expr) -> pl.Expr:
    return (
        text.str.to_lowercase()
        .str.replace_all("’", "'", literal=True)
        .str.replace_all(_STRESSED, "$1$2")
        .str.replace_all(_AFFIRMS, "$1")
        .str.replace_all(_NOT_ALLOWED, " forbidden")
        .str.replace_all(_IN_CODE, "$1 ")
        .str.replace_all(_PREFIX, ", no $1,")
        .str.replace_all(_OWN_CHOICE, "${1}do not ")
        .str.replace_all(_PREFERS, "$1 instead of ")
        .str.replace_all(_KEEPS, " keep $1$2, not ")
        .str.replace_all(_REPLACES, "not $1$2, ")
    )


def _stems(texts: pl.DataFrame) -> pl.DataFrame:
    """The content stems of each clause, and whether the clause denies or affirms them."""
    clause = pl.col("clause")
    split = (
        pl.col("text")
        # A denial can head what it denies: "Ruled out: X", "Does not handle: X".
        .str.replace_all(f"({_VERDICT}|^[* ]*[a-z]* ?n[o']t [a-z]+)[*: ]+", "$1 ")
        .str.replace_all(_CLAUSE_END, "\n")
        # What stands ahead of an arrow is often how things were before.
        .str.replace_all("→| [-=]> ", " before\n")
        .str.replace_all(_DENIES_NEXT, "\n$0")
        .str.split("\n")
    )
    found = (
        texts.select("pair", ours=pl.col("side") == "ours", clause=split)
        .explode("clause")
        .select(
            "pair",
            "ours",
            number=pl.int_range(pl.len()),
            denied=clause.str.contains(_DENIAL),
            reported=clause.str.contains(_REPORT),
            word=words(clause.str.replace_all(_DENIAL, "")),
        )
        .explode("word", empty_as_null=False)
    )
    denied = pl.col("denied")
    unclear = pl.col("word").str.contains(_UNCLEAR) & ~denied.any().over("pair", "stem")
    return (
        found.hstack(describe_words(found["word"]).drop("word"))
        .with_columns(unclear=unclear)
        .with_columns(affirmed=~denied & ~pl.col("unclear").any().over("number"))
        .filter(~pl.col("stop"))
    )


def _opposed_pairs(stems: pl.DataFrame, in_any_part: bool) -> pl.Series:
    denied, flipped = pl.col("denied"), pl.col("flipped")
    other = (
        stems.lazy()
        .group_by("pair", "stem", ours=~pl.col("ours"))
        .agg(also_denied=denied.any(), flipped=pl.col("affirmed").any() & ~denied.any())
    )
    sizes = other.group_by("pair", "ours").agg(other_size=pl.len())
    shared = other.group_by("pair", "stem").len().group_by("pair").agg(shared=(pl.col("len") == 2).sum(), both=pl.len())
    denials = (
        stems.lazy()
        .with_columns(
            ahead=pl.int_range(pl.len()).over("pair", "ours"),
            # "The new file instead of the old file" denies no file.
            counts=~pl.col("affirmed").any().over("pair", "ours", "stem"),
        )
        .filter(denied)
        .join(other, on=["pair", "ours", "stem"], how="left")
        .group_by("pair", "ours", "number")
        .agg(
            (flipped & pl.col("counts")).sum(),
            pl.col("also_denied", "reported").any(),
            pl.col("ahead").min(),
            len=pl.col("counts").sum(),
        )
        .filter(flipped > 0)
        .join(sizes, on=["pair", "ours"])
        .join(shared, on="pair")
    )
    # Two shared words in three are often a name, with the third as the thing denied.
    most = 0.5 if in_any_part else 0.7
    plain = ~pl.col("also_denied") & ((flipped > most * pl.col("len")) | (flipped > pl.col("other_size") / 2))
    large = (pl.col("shared") >= pl.col("both") / 2) | (flipped >= pl.col("other_size") / 3)
    # A report of a fault, or a few words late in a long sentence, deny only a sentence that says little else.
    added = pl.col("other_size") - pl.col("shared")
    aside = (pl.col("reported") & (added > 1)) | ((pl.col("ahead") > 2 * flipped + 1) & (added > 0))
    central = (large & ~aside) | in_any_part
    swapped = pl.col("ours").n_unique() == 2
    return denials.group_by("pair").agg(opposed=(plain & central).any() | swapped).filter("opposed").collect()["pair"]
