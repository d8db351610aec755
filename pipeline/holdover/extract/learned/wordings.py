"""Wordings so plain that they always get their class, whatever the fitted model makes of the other words."""

import polars as pl

_WE = r"(?:i|we)(?:'ve|'ll|'d|'m|'re| have| had| am| are| will| would)?(?: also| therefore| then| finally| ultimately)?"
_FILLER = r"(?:(?:so|ok|okay|yes|no|and|but|also|please|then|in the end|for now|from now on),? )*"
_START = rf"^[*_]*{_FILLER}"
_CLAUSE = rf"(?:{_START}|[,;:] (?:and |so |but )?)"
_THEN = r"(?:[,;:—] ?| but )(?:(?:but|so|just|please) )*"
_WHY = r"\b(?:because|since|so that|due to)\b"

_CHOOSE = (
    rf"(?:{_CLAUSE}(?:{_WE} (?:decided (?:on|to|that)|chose|chosen|opted|settled on|went with|going with|go with)"
    r"|(?:we will|we'll|let's) (?:use|stick with|go with)|going with|decided (?:on|to)|opted for"
    r"|(?:the|my|our) decision is to)\b|^[*_]*decision[*_]*:[*_]* \S)"
)
_REPLACE = rf"{_START}(?:(?:we will|we'll|let's) \w+|use|(?:i|we) (?:will use|picked))\b.* (?:instead of|rather than) "
# A choice, what it beat and why leave no doubt, whoever chose and whatever stands around them.
_WEIGHED = (
    r"\b(?:decided[\s*]+(?:on|to)|chose|opted[\s*]+(?:for|to)|settled[\s*]+on|went[\s*]+with|(?:i|we) picked)\b"
    rf"(?:.*\b(?:instead\s+of|rather\s+than)|[^,;:]*(?: over|, not))\b.*{_WHY}"
)
_REFUSE = (
    rf"(?:{_CLAUSE}(?:{_WE} (?:ruled (?:\S+ )?out|rejected|abandoned|decided (?:against|not to)|(?:chose|opted) not to)"
    r"|(?:let's not|(?:i|we) (?:won't|will not)|(?:i'm|i am|we're|we are) not going to) (?:use|be using|adopt|go with)"
    r"|(?:i would|i'd) avoid|ruled out)\b"
    r"|\b(?:(?:is|are|was|were|been) (?:off the table|ruled out)|considered (?:and|but) (?:dropped|rejected))\b"
    r"|^[*_]*rejected\b.*\bbecause\b"
    rf"|{_START}(?:i|we) tried\b.*\bbut\b.*\b(?:did not|didn't|does not|doesn't) work\b)"
)
# Here the word only describes: "Rejected requests are retried because...".
_REJECTED_THINGS = r"^[*_]*rejected [a-z]+s (?:are|were|get|go|will|can|must|should) "
# With more between the two, it mostly tells of a state: "The test stays red because...".
_STAND = r"\b(?:wins?|stays?(?: as (?:it )?is| in place| put| unchanged)?),? because\b"
_EXPLAIN = rf"{_START}(?:the (?:reason|rationale) (?:for|why|we|i|is)\b|the root cause (?:is|was) \w)"
# A rule often comes behind a sign or a label: "IMPORTANT: never...".
_RULE_START = rf"""^[^a-z0-9`"]*(?:(?:important|critical|note|rule|reminder|remember)[*_]*[:,!][*_]* )?{_FILLER}"""
# Not a word in -s or -ed, which is no order: "Always fails on CI", "Always signed commits".
_COMMAND = r"(?:`|[a-z-]*(?:[a-ce-rt-z]|[asu]s|[a-df-z]d|eed|mbed) )"
_ORDER = rf"{_RULE_START}(?:you (?:should|must) |make sure (?:you|to) )?(?:never(?:, ever,)?|always) {_COMMAND}"
# These open like an order. They are left to the model.
_LIKE_ORDER = r"(?:never mind|(?:never|always) (?:the|an?|[a-z]*[aeiouy][a-z]*ing))\b"
_NO_ORDER = _RULE_START + _LIKE_ORDER
# And these surely tell what happens.
_HAPPENS = (
    r"(?:never [a-z]+(?:[ac-df-z]|[a-ln-z]b)ed |(?:never|always) (?:"
    r"been|had|has|was|did|does|got|seen|saw|heard|knew|thought|ran|said|meant|found|made|came|went|gonna|tried"
    r"|met|felt|understood|wrote|took|gave|broke"
    r"|(?:fail|crash|hang|happen)(?:e?s|ed|ing)|works|uses|returns|throws|shows|gives|gets|getting|seeing|ends|times"
    r"|finishes|completes|starts|loads|takes|says|the same (?:error|problem|issue)|happy|glad|good to|nice to)\b)"
)
_TELLS = (
    rf"(?:{_HAPPENS}|(?:do not|don'?t) (?:really |quite |even )?"
    r"(?:know|understand|recall|remember (?:what|why|how|if|whether)"
    r"|get (?:it|why|what|how)|have (?:access|time|a clue|any idea|(?:an?|any) (?:strong )?(?:opinion|preference))"
    r"|suppose you|feel strongly|(?:care|mind) (?:much|either way|which|whether|at all))\b)"
)
_REPORT = _RULE_START + _TELLS
# Here too an "I" is left out, but the sentence can still turn something down: "Don't think we need a cache".
_THINKS = (
    r"(?:do not|don'?t) (?:really )?(?:think|believe) "
    r"(?:so(?:[,.!]|$)|(?:i|we|they|there|(?:it|this|that)"
    r"(?:'s| (?:is|was|will|would|should|can|has|does|did|matters|works|helps)))\b)"
)
_OPINION = rf"(?:{_RULE_START}|{_REPORT}.*{_THEN}){_THINKS}"
# A report or an opinion can lead up to a rule: "Don't know why, but never use that port". The model then decides.
_THEN_ORDER = rf"{_THEN}(?:(?:never|always) {_COMMAND}|(?:do not|don'?t) [a-z]+ )"
# Or it goes on in the same vein: "Never seen that, don't know why".
_THEN_NO_ORDER = rf"{_THEN}(?:{_TELLS}|{_THINKS}|{_LIKE_ORDER})"
_CIRCUMSTANCE = (
    r"(?:never|always) (?:with|without|on|in|at|for|from|under|during|before|after|when|while|if|until"
    r"|here|there|locally|twice|this|that|like)\b"
)
# A clause without a verb borrows that of a report before it: "Always hangs here, but never with the cache".
_SAME_VERB = rf"({_HAPPENS}.*?)(?:(?:[,;:—] ?(?:but |just )?| but ){_CIRCUMSTANCE}[^,;:—]*)+"
# Unless its own verb only comes late: "..., but always before a commit run the linter". A short word before the verb
# is mostly a subject or an article: "when I run it", "after a push".
_UP_TO_VERB = rf"{_THEN}{_CIRCUMSTANCE}[^,;:—]*(?:[a-z`]{{4}}|,|\b(?:ci|pr|end)) "
_VERB_OR_NOUN = (
    r"(?:use|edit|change|update|bump|check|call|read|write|log|store|drop|commit|push|merge|rebase|deploy"
    r"|restart|retry)"
)
_LATE_VERB = rf"(?:{_VERB_OR_NOUN}|add|touch|ask|tell|keep|make|clean|delete|remove|skip|take)"
_LATE_ORDER = (
    rf"{_THEN}{_CIRCUMSTANCE} any (?:reason|point|time|account)\b"
    rf"|{_UP_TO_VERB}(?:{_LATE_VERB}|(?:re-?)?run) (?:`|(?:the|an?|all|it|tests)\b)"
)
# With no such object, "run" is no order ("when the tests run alone"), and the other words may be nouns:
# "on the first call", "when the health check passes", "after a clean restart of the pod".
_BARE_LATE_ORDER = rf"{_UP_TO_VERB}{_LATE_VERB} "
_AS_NOUN = (
    r"\b(?:(?:an?|the|my|our) (?:first|second|third|last|next|same|previous|latest|single|clean|fresh|full|manual)"
    rf"|(with|when|if|while) (?:an?|the) [a-z]*[a-rt-z]) {_VERB_OR_NOUN} "
    rf"|\b{_VERB_OR_NOUN} (?:(?:of|is|was|yesterday|last (?:night|week|month))\b|(?:en|dis)abled([.,]|$))"
)
# The labelled logs hold next to none of these two kinds, so the model cannot have learned them.
_PERMISSION = (
    rf"{_RULE_START}(?:(?:ask|check with|confirm with)(?: me| us)?(?: first)?"
    r"(?: for (?:permission|approval|confirmation))? before (?:you|any|each|every|[a-z]+ing) "
    r"|(?:no(?: [a-z]+){1,2}|(?:do not|don'?t) [^,;]+) without "
    r"(?:asking|(?:my|our) (?:explicit )?(?:approval|permission|consent|ok))\b"
    r"|you(?: are not|'re not| aren't| are never) (?:allowed|permitted) to )"
    r"|\b(?:is|are) (?:strictly )?(?:off[ -]limits|(?:forbidden|banned|prohibited) in (?:this|our) )"
)
# With its object, as the bare verb may be a noun: "Update fails after every push".
_CHORE = r"(?:(?:please|also|always) )*(?:(?:(?:re-?)?run|update|add|bump) (?:`|(?:the|all|it) )|make sure )"
_EACH = r"(?:before|after) (?:each|every) (?:commit|push|change|edit|step|task|merge|release|pr)\b"
_WHENEVER = r"(?:whenever|(?:each|every|any) time) you (?:add|change|edit|modify|touch|finish|create|remove|commit)\b"
_ROUTINE = rf"{_RULE_START}(?:(?:{_WHENEVER}[^,;]*|{_EACH}), {_CHORE}|{_CHORE}(?:\S+ ){{0,3}}{_EACH})"
# These need no object, so nothing may follow: "Push after every commit is slow".
_GIT_ROUTINE = rf"{_RULE_START}(?:commit|push|rebase)(?: and (?:commit|push))? {_EACH}(?:,? please)?[.!*_]*$"
# Only what nobody reports the lack of. "No new errors" and "No tests" tell how things are.
_BAN = (
    rf"{_RULE_START}no (?:(?:new|more|extra|additional|external|third[ -]party) (?:dependencies|deps|libraries)"
    r"|emojis?|hacks|workarounds|force[ -]push(?:es|ing))(?:,? (?:please|allowed|ever))?[.!*_]*$"
)
# Not before "to" or "in", where the verb may be a noun: "Only change to the config was the port".
_LIMIT = (
    rf"{_RULE_START}only (?:ever )?(?:touch|edit|modify|change|use|commit|push) "
    r"(?:`|(?:the|files|code|what|when|after|if) )"
)
_RULE = (
    rf"(?:{_RULE_START}(?:"
    r"(?:do not|don'?t) (?:ever|add|use|rename|change|modify|touch|edit|store|commit|push|delete|remove|introduce) "
    r"|i (?:never|always) want you |going forward\b|in (?:the )?future, (?:please|always|never|do not|don't) "
    r"|keep\b.*\b(?:unchanged|at or (?:below|above)|at all times|below|under)\b|all .* must )"
    r"|\bmust (?:never|always|not)\b|\bfrom now on\b|\b(?:under no|never under any) circumstances\b"
    rf"|{_PERMISSION}|{_ROUTINE}|{_GIT_ROUTINE}|{_BAN}|{_LIMIT})"
)
# A guess at what has happened, a word to go on and a pasted refusal have a rule's words too.
_NO_RULE = (
    r"\bmust (?:not |never )?have (?:been|run|got|gone|seen|[a-z]+ed (?:the|it|yet))\b"
    rf"|{_RULE_START}keep (?:going|looking|searching|digging|trying|reading|working) "
    r"|\b(?:allowed|permitted) to (?:access|perform|view) this (?:resource|page|action|operation)\b"
)
_PLAIN = (_CHOOSE, _REPLACE, _WEIGHED, _REFUSE, _STAND, _EXPLAIN, _ORDER, _REPORT, _OPINION, _RULE)
_SECOND_CLAUSE = (_THEN_ORDER, _THEN_NO_ORDER, _SAME_VERB, _LATE_ORDER, _BARE_LATE_ORDER, _AS_NOUN)
PATTERNS = (*_PLAIN, _REJECTED_THINGS, _NO_ORDER, _NO_RULE, *_SECOND_CLAUSE)


