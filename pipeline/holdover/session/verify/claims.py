"""Reads an agent's own list of what it dropped."""

import json
import re
from typing import Any

from holdover.errors import UsageError

_BULLET = re.compile(r"\s*(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_NOT_A_CLAIM = re.compile(r"\s*(?:#{1,6}\s.*|```.*|[-*_=]{3,}\s*)?")
_TEXT_KEYS = ("claim", "text", "statement", "item", "content", "description")


def parse_claims(text: str, name: str = "the claims") -> list[str]:
    """A line each; Markdown bullets, around which prose is passed over; or JSON, as a list or one value a line."""
    bare = re.sub(r"\A\s*```\w*[ \t]*\r?\n|\n```\s*\Z", "", text).strip()
    # A heading or a comment above JSON must not make it pass for prose.
    bare = re.sub(r"\A(?:(?://|#).*\n\s*)+(?=[\[{])", "", bare)
    lines = re.split(r"\r\n|\r|\n", bare)
    if re.match(r'\{\s*["}]|\[\s*["{\]]', bare):
        claims = _from_json(_decode(bare, lines, name), name)
    elif any(map(_BULLET.match, lines)):
        claims = _from_bullets(lines)
    else:
        claims = [line for line in lines if not _NOT_A_CLAIM.fullmatch(line)]
    if not (claims := [claim.strip() for claim in claims if claim.strip()]):
        raise UsageError(f"{name}: no claim found; write a line each, Markdown bullets, or a JSON list of strings")
    return [claim.encode(errors="replace").decode() for claim in claims]


def _decode(text: str, lines: list[str], name: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        try:
            return [json.loads(line) for line in lines if line.strip()]
        except json.JSONDecodeError:
            raise UsageError(f"{name}: line {error.lineno}: not valid JSON ({error.msg})") from None


def _from_json(value: Any, name: str) -> list[str]:
    if isinstance(value, str):
        return [value]
    if isinstance(value, dict):
        said = [value[key] for key in _TEXT_KEYS if isinstance(value.get(key), str)][:1]
        value = said or [member for member in value.values() if isinstance(member, list)] or None
    if not isinstance(value, list):
        raise UsageError(f'{name}: each claim must be a string, or an object with a "claim" or "text"')
    return [claim for member in value for claim in _from_json(member, name)]


def _from_bullets(lines: list[str]) -> list[str]:
    claims: list[str] = []
    goes_on = False
    for line in lines:
        if _NOT_A_CLAIM.fullmatch(line):
            goes_on = False
        elif bullet := _BULLET.match(line):
            claims.append(line[bullet.end() :])
            goes_on = True
        elif goes_on and line[0].isspace():
            claims[-1] += f" {line.strip()}"
    return claims
