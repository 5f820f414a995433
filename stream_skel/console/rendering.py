"""Fills the templates. Jinja escapes every value, so users' text stays text."""

from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from stream_skel.console import words

TEMPLATES = Environment(
    loader=PackageLoader("stream_skel.console"),
    autoescape=True,
    undefined=StrictUndefined,
    lstrip_blocks=True,
)
TEMPLATES.filters.update(words.FILTERS)


def address(page: str, /, **arguments: object) -> str:
    """A page's address from any other. It is relative, so that a proxy may add a path."""
    query = urlencode({name: value for name, value in arguments.items() if value is not None})
    return ("./" if page == "fleet" else page) + (f"?{query}" if query else "")


_LIVE: dict[str, Any] = {
    "frame": "live.html",
    "href": address,
    **dict.fromkeys(["target", "token", "user", "empty_handed"]),
}


def render(template: str, /, **content: Any) -> str:
    """A page. Its forms appear only with a `token`, and a link only if `href` has its address."""
    return TEMPLATES.get_template(f"{template}.html").render(_LIVE | content)
