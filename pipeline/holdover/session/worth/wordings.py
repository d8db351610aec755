"""The English wordings by which a turn's part in a conversation is known."""

import polars as pl

from holdover.privacy.cues import with_ascii_edges
from holdover.text.negation import DENIES

_MAY_BE_A_LETTER = r"[^\x00-\x7f\u2010-\u203e\u2190-\u245f\u2500-\u2bff]"
# For fewer, compiling a wording twice costs more than it saves.
FEW_TEXTS = 2000


def says(text: pl.Expr, wording: str) -> pl.Expr:
    """As `str.contains`, which a dash or a curly quote would put on its slow engine, for fear that it is a letter."""

    def search(texts: pl.Series) -> pl.Series:
        if len(texts) < FEW_TEXTS:
            return texts.str.contains(wording)
        found = texts.str.contains(with_ascii_edges(wording))
        rows = (texts.str.len_bytes() > texts.str.len_chars()).arg_true()
        rows = rows.filter(texts.gather(rows).str.contains(_MAY_BE_A_LETTER))
        return found.scatter(rows, texts.gather(rows).str.contains(wording)) if len(rows) else found

    return text.map_batches(search, return_dtype=pl.Boolean, is_elementwise=True)


# How the agent asks, offers and guesses.
QUESTION = r"(?i)[?？]\W*$|\?\s*\([^)]*\)\W*$|\b(?:let me know|your calls?|up to you|say the word|tell me which)\b"
CHOOSING = r"(?i)\b(?:which|or|prefer\w*|options?|either|what do you|what would you|how (?:do|would) you|your calls?)\b"
LABEL = (
    r"(?i)^\W*(?:(?:option|approach|alternative|solution|path|choice) #?([a-h1-9])\b|\(?((?-i:[A-H]"
    r"|[a-h]\b))(?:\)|(?-i:[.:]))\W*(?: |$))"
)
OPENS_OPTIONS = (
    r"(?i)\b(?:options?|alternatives?|alternatively|approaches|choices|ways|possib\w+|could|either|ideas|pros|cons"
    r"|trade-?offs?|candidates|(?:we|you|i) can|would you like|want me to|should (?:i|we))\b"
)
ANOTHER_OPTION = r"(?i)^\W*(?:or|alternatively|(?:an|the )?other (?:option|way)|one (?:option|way))\b"
PROPOSES = (
    r"(?i)\b(?:recommend\w*|suggest\w*|propos\w+|would|could|should|consider|lean\w*|if (?:you|we)"
    r"|my (?:pick|vote|take)"
    r"|next steps?|(?:we|you|i) can|if (?:needed|desired))\b|\b(?:i|we|you)['’]d\b|^\W*if\b"
)
URGES = r"^\W*(?:Add|Use|Switch|Move|Make|Replace|Remove|Drop|Keep|Extract|Split|Rename|Create|Try|Put|Change) "
_UNSURE = r"might|maybe|perhaps|probabl[ye]|possibl[ye]|guess|not sure|i wonder|i['’]m thinking"
HEDGED = (
    rf"(?i)\b(?:{_UNSURE}|may|likely|seems?|appears?|looks like|suspect\w*|i think|i bet|could be|must (?:be|have)"
    r"|hypothes\w+|let(?: me|['’]s) (?:try|check|see|look|think|reconsider))\b|^\W*(?:(?:but|oh"
    r"|no),? )?(?:wait|hmm|unless)\b"
)
# How anyone says that a matter is settled, or that a thing is done.
SETTLES = (
    r"(?i)\b(?:(?:i|we)(?:['’]ve| have| had)? (?:now |also |already |deliberately )?"
    r"(?:decided|chose|chosen|picked|selected|agreed|settled|opted|went|gone|ruled|rejected|switched|dropped|kept|left)"
    r"|(?:i|we)(?:['’]ll| will|['’]re| are|['’]m| am) (?:not )?(?:us|go|keep|stick|stay|switch|drop|skip|leav|tak)\w*"
    r"|let['’]?s (?:use|go with|keep|stick|stay|switch)|going with|sticking with|ruled out|(?:\w*[^\Wt]"
    r"|\w+[^\Wi]t)\W* stays|the (?:decision|fix) is)\b"
    r"|^\W*(?:decision|decided|locked|agreed)\b"
)
NARRATES = r"(?i)\b(?:let me|let['’]s|i need to|i['’]ll|i see|i can see)\b|^\W*(?:now|next)\b"
GIVES_WHY = (
    r"(?i)\b(?:because|since|so that|to (?:avoid|prevent)|otherwise|due to|root cause|deliberate\w*|on purpose)\b"
)
CHANGES = r"(?i)\b(?:instead|actually|no longer|after all|revert\w*|switch\w*|scrap|chang\w+ (?:of plan|my mind))\b"
# It points at something that came before it.
LEANS = r"(?i)^\W*(?:it|its|this|that|these|those|they|so|but|and|also|then|because|since|which|instead|both|same)\b"