def _regex(pattern: str) -> str:
    # ASCII-only matching keeps the fast engine; the dot and the apostrophe must still match any character.
    return "(?i)" + pattern.replace("'", "['’]").replace(r"\b", r"(?-u:\b)").replace(r"\w", "[a-z]")


def _says(pattern: str) -> pl.Expr:
    return pl.col("text").str.contains(_regex(pattern))


def may_be_plain() -> pl.Expr:
    """One pass that leaves few sentences for `plain_classes`."""
    return _says("|".join(_PLAIN)) & ~pl.col("text").str.ends_with("?")


def holds_rule() -> pl.Expr:
    """Whether a sentence has a rule's wording, which outweighs `is_report` and `is_opinion`."""
    rest = pl.col("text").str.replace_all(_regex(_SAME_VERB), "${1}")
    # The comma that is left can still open the next clause.
    rest = rest.str.replace_all(_regex(_THEN_NO_ORDER), ",")
    # Another noun takes its place, as a verb can still follow: "before the first commit update docs".
    verbs_only = pl.col("text").str.replace_all(_regex(_AS_NOUN), "${1} thing ${2}")
    late = _says(_LATE_ORDER) | verbs_only.str.contains(_regex(_BARE_LATE_ORDER))
    return _says(_RULE) | late | rest.str.contains(_regex(_THEN_ORDER))


