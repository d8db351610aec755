"""Edits JSON that may have comments and trailing commas. All that an edit does not touch stays as it was typed."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_COMMENT = r"//[^\r\n]*+|/\*.*?\*/"
_TRAILING_COMMA = r"(?<![\[{,:\s])\s*+,(?=\s*+[\]}])"
_SPACE = re.compile(r"\s*+")
# NaN would never equal itself.
_decoder = json.JSONDecoder(parse_constant=str)


class _Member(NamedTuple):
    key: str | None
    start: int
    value_start: int
    end: int
    value: Any


def loads(text: str) -> Any:
    """Raises JSONDecodeError, with the line as the file has it. A file with no value is an empty object."""
    return _decoder.decode(bare) if (bare := _bare(text)).strip() else {}


def edited(text: str, wanted: dict[str, Any]) -> str:
    """The text, changed as little as it takes to hold this."""
    if not _bare(text).strip():
        if not wanted:
            return text
        text += "\n" * bool(text.strip() and not text.endswith("\n")) + "{}\n"
    while (found := loads(text)) != wanted:
        bare = _bare(text)
        text = _one_edit(text, bare, _skip(bare, 0), found, wanted)
    return text


def _blanked(text: str, pattern: str) -> str:
    def blank(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else re.sub(r"[^\r\n]", " ", found[0])

    return re.sub(f"{pattern}|{_STRING}", blank, text, flags=re.DOTALL)


def _bare(text: str) -> str:
    """Plain JSON, with everything at the same offset."""
    return _blanked(_blanked(text, _COMMENT), _TRAILING_COMMA)


def _skip(text: str, at: int) -> int:
    return found.end() if (found := _SPACE.match(text, at)) else at


def _members(bare: str, opening: int) -> Iterator[_Member]:
    at = _skip(bare, opening + 1)
    while bare[at] not in "]}":
        key, start = None, at
        if bare[opening] == "{":
            key, at = _decoder.raw_decode(bare, at)
            at = _skip(bare, _skip(bare, at) + 1)
        value, end = _decoder.raw_decode(bare, at)
        yield _Member(key, start, at, end, value)
        at = _skip(bare, end)
        at = _skip(bare, at + 1) if bare[at] == "," else at


def _one_edit(text: str, bare: str, opening: int, found: Any, wanted: Any) -> str:
    """Mend the first difference in this object or array. An array either loses members, or changes and gains them."""
    members = list(_members(bare, opening))
    if isinstance(wanted, dict):
        # Of two members with one key, the last counts.
        for member in {member.key: member for member in members}.values():
            if member.key not in wanted:
                return _without(text, members, member)
            if member.value != wanted[member.key]:
                return _changed(text, bare, member, wanted[member.key])
        key = next(key for key in wanted if key not in found)
        return _with(text, bare, opening, members, f"{json.dumps(key, ensure_ascii=False)}: ", wanted[key])
    for place, member in enumerate(members):
        if wanted[place : place + 1] != [member.value]:
            if len(members) > len(wanted):
                return _without(text, members, member)
            return _changed(text, bare, member, wanted[place])
    return _with(text, bare, opening, members, "", wanted[len(members)])


def _changed(text: str, bare: str, member: _Member, wanted: Any) -> str:
    if isinstance(wanted, dict | list) and type(wanted) is type(member.value):
        return _one_edit(text, bare, member.value_start, member.value, wanted)
    return text[: member.value_start] + json.dumps(wanted, ensure_ascii=False) + text[member.end :]


def _with(text: str, bare: str, opening: int, members: list[_Member], label: str, value: Any) -> str:
    after = members[-1].end if members else opening + 1
    closing = _skip(bare, after)
    # After any comment on the last member.
    at = len(text[:closing].rstrip())
    has_comma = "," in _blanked(text[after:closing], _COMMENT)
    before = text[:after] + "," * bool(members and not has_comma) + text[after:at]
    if members and "\n" not in text[opening:closing]:
        return f"{before} {label}{json.dumps(value, ensure_ascii=False)}{',' * has_comma}{text[at:]}"
    newline = "\r\n" if "\r\n" in text else "\n"
    unit = found[1] if (found := re.search(r'^([ \t]+)"', text, re.MULTILINE)) else "  "
    outer = _indent(text, opening)
    inner = _indent(text, members[-1].start) if members else outer + unit
    added = f"\n{label}{json.dumps(value, indent=unit, ensure_ascii=False)}".replace("\n", newline + inner)
    gap = text[at:closing] if "\n" in text[at:closing] else newline + outer
    return f"{before}{added}{',' * has_comma}{gap}{text[closing:]}"


def _indent(text: str, at: int) -> str:
    line = text[text.rfind("\n", 0, at) + 1 : at]
    return line[: len(line) - len(line.lstrip())]


def _without(text: str, members: list[_Member], member: _Member) -> str:
    plain = _blanked(text, _COMMENT)
    before, after, comma = text[: member.start], text[member.end :], _skip(plain, member.end)
    if plain[comma] == ",":
        after = text[member.end : comma] + text[comma + 1 :]
    elif len(members) > 1:
        comma = _skip(plain, members[-2].end)
        before = text[:comma] + text[comma + 1 : member.start]
    if before.rstrip()[-1] + after.lstrip()[0] in ("{}", "[]") and plain[len(before.rstrip()) - 1] != " ":
        return before.rstrip() + after.lstrip()
    if re.match(r"[ \t]*\r?\n", after):
        return before.rstrip(" \t").removesuffix("\n").removesuffix("\r") + after
    return before.rstrip(" \t") + after
