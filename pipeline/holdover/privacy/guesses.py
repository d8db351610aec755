"""Whether a word could be a secret, going by the word alone. How much it takes depends on the cue beside it."""

import re

# The patterns below are not tried on longer words, where they would be slow.
_LONGEST_ORDINARY = 200
_SIGN = re.compile(r"[!@#$%^&*?+]")
_SWITCH = re.compile(r"(?=[A-Za-z][0-9]|[0-9][A-Za-z])")
_HUMP = re.compile(r"[a-z][A-Z]")
_ORDINARY = re.compile(
    r"""
    (?:~|\.{0,2}|[A-Za-z]:)[/\\].* | .*://.* | --?[a-z][a-z0-9-]* | [\w.*@-]+(?:/[\w.*@-]*){2,}   # paths, URLs, flags
  | [\w./*-]+\.[a-z]{1,5}(?:[:#]L?[\d:L-]+)? | [\w.+-]+@[\w-]+(?:\.[\w-]+)+               # files, hosts, mail addresses
  | \$[A-Z_][A-Z_0-9]* | \$[a-z_]+ | %\w+% | [@&*!#]+[A-Za-z_./-]+ | \#\d+                # variables and references
  | (?:[\w/@.-]+[@-])?[v^~]?\d+(?:\.[\dx]+)+[\w.+-]*                                      # versions
  | [~+$-]?[\d.,/+-]+(?:[A-Za-z]{1,2}|[KMG]i?B|%|-?(?:bit|byte|char|day|hour|min|sec|line|token|digit)[a-z]*)\+?
  | \d{4}-\d\d-\d\d[T\d:.Z+-]*
    """,
    re.VERBOSE,
)
# Names of the trade that have a digit in them.
_TERM = re.compile(
    r"(?i)(?:sha|md|aes|rsa|[rhe]s(?=256|384|512)|base|utf|u?int|float|oauth|argon|pbkdf|ed(?=25519)|x(?=509|86|25519)"
    r"|ipv|https?|tlsv?|python|sqlite|arm|amd|win|iso|rfc|pkcs|blake|chacha|poly|gpt|phase|step|auth(?=0)|boto)"
    r"[_-]?\d{1,5}(?!\d)(?:id)?|\b(?:e2e|i18n|a11y|k8s|2fa|1password|ec2|s3|v\d)\b|(?<=_)(?:e2e|v\d)"
)
_NAME_OF_WORDS = re.compile(r"(?:(?:[a-z]+|[A-Z]+|\d{1,3})[_./-])+(?:[a-z]+|[A-Z]+|\d{1,3})")
_NUMBERED_NAME = re.compile(r"(?:[A-Z][a-z]{2,})+\d[A-Z]?")
_SHORT_COMMIT = re.compile(r"(?:[a-z]+/)?[0-9a-f]{7,9}")
# What is said of a password, where its value could have stood.
_SAID_OF_ONE = re.compile(
    r"""(?ix) [a-z-]+(?:ed|ing|ly|able|ible|less|tion|ment)
  | .*(?:pass(?:word|wd|phrase)|secret)_.* | .*_(?:pass|secret).*
  | the|not|now|too|also|only|just|still|never|always|already|very
  | what|that|this|these|there|here|then|when|where|which
  | your|our|their|his|her|its|one|any|all|for|from|with|via|out|and|but|used|being|been|part|same|different|like
  | long|wrong|right|correct|incorrect|valid|invalid|empty|blank|null|none|nil|true|false|unset
  | set|sent|kept|read|shown|weak|strong|short|safe|secure|fine
  | known|unknown|hidden|written|given|taken|present|absent|optional|mandatory|necessary
  | good|bad|okay|new|old|stale|plain|plaintext|random|str|string|text|bytes|field|fields|reset|hash|input|prompt|form
  | manager|policy|auth|login|flow|page|file|change|check|yes|value|type|name|nicht|falsch|leer|pas|incorrecta?
  | password
    """
)


def is_plain_value(word: str) -> bool:
    """It could be a password in the place of one, though nothing about it is odd."""
    is_code = any(sign in word for sign in "(<{") and not any(map(str.isdigit, word))
    return len(word) > 2 and not (is_code or _SAID_OF_ONE.fullmatch(word) or _ORDINARY.fullmatch(word))


def could_be_password(word: str) -> bool:
    """It has letters, and a digit or a sign or capitals in odd places."""
    if len(word) > _LONGEST_ORDINARY:
        return word.count("/") * 20 < len(word) and bool(_SWITCH.search(word))
    if len(word) < 5 or _ORDINARY.fullmatch(word):
        return False
    rest = _TERM.sub("", word)
    if not any(map(str.isalpha, rest)):
        return False
    return any(map(str.isdigit, rest)) or bool(_SIGN.search(rest)) or _has_odd_capitals(rest)


def could_be_secret(word: str) -> bool:
    """The same, but for what is far more often a name or a commit."""
    return could_be_password(word) and not (_SHORT_COMMIT.fullmatch(word) or _NAME_OF_WORDS.fullmatch(word))


def looks_random(word: str) -> bool:
    if len(word) < 8 or not could_be_secret(word) or _NUMBERED_NAME.fullmatch(word):
        return False
    rest = _TERM.sub("", word)
    switches, is_mixed = len(_SWITCH.findall(rest)), rest not in (rest.lower(), rest.upper())
    has_digit = any(map(str.isdigit, rest))
    return (
        switches >= 3
        or (has_digit and is_mixed and (rest.isalnum() or bool(_SIGN.search(rest))))
        or _has_odd_capitals(rest)
    )


def _has_odd_capitals(word: str) -> bool:
    """More often than the words of a name in camel case would have them."""
    humps = len(_HUMP.findall(word))
    return humps >= 3 and 3.5 * humps >= len(word)


def is_card(number: str) -> bool:
    """Luhn's check."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return sum(sum(divmod(digit << place % 2, 10)) for place, digit in enumerate(digits)) % 10 == 0


def is_iban(number: str) -> bool:
    packed = number.replace(" ", "")
    return int("".join(str(int(sign, 36)) for sign in packed[4:] + packed[:4])) % 97 == 1
