"""Reads an agent's own list of what it dropped."""

import json
import re
from itertools import groupby
from typing import Any

from holdover.errors import UsageError

_BULLET = re.compile(r"\s*(?:>\s*)*(?:[-*+•]|\d{1,3}[.)])\s+(?:\[[ xX]\]\s+)?")
_NOT_A_CLAIM = re.compile(r"\s*(?:#{1,6}\s.*|```.*|[-*_=]{3,}\s*)?")
_ENDS = re.compile(r"""[.!?。！？][*_)"'”’`]*\s*$""")
_LEADS_IN = re.compile(r":[*_]*\s*$")
_JOINTS = "and|but|or|so|because|since|as|that|which|when|if|unless|instead|rather|to|of|for|with|than"
_OPEN_END, _OPEN_START = re.compile(rf"(?:[,;(–—-]|\b(?:{_JOINTS}|an?|the))\s*$"), re.compile(rf"(?:{_JOINTS})\b")
_TEXT_KEYS = ("claim", "text", "statement", "item", "content", "description")


def parse_claims(text: str, name: str = "the claims") -> list[str]:
    """Lines and Markdown bullets, either of which may be wrapped; or JSON, as a list or one value a line."""
    bare = re.sub(r"\A\s*```\w*[ \t]*\r?\n|\n```\s*\Z", "", text).strip()
    # A heading or a comment above JSON must not make it pass for prose.
    bare = re.sub(r"\A(?:(?://|#).*\n\s*)+(?=[\[{])", "", bare)
    lines = re.split(r"\r\n|\r|\n", bare)
    if re.match(r'\{\s*["}]|\[\s*["{\]]', bare):
        claims = _from_json(_decode(bare, lines, name), name)
    else:
        claims = _from_lines(lines)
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


def _from_lines(lines: list[str]) -> list[str]:
    claims: list[str] = []
    for is_claim, run in groupby(lines, lambda line: not _NOT_A_CLAIM.fullmatch(line)):
        if is_claim:
            claims += _from_paragraph(list(run))
    # "I dropped these:" opens a list, and claims nothing.
    return [claim for claim in claims if not _LEADS_IN.search(claim)]


def _from_paragraph(lines: list[str]) -> list[str]:
    """In doubt, two lines are one claim: half a claim could be confirmed though the rest of it is false."""
    claims: list[str] = []
    in_bullet, indent = False, 0
    last_stop = max((at for at, line in enumerate(lines) if _ENDS.search(line)), default=-1)
    for at, line in enumerate(lines):
        if bullet := _BULLET.match(line):
            claims.append(line[bullet.end() :])
            in_bullet, indent = True, 0
        elif (
            claims
            and (in_bullet or not _LEADS_IN.search(claims[-1]))
            and (_indent(line) > indent or _goes_on(claims[-1], line.strip(), in_bullet or at <= last_stop))
        ):
            claims[-1] = f"{claims[-1].rstrip()} {line.strip()}"
        else:
            claims.append(line.strip())
            in_bullet, indent = False, _indent(line)
    return claims


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _goes_on(claim: str, line: str, ends_are_marked: bool) -> bool:
    """`ends_are_marked` where a claim shows its end, by a stop or by the next bullet."""
    if _OPEN_START.match(line) or (claim[:1].isupper() and line[0].islower()):
        return True
    if _ENDS.search(claim):
        return False
    return ends_are_marked or bool(_OPEN_END.search(claim))
