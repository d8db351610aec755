"""Masks secrets and what identifies a person. Patterns find the usual shapes; they cannot find every secret."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

_SECRET_NAME = (
    r"(?:pass(?:word|wd|phrase)|secret|token|(?:api|access|private|secret|account|signing)[ _-]?key|credentials?)"
)
_VALUE = r"""(?:\\*"[^"\n]+"|'[^'\n]+'|`[^`\n]+`|[^\s"'`\[][^\s"'`]*)"""
# In prose, "the token is expired" is no secret. A value there is quoted, or has a digit or a sign in it.
_PROSE_VALUE = (
    r"""(?:"[^"\s]{4,}"|'[^'\s]{4,}'|`[^`\s]{4,}`|[^\s\[]{3,}[0-9!@#$%^&+][^\s,;]*[^\s,;.]|[^\s\[]{4,}[0-9!@#$%^&+]"""
    r"|[^\s\[]{0,2}[0-9!@#$%^&+][^\s,;]{3,}[^\s,;.]|[A-Za-z]+(?:[-_][A-Za-z]+){2,})"
)
_OCTET = r"(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
_EDGE = r"(?-u:\b)"
_KEY_SHAPES = (
    r"sk-[A-Za-z0-9_-]{16,}",
    r"[sprw]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/=]{16,}",
    r"gh[pousr]_[A-Za-z0-9]{16,}|github_pat_[A-Za-z0-9_]{20,}|glpat-[A-Za-z0-9_-]{16,}",
    r"xox[a-z]-[A-Za-z0-9-]{10,}|xapp-[A-Za-z0-9-]{10,}",
    r"(?:AKIA|ASIA|AGPA|AIDA|AROA)[A-Z0-9]{12,}",
    r"AIza[A-Za-z0-9_-]{30,}|ya29\.[A-Za-z0-9_-]{20,}|GOCSPX-[A-Za-z0-9_-]{16,}",
    r"(?:hf|npm|gsk|r8|dop_v1|shpat|lin_api)_[A-Za-z0-9]{24,}|(?:pypi|xai)-[A-Za-z0-9_-]{30,}",
    r"SG\.[A-Za-z0-9_-]{16,}\.[A-Za-z0-9_-]{16,}",
    r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{4,}(?:\.[A-Za-z0-9_-]*)?",
)

# In order: a pattern, and what takes its place.
_RULES = (
    (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:(?s:.*?)-----END [A-Z ]*-----|(?:\s*[A-Za-z0-9+/=]{16,})*)",
        "[private key]",
    ),
    # A tool's input is JSON, where a line break ends in a letter.
    (rf"({_EDGE}|\\[nrt]|_)(?:{'|'.join(_KEY_SHAPES)})", "${1}[key]"),
    (r"(://)[^\s/@:]*:[^\s/]+@", "${1}[password]@"),
    (r"(hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/[A-Za-z0-9/_-]+", "${1}/[key]"),
    (rf"{_EDGE}((?i:bearer)|(?i:authorization:\s*(?:basic|token)))\s+[A-Za-z0-9._~+/=-]{{12,}}", "${1} [token]"),
    (
        rf"""(?i)((?:{_SECRET_NAME}|[_-](?:pwd|pass|key))(?:[_-][A-Za-z0-9]+)*"""
        rf"""[\\"'`*]*[ \t]*(?:=>|:=|[:=])[ \t*]*){_VALUE}""",
        "${1}[secret]",
    ),
    (rf"(?i)(--{_SECRET_NAME}[ \t]+|{_EDGE}mysql[^\n]* -p|{_EDGE}curl[^\n]* (?:-u|--user) ){_VALUE}", "${1}[secret]"),
    (
        rf"(?i)({_SECRET_NAME}(?: (?:for|of) (?:\S+ ){{1,3}}?(?:is|was)| is| was| to| stays)?"
        rf"(?: now| still)? ){_PROSE_VALUE}",
        "${1}[secret]",
    ),
    (r"[\w.%+-]+@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}", "[email]"),
    (rf"{_EDGE}(?:{_OCTET}\.){{3}}{_OCTET}{_EDGE}", "[ip]"),
    (
        rf"(?i){_EDGE}(?:(?:[0-9a-f]{{1,4}}:){{7}}[0-9a-f]{{1,4}}|[2f][0-9a-f]{{3}}(?::[0-9a-f]{{1,4}})*::(?:[0-9a-f]{{1,4}}:?)*)",
        "[ip]",
    ),
    (r"""(?i:[a-z]:(?:\\+|/)users(?:\\+|/))(?:[^\\/\s"'`]+(?: [^\\/\s"'`]+([\\/]))?)""", "~${1}"),
    (r"""(?:/mnt/[a-z]|/var)?/(?:home|Users)/[\w.@-]*\w""", "~"),
    (r"""(^|[\s"'`(=:])/root(/|$)""", "${1}~${2}"),
    # Harnesses name a project's folder after its path, with dashes.
    (r"(^|[/\\\s-])-(?:home|Users)-[^\s/\\]+", "${1}[project]"),
)
# Long runs of random letters: a key of no known shape, or a line from the middle of a private one.
_LONG_RUN = r"[A-Za-z0-9+/_-]{32,}={0,2}"


def redact(text: pl.Expr, names: Iterable[str] = ()) -> pl.Expr:
    """Mask the secrets in a text column, and these repository names."""
    for pattern, replacement in _RULES:
        text = text.str.replace_all(pattern, replacement)
    text = text.map_batches(_mask_random_runs, return_dtype=pl.String)
    if listed := sorted(set(names), key=lambda name: (-len(name), name)):
        spelled = "|".join(re.sub(r"[\W_]", lambda _: r"[\W_]", name) for name in listed)
        # Twice, as a match uses up the character between two neighbours.
        for _ in range(2):
            text = text.str.replace_all(
                rf"(?i)(^|[^\p{{L}}\p{{N}}\[])(?:{spelled})($|[^\p{{L}}\p{{N}}])", "${1}[repo]${2}"
            )
    return text


def _mask_random_runs(texts: pl.Series) -> pl.Series:
    # Identifiers and paths are long too, but they change between cases and digits far less often.
    run = pl.element()
    changes = run.str.count_matches(r"[a-z][A-Z0-9]|[A-Z][0-9]|[0-9][A-Za-z]")
    mixed = run.str.contains("[A-Z]") & run.str.contains("[a-z]") & run.str.contains("[0-9]")
    is_random = (
        mixed & (5 * changes >= run.str.len_bytes()) & ~run.str.contains(r"[0-9a-f]{8}-[0-9a-f]{4}-|/\w+/\w+/\w+/\w+/")
    )
    runs = texts.str.extract_all(_LONG_RUN).list.filter(is_random).explode().drop_nulls().unique()
    return texts.str.replace_many(runs.to_list(), ["[key]"], leftmost=True) if len(runs) else texts


def repository_names(projects: Iterable[str | None]) -> list[str]:
    """The last part of each project's folder. A home folder, or one with a common name, says nothing more."""
    names = set()
    for project in projects:
        parts = [part for part in re.split(r"[\\/]", project or "") if part]
        if parts and len(parts[-1]) > 1 and not parts[-1].startswith(("~", "[")):
            names.add(parts[-1])
    return sorted(names - {"app", "src", "tmp", "repo", "root", "work", "workspace", "project", "code", "main"})


def redact_texts(texts: list[str], names: Iterable[str] = ()) -> list[str]:
    return pl.DataFrame({"text": texts}, {"text": pl.String}).select(redact(pl.col("text"), names))["text"].to_list()


# Values that holdover made, which a program must be able to use again.
_OWN_KEYS = frozenset(
    {"address", "store_id", "item_id", "event_id", "round_id", "session_id", "explains", "said_again_in"}
    | {"turn_address", "reason_address"}
    | {"classes", "class", "notes", "status", "unknown_reason", "kind", "speaker", "verdict", "adapter", "harness"}
)


def redact_document(document: Any, names: Iterable[str] = ()) -> Any:
    """A JSON-like document with every string masked, but for its keys, ids and fixed words."""
    masked = iter(redact_texts(strings_in(document), names))
    return _map_strings(document, lambda _: next(masked))


def strings_in(document: Any) -> list[str]:
    texts: list[str] = []
    _map_strings(document, texts.append)
    return texts


def _map_strings(value: Any, change: Any) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: item if key in _OWN_KEYS else _map_strings(item, change) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_map_strings(item, change) for item in value]
    return value
