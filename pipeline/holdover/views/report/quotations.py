"""Agents write Markdown. In a quotation its code and bold are shown as such, and its other marks go."""

import re

from markupsafe import Markup, escape

from holdover.views.text import markdown_quote, one_line, safe

_MOST = 400
_LINE_MARKS = re.compile(r"(?m)^[ \t]*(?:#{1,6}|[-*+>])[ \t]+|^[ \t]*\|[ \t]*|[ \t]*\|[ \t]*$")
# A sentence may begin or end inside bold, so a lone `**` at the edge of a word goes too.
_INLINE = re.compile(
    r"`(?P<code>[^`]+)`|\*\*(?P<bold>(?:`[^`]+`|[^*])+)\*\*|\[(?P<link>[^][]+)\]\([^()\s]+\)|^\*\*(?=\w)|(?<=[\w.:])\*\*(?!\S)"
)


def html(text: str) -> Markup:
    return _marked_up(_line(text))


def markdown(text: str) -> str:
    """As one code span, so that nothing of it can act."""
    return markdown_quote(_plain(_line(text)))


def _line(text: str) -> str:
    return safe(one_line(_LINE_MARKS.sub("", text), _MOST))


def _plain(line: str) -> str:
    return _INLINE.sub(lambda found: found["code"] or _plain(found["bold"] or found["link"] or ""), line)


def _marked_up(line: str) -> Markup:
    parts, end = [], 0
    for found in _INLINE.finditer(line):
        parts.append(escape(line[end : found.start()]))
        if found["code"]:
            parts.append(Markup("<code>{}</code>").format(found["code"]))
        elif found["bold"]:
            parts.append(Markup("<b>{}</b>").format(_marked_up(found["bold"])))
        elif found["link"]:
            parts.append(_marked_up(found["link"]))
        end = found.end()
    return Markup().join([*parts, escape(line[end:])])
