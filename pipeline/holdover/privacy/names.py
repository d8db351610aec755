"""The names that a project's folder gives away, and their masking wherever text spells them."""

import re
from collections.abc import Iterable

import polars as pl

# A line break in JSON, and a slash in a URL, end in a letter.
_BEFORE_NAME = r"^|[^\p{L}\p{N}\[]|\\[nrt]|%2f"
_AFTER_NAME = r"$|[^\p{L}\p{N}]|(?-i:\p{Lu}\p{Ll})"
_COMMON_NAMES = {"app", "src", "tmp", "repo", "root", "work", "workspace", "project", "code", "main", "worktrees"}
_MASK_WORDS = {
    "secret",
    "password",
    "key",
    "token",
    "private",
    "card",
    "email",
    "ip",
    "mac",
    "project",
    "path",
    "file",
    "user",
}
_COMMON_USERS = {"dev", "user", "admin", "ubuntu", "runner", "node", "vscode", "coder", "agent", "shared", "claude"}
# A worktree's folder is named after its branch or task, and the repository stands further up.
_ABOVE_WORKTREE = re.compile(
    r"/([^/.][^/]*?)(?:/\.claude/|/\.?|[.-])worktrees/"
    r"|/(?:\.claude-worktrees|\.(?:cursor|windsurf)/worktrees|workspaces)/([^/]+)/"
)
_HOME = re.compile(r"(?i)^(?:.*?/(?:home|users)/([^/]+)|/root|~)(?=/|$)")


def repository_names(projects: Iterable[str | None]) -> list[str]:
    """Each project's folder below the home folder, its last part, a worktree's repository, and `~user`.

    A common name says nothing.
    """
    names = set()
    for project in projects:
        path = (project or "").replace("\\", "/").rstrip("/")
        if home := _HOME.match(path):
            path = path[home.end() :]
            if home[1] and home[1].lower() not in _COMMON_USERS:
                names.add(f"~{home[1]}")
        names.update([path.rpartition("/")[2], path.lstrip("/.")], *_ABOVE_WORKTREE.findall(path))
    return sorted(name for name in names - _COMMON_NAMES if len(name) > 1 and not name.startswith("["))


def mask_names(text: pl.Expr, names: Iterable[str]) -> pl.Expr:
    named = set(names)
    users = {name[1:] for name in named if name.startswith("~")}
    named = {name for name in named if not name.startswith("~")}
    for group, mask in ((named, "[repo]"), ({user for user in users if len(user) > 4}, "[user]")):
        # Behind a bracket a name is a link's text, unless a mask opens with the same word.
        like_masks = {name for name in group if name.lower() in _MASK_WORDS}
        text = _mask(text, group - like_masks, rf"{_BEFORE_NAME}|\[", _AFTER_NAME, mask)
        text = _mask(text, like_masks, _BEFORE_NAME, _AFTER_NAME, mask)
    # A short name, such as `will` or `max`, is also a word. It counts in a path or before a host.
    return _mask(text, {user for user in users if len(user) <= 4}, r"^|[\s/\\]", r"[/\\@]", "[user]")


def _mask(text: pl.Expr, names: set[str], before: str, after: str, mask: str) -> pl.Expr:
    if spelled := "|".join(map(_spellings, sorted(names, key=lambda name: (-len(name), name)))):
        # Twice, as a match uses up the character between two neighbours.
        for _ in range(2):
            text = text.str.replace_all(rf"(?i)({before})(?:{spelled})({after})", f"${{1}}{mask}${{2}}")
    return text


def _spellings(name: str) -> str:
    """`fare-table` is also `fare_table`, `FareTable` and `fare table`."""
    parts = re.split(r"(?<=[^\W_])[\W_](?=[^\W_])|(?<=[a-z])(?=[A-Z])", name)
    return r"[\W_]?".join(re.sub(r"[\W_]", lambda _: r"[\W_]", part) for part in parts)