# How the user replies.
AGREES = (
    r"(?i)^\W*(?:y|yes|yeah?|yep|yup|ok(?:ay)?|sure|agreed?|approved?|lgtm|sgtm|go ahead|do (?:it|that|this)|please do"
    r"|proceed|(?:sounds|looks) (?:good|great)|let['’]?s do (?:it|that|this))\b"
)
REFUSES = (
    r"(?i)^\W*(?:(?:no|stop|wait)\s*(?:[^\w\s]|$)|(?:nope|nah|neither|none of|hold on|no thanks|no need|revert|undo)\b"
    r"|no (?:we|i|you|that|this|it|instead|let|do|don|please|just|use)\b"
    r"|(?:don['’]?t|do not|not|let['’]?s not)(?: \w+)? ?(?:that|this|it|yet|now|\W*$))"
)
# The few words that a denial is about.
DENIED = r"(?i)\b(?:don['’]?t|not|no|never|instead of|rather than|drop|skip|forget)(?: [\w`-]+){1,3}"
RESERVED = rf"{DENIES}|\b(?:but|except|instead|rather|dont|skip|leave|keep|or)\b|\?"
PICKS = (
    r"(?i)\b(?:option|approach|alternative|solution) #?([a-h1-9])\b"
    r"|^\W*(?:(?:ok|yes|let['’]?s|go|with|do|use|try)\W+)*(?-i:([1-9A-H]|[b-h]))(?:\W*$|[,:)] | please| is\b)"
)
CORRECTS = (
    rf"{REFUSES}|^\W*(?:no|actually)\b"
    r"|\b(?:don['’]?t|do not|shouldn['’]?t|should not|never|instead|rather|no need|i (?:meant|said|prefer)"
    r"|(?:that|this|it)(?:['’]s| is) (?:wrong|not))\b"
)
MUSES = rf"(?i)\b(?:{_UNSURE}|hmm+|thoughts?|thinking|how about|what about|don['’]?t (?:know|understand|see|get))\b|\?"
STANDS = (
    r"(?i)\b(?:never|always|must|prefer|every|whenever|from now on|going forward|in (?:the )?future|make sure|ensure"
    r"|remember|don['’]?t want)\b|(?:^\W*|[,;:] |\b(?:please|and|but) )(?:don['’]?t|do not|avoid|only|no"
    r"|keep|use|stick)\b"
)
# How a sentence opens that is no order.
REMARKS = r"(?i)^\W*(?:i|we|you|it|the|this|that|there|so|but|and|although|also|ok|yes|explain|tell|show|propose)\b"
PASSING = r"(?i)\b(?:for now|now,|right now|yet|later|today|this time|let['’]?s)(?:\b| )"
# The next step, which is over a minute later.
ROUTINE = r"(?i)\b(?:commit\w*|push\w*|merg\w+|proceed|continue|go on|go ahead|ready)\b"
OUTPUT = (
    r"^\W*(?:\d{4}[-/]\d\d|\d\d:\d\d|[$❯] |(?i:error|warning|info|debug|fatal)\b[\]:\[])|[⏺⎿│●✗✓]|\w+\.\w+:\d+"
    r"""|\{"\w+":|\S {3,}\S"""
)