def is_report(from_user: pl.Expr) -> pl.Expr:
    """Whether a sentence opens like a rule, but tells what happens."""
    return from_user & _says(_REPORT)


def is_opinion() -> pl.Expr:
    """Whether a sentence opens like a rule, but tells what the speaker thinks."""
    return _says(_OPINION)


def plain_classes(from_user: pl.Expr) -> list[pl.Expr]:
    """Whether a sentence that `may_be_plain` surely is a decision, a rejection, a reason, a constraint."""
    refused, weighed = _says(_REFUSE) & ~_says(_REJECTED_THINGS), _says(_WEIGHED)
    chosen = (_says(f"{_CHOOSE}|{_REPLACE}") & ~refused) | _says(_STAND) | weighed
    rejected = refused | weighed | (chosen & _says(r" (?:instead of|rather than) |\bchose\b.* over "))
    ordered = _says(_ORDER) & ~_says(f"{_NO_ORDER}|{_REPORT}")
    constraint = from_user & (ordered | (_says(_RULE) & ~_says(_NO_RULE)))
    reason = _says(_EXPLAIN) | ((chosen | rejected | constraint) & _says(_WHY))
    return [
        chosen.alias("decision"),
        rejected.alias("rejected"),
        reason.alias("reason"),
        constraint.alias("constraint"),
    ]
