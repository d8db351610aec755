"""Self-contained pages: Jinja2 templates, and Altair charts drawn to inline SVG. Nothing here uses the network."""

import base64
import hashlib
import re
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import jinja2
from markupsafe import Markup
from xxhash import xxh32_hexdigest

from holdover.version import VERSION
from holdover.views import text

if TYPE_CHECKING:
    from altair import TopLevelMixin


def svg(chart: "TopLevelMixin") -> Markup:
    """The chart as an element for a page. Vega escapes every label."""
    import vl_convert

    drawn: str = vl_convert.vegalite_to_svg(chart.to_dict(validate=False), allowed_base_urls=[])
    # Vega numbers clips and gradients from 1 in each drawing, and the drawings of a page share one set of ids.
    prefix = f"c{xxh32_hexdigest(drawn.encode())}"
    return Markup(re.sub(r'( id="|="url\(#)(?=clip|gradient)', rf"\1{prefix}", text.safe(drawn)))


def script(name: str) -> dict[str, str]:
    """A `script` of `templates/`, and the `script_hash` by which a page's policy lets it, and no other, run."""
    code = files("holdover.views").joinpath("templates", name).read_text(encoding="utf-8")
    return {"script": Markup(code), "script_hash": base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}


def _printable(value: Any) -> Any:
    return text.safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("holdover.views"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"percent": text.percent, "points": text.points, "svg": svg, "number": "{:,}".format}
    environment.filters |= {"counted": text.count, "one_line": text.one_line}
    environment.globals |= {"interval": text.interval, "version": VERSION}
    return environment


def render_page(template: str, values: Mapping[str, Any]) -> str:
    """A template of `templates/`, filled in. Every value is escaped unless it is `Markup`."""
    return "".join(page_in_pieces(template, values))


def page_in_pieces(template: str, values: Mapping[str, Any]) -> Iterator[str]:
    yield from _environment().get_template(template).generate(values)
    yield "\n"
